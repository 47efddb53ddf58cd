//! Calls from one service to another.

mod channel;
mod encoded;
mod replica;

use std::time::Duration;

use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use secrecy::{ExposeSecret, SecretString};
use tonic::{Code, Request, Status, metadata::MetadataMap};

pub(crate) use self::encoded::FRAME_HEADER;
pub use self::{
    channel::Channel,
    replica::{MAX_REPLY_BYTES, Target},
};
use crate::{Error, telemetry};

/// Another service. It is dialled on first use, and again whenever a connection is lost.
#[derive(Clone)]
pub struct Peer {
    name: &'static str,
    channel: Channel,
    credential: HeaderValue,
}

impl Peer {
    pub fn new(
        name: &'static str,
        channel: Channel,
        service_key: &SecretString,
    ) -> Result<Self, Error> {
        let credential = format!("Bearer {}", service_key.expose_secret())
            .parse()
            .map_err(Error::internal)?;
        Ok(Peer {
            name,
            channel,
            credential,
        })
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    /// The service credential, as an `authorization` header spells it.
    pub fn credential(&self) -> HeaderValue {
        self.credential.clone()
    }

    /// A request in this service's own name, within the current trace.
    pub fn request<T>(&self, message: T, deadline: Duration) -> Request<T> {
        with_headers(self.auth_headers(), message, deadline)
    }

    /// The headers of such a request.
    pub fn auth_headers(&self) -> HeaderMap {
        HeaderMap::from_iter([(AUTHORIZATION, self.credential())])
    }

    /// What to tell our own caller when such a request failed. It was not the caller's key that was refused.
    pub fn failure(&self, status: &Status) -> Error {
        match status.code() {
            Code::Unauthenticated | Code::PermissionDenied => Error::unavailable(
                self.name,
                "it refused our credential; is MUSTER_SERVICE_KEY the same everywhere?",
            ),
            _ => Error::from_status(self.name, status),
        }
    }
}

/// A request with a deadline, within the current trace.
pub fn traced<T>(message: T, deadline: Duration) -> Request<T> {
    with_headers(HeaderMap::new(), message, deadline)
}

fn with_headers<T>(mut headers: HeaderMap, message: T, deadline: Duration) -> Request<T> {
    telemetry::propagate(&mut headers);
    let mut request = Request::from_parts(
        MetadataMap::from_headers(headers),
        http::Extensions::new(),
        message,
    );
    request.set_timeout(deadline);
    request.extensions_mut().insert(channel::Deadline(deadline));
    request
}
