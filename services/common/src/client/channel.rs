//! Spreads unary calls over a service's replicas.
//!
//! Tonic's balancer fails a call that meets a replica on its way out. This one gives such a call to another, which is
//! what lets a rollout fail no request.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use http::{HeaderMap, Request, uri::PathAndQuery};
use http_body_util::BodyExt;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tonic::body::Body;

use super::replica::{Answer, Replica, Target, was_not_taken};
use crate::{BoxError, tls::Tls};

/// While there are calls, names are resolved this often, and new replicas dialled.
const REFRESH_EVERY: Duration = Duration::from_secs(2);
const DIAL_TIMEOUT: Duration = Duration::from_secs(3);
const ATTEMPTS: usize = 8;

/// Bounds a whole call: dialling, every attempt, and the reply's last byte.
#[derive(Clone, Copy)]
pub(super) struct Deadline(pub Duration);

#[derive(Clone)]
pub struct Channel(Arc<Replicas>);

struct Replicas {
    targets: Vec<Target>,
    tls: Option<TlsConnector>,
    known: Mutex<Known>,
    /// Held during a refresh. When the last one began, and what went wrong in it.
    refresh: tokio::sync::Mutex<(Instant, String)>,
}

struct Known {
    connected: Vec<Arc<Replica>>,
    refresh_due: Instant,
}

impl Channel {
    pub fn new(targets: Vec<Target>, tls: &Tls) -> Result<Self, BoxError> {
        let (tls, now) = (
            targets
                .iter()
                .any(Target::is_tls)
                .then(|| tls.connector())
                .transpose()?,
            Instant::now(),
        );
        let known = Mutex::new(Known {
            connected: Vec::new(),
            refresh_due: now + REFRESH_EVERY,
        });
        Ok(Channel(Arc::new(Replicas {
            targets,
            tls,
            known,
            refresh: (now, String::new()).into(),
        })))
    }

    async fn send(self, request: Request<Body>) -> Result<Answer, BoxError> {
        let (parts, body) = request.into_parts();
        let path = parts.uri.into_parts().path_and_query.ok_or("no path")?;
        self.deliver(path, parts.headers, body.collect().await?.to_bytes())
            .await
    }

    pub(super) async fn deliver(
        &self,
        path: PathAndQuery,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Answer, BoxError> {
        let mut last_error = None;
        for _ in 0..ATTEMPTS {
            let replica = match self.least_busy() {
                Some(replica) => replica,
                None => {
                    // In a task of its own, because others may be waiting for it when our caller gives up.
                    let why = tokio::spawn(self.clone().refresh_replicas()).await?;
                    match self.least_busy() {
                        Some(replica) => replica,
                        None if why.is_empty() => continue,
                        None => return Err(why.into()),
                    }
                }
            };
            match replica
                .send(path.clone(), headers.clone(), body.clone())
                .await
            {
                Err(error) if was_not_taken(&error) => last_error = Some(error),
                outcome => return outcome,
            }
            self.known()
                .connected
                .retain(|other| !Arc::ptr_eq(other, &replica));
        }
        Err(last_error.unwrap_or_else(|| "no replica took the call".into()))
    }

    /// A slow or frozen replica keeps its calls, and so is given no more.
    fn least_busy(&self) -> Option<Arc<Replica>> {
        let (mut known, now) = (self.known(), Instant::now());
        if known.refresh_due <= now {
            known.refresh_due = now + REFRESH_EVERY;
            tokio::spawn(self.clone().refresh_replicas());
        }
        known.connected.retain(|replica| replica.is_open());
        // Equals take turns.
        let turn = known.connected.len().min(1);
        known.connected.rotate_left(turn);
        known
            .connected
            .iter()
            .min_by_key(|replica| Arc::strong_count(replica))
            .cloned()
    }

    /// Dials the replicas that are new, and forgets those that are no longer named. Returns what went wrong, if anything.
    async fn refresh_replicas(self) -> String {
        let asked = Instant::now();
        let mut last = self.0.refresh.lock().await;
        if last.0 <= asked {
            let began = Instant::now();
            let outcomes =
                join_all(self.0.targets.iter().map(|target| self.dial_all(target))).await;
            // Connections outlive an outage of DNS.
            if outcomes.iter().all(|(named, _)| !named.is_empty()) {
                let is_named = |replica: &Arc<Replica>| {
                    outcomes
                        .iter()
                        .any(|(named, _)| named.contains(&replica.address))
                };
                self.known().connected.retain(is_named);
            }
            *last = (
                began,
                Vec::from_iter(outcomes.into_iter().flat_map(|(_, errors)| errors)).join("; "),
            );
        }
        last.1.clone()
    }

    /// Returns the addresses that the target stands for, and what went wrong.
    async fn dial_all(&self, target: &Target) -> (Vec<std::net::SocketAddr>, Vec<String>) {
        let named = match with_dial_timeout(target.resolve()).await {
            Ok(named) => named,
            Err(cause) => return (Vec::new(), vec![cause]),
        };
        let dial = async |address| {
            if !self
                .known()
                .connected
                .iter()
                .any(|replica| replica.address == address && replica.is_open())
            {
                let connecting =
                    with_dial_timeout(Replica::connect(target, address, self.0.tls.as_ref()));
                let replica = connecting
                    .await
                    .map_err(|cause| format!("{address}: {cause}"))?;
                self.known().connected.push(replica);
            }
            Ok(())
        };
        let errors = join_all(named.iter().copied().map(dial))
            .await
            .into_iter()
            .filter_map(Result::err)
            .collect();
        (named, errors)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn with_dial_timeout<T>(
    step: impl Future<Output = Result<T, impl ToString>>,
) -> Result<T, String> {
    timeout(DIAL_TIMEOUT, step)
        .await
        .map_err(|_| "no answer in time")?
        .map_err(|cause| cause.to_string())
}

impl tower::Service<Request<Body>> for Channel {
    type Response = Answer;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Answer, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let deadline = request
            .extensions()
            .get()
            .map_or(Duration::from_secs(30), |Deadline(deadline)| *deadline);
        let sending = self.clone().send(request);
        Box::pin(async move { timeout(deadline, sending).await? })
    }
}
