//! Calls any method of any service, with a message that is already encoded.

use std::{net::IpAddr, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, header::AUTHORIZATION};
use muster_common::{
    Error, Result,
    client::{self, Peer},
    grpc::{self, headers},
};
use muster_proto::{contract::Method, faults::Faults};
use prost::Message;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

/// The client's headers that a service gets to see.
const FORWARDED_HEADERS: [HeaderName; 2] = [
    AUTHORIZATION,
    HeaderName::from_static(headers::IDEMPOTENCY_KEY),
];
/// Room for every header of a call, so that the map never grows.
const METADATA_CAPACITY: usize = 10;
/// The gateway waits this much longer than a service's own deadline, so that the service's answer
/// is the one that counts.
const DEADLINE_MARGIN: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// The services behind the gateway.
pub struct Backends {
    pub ingest: Peer,
    pub rules: Peer,
    pub mood_index: Peer,
    pub verification: Peer,
}

/// The client on whose behalf a call is made.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub headers: &'a HeaderMap,
    pub address: IpAddr,
}

/// A client's request, ready for gRPC.
pub(crate) struct EncodedRequest {
    pub message: Vec<u8>,
    /// What could not be encoded. The service adds the faults that it finds, and refuses once.
    pub faults: Faults,
}

pub(crate) struct EncodedReply {
    pub metadata: HeaderMap,
    pub message: Bytes,
}

impl Backends {
    /// Calls with the client's key, never our own: the service decides what the client may do.
    pub(crate) async fn call(
        &self,
        method: &'static Method,
        request: EncodedRequest,
        caller: Caller<'_>,
    ) -> Result<EncodedReply> {
        let peer = self.peer_for(method)?;
        let metadata = metadata(peer, caller, &request.faults)?;
        let deadline = grpc::deadline(method) + DEADLINE_MARGIN;

        let (metadata, message) = peer
            .call_encoded(&method.path, metadata, &request.message, deadline)
            .await
            .map_err(|status| Error::from_status(peer.name(), &status))?;
        Ok(EncodedReply { metadata, message })
    }

    /// Checks that ingest answers. A replica that is leaving still serves, so any answer will do.
    pub(crate) async fn ping_ingest(&self) -> Result<()> {
        let request = client::traced(HealthCheckRequest::default(), PING_TIMEOUT);
        HealthClient::new(self.ingest.channel())
            .check(request)
            .await
            .map_err(|status| Error::unavailable("ingest", status))?;
        Ok(())
    }

    fn peer_for(&self, method: &Method) -> Result<&Peer> {
        match method.package.as_str() {
            "muster.ingest.v1" => Ok(&self.ingest),
            "muster.rules.v1" => Ok(&self.rules),
            "muster.mood_index.v1" => Ok(&self.mood_index),
            "muster.verification.v1" => Ok(&self.verification),
            other => Err(Error::internal(format_args!(
                "no service is configured for {other}"
            ))),
        }
    }
}

/// The caller's key, and what the gateway vouches for: the caller's address and the faults.
fn metadata(peer: &Peer, caller: Caller<'_>, faults: &Faults) -> Result<HeaderMap> {
    let mut metadata = HeaderMap::with_capacity(METADATA_CAPACITY);
    for name in FORWARDED_HEADERS {
        if let Some(value) = caller.headers.get(&name) {
            metadata.insert(name, value.clone());
        }
    }

    metadata.insert(headers::GATEWAY, peer.credential());

    let address = caller
        .address
        .to_string()
        .parse()
        .map_err(Error::internal)?;
    metadata.insert(headers::CLIENT_ADDRESS, address);

    if !faults.is_empty() {
        let faults = BASE64_STANDARD_NO_PAD.encode(faults.encode_to_vec());
        metadata.insert(headers::FAULTS, faults.parse().map_err(Error::internal)?);
    }
    Ok(metadata)
}
