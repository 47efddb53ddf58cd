//! One HTTP/2 connection to one replica of a service.

use std::{net::SocketAddr, str::FromStr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    HeaderMap, Request, Response, Uri, header,
    uri::{Authority, PathAndQuery, Scheme},
};
use http_body_util::{BodyExt, Collected, Full, Limited};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;

use crate::BoxError;

pub const MAX_REPLY_BYTES: usize = 64 << 20;

/// A service's URL. Its host may stand for several replicas.
#[derive(Clone, Debug)]
pub struct Target {
    scheme: Scheme,
    authority: Authority,
}

impl FromStr for Target {
    type Err = BoxError;

    fn from_str(url: &str) -> Result<Self, BoxError> {
        let parts = url.trim().parse::<Uri>()?.into_parts();
        let scheme = parts
            .scheme
            .filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme));
        Ok(Target {
            scheme: scheme.ok_or("no scheme")?,
            authority: parts.authority.ok_or("no host")?,
        })
    }
}

impl Target {
    pub(super) fn is_tls(&self) -> bool {
        self.scheme == Scheme::HTTPS
    }

    fn host(&self) -> &str {
        self.authority.host().trim_matches(['[', ']'])
    }

    pub(super) async fn resolve(&self) -> std::io::Result<Vec<SocketAddr>> {
        let port = self
            .authority
            .port_u16()
            .unwrap_or(if self.is_tls() { 443 } else { 80 });
        Ok(tokio::net::lookup_host((self.host(), port))
            .await?
            .collect())
    }
}

/// The number of its holders tells how many calls it has in flight.
pub(super) struct Replica {
    pub address: SocketAddr,
    target: Target,
    sender: SendRequest<Full<Bytes>>,
}

pub(super) type Answer = Response<Collected<Bytes>>;

impl Replica {
    /// Returns once the replica has answered something. A port also takes connections for a process that is frozen, or
    /// is about to close it, and a call sent on one of those would have an outcome that nobody knows.
    pub async fn connect(
        target: &Target,
        address: SocketAddr,
        tls: Option<&TlsConnector>,
    ) -> Result<Arc<Self>, BoxError> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let sender = match tls.filter(|_| target.is_tls()) {
            Some(tls) => {
                handshake(
                    tls.connect(target.host().to_owned().try_into()?, stream)
                        .await?,
                )
                .await?
            }
            None => handshake(stream).await?,
        };
        let replica = Replica {
            address,
            target: target.clone(),
            sender,
        };
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, "application/grpc".parse()?)]);
        let (check, empty) = (
            PathAndQuery::from_static("/grpc.health.v1.Health/Check"),
            Bytes::from_static(&[0; 5]),
        );
        replica.send(check, headers, empty).await?;
        Ok(Arc::new(replica))
    }

    pub fn is_open(&self) -> bool {
        !self.sender.is_closed()
    }

    pub async fn send(
        &self,
        path: PathAndQuery,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Answer, BoxError> {
        let Target { scheme, authority } = self.target.clone();
        let uri = Uri::builder()
            .scheme(scheme)
            .authority(authority)
            .path_and_query(path)
            .build()?;
        let mut request = Request::post(uri).body(Full::new(body))?;
        *request.headers_mut() = headers;
        let (parts, body) = self
            .sender
            .clone()
            .send_request(request)
            .await?
            .into_parts();
        Ok(Response::from_parts(
            parts,
            Limited::new(body, MAX_REPLY_BYTES).collect().await?,
        ))
    }
}

async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> hyper::Result<SendRequest<Full<Bytes>>> {
    let (sender, connection) = Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(Duration::from_secs(5))
        .keep_alive_timeout(Duration::from_secs(10))
        .keep_alive_while_idle(true)
        .handshake(TokioIo::new(stream))
        .await?;
    tokio::spawn(connection);
    Ok(sender)
}

/// Whether the replica certainly did nothing with the call, so that another may be given it.
pub(super) fn was_not_taken(error: &BoxError) -> bool {
    let Some(error) = error.downcast_ref::<hyper::Error>() else {
        return false;
    };
    let refused = |cause: &h2::Error| match cause.reason() {
        // Only the streams above the last one that it took get a GOAWAY as their error.
        Some(h2::Reason::NO_ERROR) => cause.is_go_away() && cause.is_remote(),
        reason => reason == Some(h2::Reason::REFUSED_STREAM),
    };
    error.is_canceled()
        || std::error::Error::source(error)
            .and_then(|cause| cause.downcast_ref())
            .is_some_and(refused)
}
