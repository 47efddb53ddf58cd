//! Serves gRPC services behind the gate, with health and reflection.

use std::{convert::Infallible, time::Duration};

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::{
    body::Body,
    server::NamedService,
    service::RoutesBuilder,
    transport::{Server, server::TcpIncoming},
};
use tonic_health::ServingStatus;
use tower::Service;

use crate::gate::Gate;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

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
        S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible, Future: Send>,
        S: NamedService + Clone + Send + Sync + 'static,
    {
        self.names.push(S::NAME);
        self.routes.add_service(service);
    }

    /// Serves until `stop`, then turns unhealthy and finishes the calls in flight.
    pub async fn serve(mut self, listener: TcpListener, gate: Gate, stop: CancellationToken) -> Result<(), BoxError> {
        let (health, health_service) = tonic_health::server::health_reporter();
        self.add(health_service);
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(muster_proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET);
            self.names.iter().fold(builder, |builder, name| builder.with_service_name(*name))
        };
        self.routes.add_service(reflection().build_v1()?).add_service(reflection().build_v1alpha()?);

        let report = async |status| {
            for name in self.names.iter().chain(&[""]) {
                health.set_service_status(name, status).await;
            }
        };
        report(ServingStatus::Serving).await;
        let stopping = async {
            stop.cancelled().await;
            report(ServingStatus::NotServing).await;
        };
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let server = Server::builder().http2_keepalive_interval(Some(Duration::from_secs(60)));
        Ok(server.serve_with_incoming_shutdown(gate.before(self.routes.routes()), incoming, stopping).await?)
    }
}
