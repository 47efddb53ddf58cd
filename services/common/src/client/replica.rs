//! One HTTP/2 connection to one replica of a service.

use std::{error::Error, net::SocketAddr, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, header, uri::PathAndQuery};
use http_body_util::{BodyExt, Collected, Full, Limited};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;

use super::{frame, target::Target};
use crate::{box_error::BoxError, grpc::headers};

pub const MAX_REPLY_BYTES: usize = 64 * 1024 * 1024;

const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEP_ALIVE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) const HEALTH_CHECK: &str = "/grpc.health.v1.Health/Check";

/// A reply that has been read to its end.
pub(super) type Response = http::Response<Collected<Bytes>>;

pub(super) struct Replica {
    pub address: SocketAddr,
    target: Target,
    sender: SendRequest<Full<Bytes>>,
}

impl Replica {
    /// Connects, and returns once the replica has answered a health check in any way.
    ///
    /// A port also accepts connections for a process that is frozen, or is about to close it. A
    /// call that was sent on such a connection would have an outcome that nobody knows.
    pub async fn connect(
        target: &Target,
        address: SocketAddr,
        tls: Option<&TlsConnector>,
    ) -> Result<Self, BoxError> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;

        let sender = match tls {
            Some(tls) if target.is_tls() => {
                let server_name = target.host().to_owned().try_into()?;
                handshake(tls.connect(server_name, stream).await?).await?
            }
            _ => handshake(stream).await?,
        };
        let replica = Replica {
            address,
            target: target.clone(),
            sender,
        };
        replica.check_health().await?;
        Ok(replica)
    }

    pub fn is_open(&self) -> bool {
        !self.sender.is_closed()
    }

    pub async fn send(
        &self,
        path: PathAndQuery,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, BoxError> {
        let mut request = Request::post(self.target.uri(path)?).body(Full::new(body))?;
        *request.headers_mut() = headers;

        let (parts, body) = self
            .sender
            .clone()
            .send_request(request)
            .await?
            .into_parts();
        let body = Limited::new(body, MAX_REPLY_BYTES).collect().await?;
        Ok(Response::from_parts(parts, body))
    }

    async fn check_health(&self) -> Result<Response, BoxError> {
        let path = PathAndQuery::from_static(HEALTH_CHECK);
        let content_type = HeaderValue::from_static("application/grpc");
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, content_type)]);
        let empty_message = Bytes::from_static(&[0; frame::HEADER_BYTES]);
        self.send(path, headers, empty_message).await
    }
}

async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> hyper::Result<SendRequest<Full<Bytes>>> {
    let (sender, connection) = Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .max_header_list_size(headers::MAX_LIST_BYTES)
        .keep_alive_interval(KEEP_ALIVE_INTERVAL)
        .keep_alive_timeout(KEEP_ALIVE_TIMEOUT)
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
    if error.is_canceled() {
        return true;
    }

    let Some(cause) = error
        .source()
        .and_then(|cause| cause.downcast_ref::<h2::Error>())
    else {
        return false;
    };
    match cause.reason() {
        Some(h2::Reason::REFUSED_STREAM) => true,
        // A GOAWAY is the error of only those streams above the last one that the replica took.
        Some(h2::Reason::NO_ERROR) => cause.is_go_away() && cause.is_remote(),
        _ => false,
    }
}
