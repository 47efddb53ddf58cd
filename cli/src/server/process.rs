//! The life of a serving process: its listeners, its tasks, and an orderly end.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result, anyhow};
use muster_common::{
    grpc::{
        gate::Gate,
        server::{Listening, Services},
    },
    shutdown::Stopping,
    telemetry::ops,
};
use muster_gateway::{Backends, SignInLink};
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tonic::transport::ServerTlsConfig;

use crate::settings::Tuning;

/// How long each layer gets to finish its requests. An open health watch would otherwise hold it up for ever.
const DRAIN: Duration = Duration::from_secs(10);

pub async fn listen(address: SocketAddr, flag: &str) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another with {flag}"))
}

/// Call it last: from here on, the process says that it is ready.
pub async fn serve_ops(address: Option<SocketAddr>, leaving: CancellationToken) -> Result<()> {
    let Some(address) = address else {
        return Ok(());
    };
    let listener = listen(address, "--ops").await?;
    tracing::info!(ops = %listener.local_addr()?, "serving probes and metrics");
    tokio::spawn(ops::serve(listener, leaving));
    Ok(())
}

pub struct Process {
    /// The gateway stops first, so that the services behind it are still there for its last requests.
    gateway: Layer,
    services: Layer,
    signals: [Signal; 2],
    leaving: CancellationToken,
    /// From turning unready to closing the listeners, so that load balancers notice first.
    shutdown_delay: Duration,
    connection_age: Duration,
}

#[derive(Default)]
struct Layer {
    tasks: JoinSet<Result<()>>,
    stop: CancellationToken,
}

impl Process {
    pub fn new(tuning: &Tuning) -> Result<Self> {
        let signals = [
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        ];
        Ok(Process {
            gateway: Layer::default(),
            services: Layer::default(),
            signals,
            leaving: CancellationToken::new(),
            shutdown_delay: tuning.shutdown_delay,
            connection_age: tuning.connection_age,
        })
    }

    /// Cancelled when the process begins to stop.
    pub fn leaving(&self) -> CancellationToken {
        self.leaving.clone()
    }

    fn stopping(&self, layer: &Layer) -> Stopping {
        Stopping {
            leaving: self.leaving.clone(),
            stop: layer.stop.clone(),
        }
    }

    pub fn serve_http(
        &mut self,
        listener: TcpListener,
        tuning: &Tuning,
        backends: Backends,
        sign_in_link: Option<SignInLink>,
    ) {
        let settings = muster_gateway::Settings {
            trusted_proxies: tuning.trusted_proxies.clone(),
            capacity: tuning.capacity,
            public_url: tuning.public_url.clone(),
            sign_in_link,
        };
        let serving =
            muster_gateway::serve(listener, settings, backends, self.stopping(&self.gateway));
        self.gateway.spawn(serving);
    }

    pub fn serve_grpc(
        &mut self,
        listener: TcpListener,
        tls: Option<ServerTlsConfig>,
        services: Services,
        gate: Gate,
    ) {
        let serving = services.serve(
            Listening {
                listener,
                tls,
                connection_age: self.connection_age,
            },
            gate,
            self.stopping(&self.services),
        );
        self.services.tasks.spawn(async {
            serving
                .await
                .map_err(|error| anyhow!(error).context("the gRPC server failed"))
        });
    }

    /// Runs a service's background work, which ends when the token that it is given is cancelled.
    pub fn background<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        work: impl FnOnce(CancellationToken) -> F,
    ) {
        self.services.spawn(work(self.services.stop.clone()));
    }

    /// Cancelled when the first listener closes.
    pub fn draining(&self) -> CancellationToken {
        self.gateway.stop.clone()
    }

    /// Runs until a signal comes or a task ends, then stops the rest in order.
    pub async fn run(mut self) -> Result<()> {
        let [terminate, interrupt] = &mut self.signals;
        let ended = tokio::select! {
            _ = terminate.recv() => None,
            _ = interrupt.recv() => None,
            Some(ended) = self.gateway.tasks.join_next() => Some(ended),
            Some(ended) = self.services.tasks.join_next() => Some(ended),
        };
        tracing::info!("stopping");
        self.leaving.cancel();
        sleep(self.shutdown_delay).await;
        for mut layer in [self.gateway, self.services] {
            layer.stop.cancel();
            let _ = timeout(DRAIN, async {
                while layer.tasks.join_next().await.is_some() {}
            })
            .await;
        }
        ended.map_or(Ok(()), |ended| {
            ended?.and(Err(anyhow!("a part of the server ended by itself")))
        })
    }
}

impl Layer {
    fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(async {
            task.await;
            Ok(())
        });
    }
}
