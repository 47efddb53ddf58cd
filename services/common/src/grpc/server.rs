//! Serves gRPC services behind the gate, with health and reflection.

use std::{convert::Infallible, time::Duration};

use tokio::net::TcpListener;
use tonic::{
    body::Body,
    server::NamedService,
    service::RoutesBuilder,
    transport::{Server, ServerTlsConfig, server::TcpIncoming},
};
use tonic_health::ServingStatus;
use tower::Service;

use crate::{BoxError, grpc::gate::Gate, shutdown::Stopping};

pub struct Listening {
    pub listener: TcpListener,
    pub tls: Option<ServerTlsConfig>,
    /// A client is asked to reconnect after this long, which is how one that does not balance finds new replicas.
    pub connection_age: Duration,
}

/// The services that one process offers.
#[derive(Default)]
pub struct Services {
    routes: RoutesBuilder,
    names: Vec<&'static str>,
}

/// Mounts a generated server. The gate bounds each request, so tonic's own lower limit is lifted.
#[macro_export]
macro_rules! mount {
    ($services:expr, $server:expr) => {
        $services.add($server.max_decoding_message_size(usize::MAX))
    };
}

impl Services {
    pub fn add<S>(&mut self, service: S)
    where
        S: Service<
                http::Request<Body>,
                Response = http::Response<Body>,
                Error = Infallible,
                Future: Send,
            >,
        S: NamedService + Clone + Send + Sync + 'static,
    {
        self.names.push(S::NAME);
        self.routes.add_service(service);
    }

    pub async fn serve(
        mut self,
        on: Listening,
        gate: Gate,
        stopping: Stopping,
    ) -> Result<(), BoxError> {
        let (health, health_service) = tonic_health::server::health_reporter();
        self.add(health_service);
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(muster_proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET);
            self.names
                .iter()
                .fold(builder, |builder, name| builder.with_service_name(*name))
        };
        self.routes
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?);

        let report = async |status| {
            for name in self.names.iter().chain(&[""]) {
                health.set_service_status(name, status).await;
            }
        };
        report(ServingStatus::Serving).await;
        let stopped = async {
            stopping.leaving.cancelled().await;
            report(ServingStatus::NotServing).await;
            stopping.stop.cancelled().await;
        };
        let mut server = Server::builder()
            .http2_keepalive_interval(Some(Duration::from_secs(60)))
            // No grace period: with one, tonic sends no GOAWAY and cuts off the calls in flight. The gate ends each call.
            .max_connection_age(on.connection_age)
            // A gateway's callers share one connection, which many of them giving up at once must not end.
            .http2_max_pending_accept_reset_streams(Some(4096));
        if let Some(tls) = on.tls {
            server = server.tls_config(tls)?;
        }
        let incoming = TcpIncoming::from(on.listener).with_nodelay(Some(true));
        Ok(server
            .serve_with_incoming_shutdown(gate.before(self.routes.routes()), incoming, stopped)
            .await?)
    }
}
