//! Calls any method of any service with bytes that are already encoded.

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

pub struct Backends {
    pub ingest: Peer,
    pub rules: Peer,
    pub mood_index: Peer,
    pub verification: Peer,
}

/// A client's request, ready for gRPC.
pub(crate) struct Forwarded<'a> {
    pub message: Vec<u8>,
    pub faults: Faults,
    pub headers: &'a HeaderMap,
    pub address: IpAddr,
}

impl Backends {
    /// Calls with the client's key, never our own: the service decides what the client may do.
    pub(crate) async fn call(
        &self,
        method: &'static Method,
        sent: Forwarded<'_>,
    ) -> Result<(HeaderMap, Bytes)> {
        let peer = match method.package.as_str() {
            "muster.ingest.v1" => &self.ingest,
            "muster.rules.v1" => &self.rules,
            "muster.mood_index.v1" => &self.mood_index,
            "muster.verification.v1" => &self.verification,
            other => {
                return Err(Error::internal(format_args!(
                    "no service is configured for {other}"
                )));
            }
        };
        let mut metadata = HeaderMap::with_capacity(10);
        for name in [
            AUTHORIZATION,
            HeaderName::from_static(headers::IDEMPOTENCY_KEY),
        ] {
            if let Some(value) = sent.headers.get(&name) {
                metadata.insert(name, value.clone());
            }
        }
        metadata.insert(headers::GATEWAY, peer.credential());
        metadata.insert(
            headers::CLIENT_ADDRESS,
            sent.address.to_string().parse().map_err(Error::internal)?,
        );
        if !sent.faults.is_empty() {
            let faults = BASE64_STANDARD_NO_PAD.encode(sent.faults.encode_to_vec());
            metadata.insert(headers::FAULTS, faults.parse().map_err(Error::internal)?);
        }
        // A little longer than the service's own deadline, so that its answer is the one that counts.
        let deadline = grpc::deadline(method) + Duration::from_secs(2);
        let reply = peer
            .call_encoded(&method.path, metadata, &sent.message, deadline)
            .await;
        reply.map_err(|status| Error::from_status(peer.name(), &status))
    }

    /// A replica that is leaving still serves, so any answer will do.
    pub(crate) async fn ingest_is_serving(&self) -> Result<()> {
        let request = client::traced(HealthCheckRequest::default(), Duration::from_secs(2));
        let answer = HealthClient::new(self.ingest.channel())
            .check(request)
            .await;
        answer
            .map(drop)
            .map_err(|status| Error::unavailable("ingest", status))
    }
}
