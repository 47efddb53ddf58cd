//! Calls any method of any service with bytes that are already encoded.

use std::{net::IpAddr, time::Duration};

use bytes::{Buf, BufMut, Bytes};
use http::{HeaderMap, header::AUTHORIZATION, uri::PathAndQuery};
use muster_common::{
    Error, Result,
    client::{self, Peer},
    gate, headers,
};
use muster_proto::{contract::Method, faults::Faults};
use prost::Message;
use tonic::{
    Response, Status,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    metadata::MetadataValue,
};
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
    pub(crate) async fn call(&self, method: &'static Method, sent: Forwarded<'_>) -> Result<Response<Bytes>> {
        let peer = match method.package.as_str() {
            "muster.ingest.v1" => &self.ingest,
            "muster.rules.v1" => &self.rules,
            "muster.mood_index.v1" => &self.mood_index,
            "muster.verification.v1" => &self.verification,
            other => return Err(Error::internal(format_args!("no service is configured for {other}"))),
        };
        // A little longer than the service's own deadline, so that its answer is the one that counts.
        let mut request = client::traced(Bytes::from(sent.message), gate::deadline(method) + Duration::from_secs(2));
        let metadata = request.metadata_mut();
        for name in [AUTHORIZATION.as_str(), headers::IDEMPOTENCY_KEY] {
            if let Some(value) = sent.headers.get(name) {
                let value =
                    MetadataValue::try_from(value.as_bytes()).map_err(|_| Error::invalid(name, "is not text"))?;
                metadata.insert(name, value);
            }
        }
        metadata.insert(headers::GATEWAY, peer.credential());
        metadata.insert(headers::CLIENT_ADDRESS, sent.address.to_string().parse().map_err(Error::internal)?);
        if !sent.faults.is_empty() {
            metadata.insert_bin(headers::FAULTS, MetadataValue::from_bytes(&sent.faults.encode_to_vec()));
        }

        let mut grpc = Grpc::new(peer.channel()).max_decoding_message_size(client::MAX_REPLY_BYTES);
        grpc.ready().await.map_err(|cause| Error::unavailable(peer.name(), cause))?;
        let reply = grpc.unary(request, PathAndQuery::from_static(&method.path), Encoded).await;
        reply.map_err(|status| Error::from_status(peer.name(), &status))
    }

    /// A replica that is leaving still serves, so any answer will do.
    pub(crate) async fn ingest_is_serving(&self) -> Result<()> {
        let request = client::traced(HealthCheckRequest::default(), Duration::from_secs(2));
        let answer = HealthClient::new(self.ingest.channel()).check(request).await;
        answer.map(drop).map_err(|status| Error::unavailable("ingest", status))
    }
}

/// A codec that passes bytes through.
pub struct Encoded;

impl Codec for Encoded {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Encoded;
    type Decoder = Encoded;

    fn encoder(&mut self) -> Encoded {
        Encoded
    }

    fn decoder(&mut self) -> Encoded {
        Encoded
    }
}

impl Encoder for Encoded {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put(message);
        Ok(())
    }
}

impl Decoder for Encoded {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
