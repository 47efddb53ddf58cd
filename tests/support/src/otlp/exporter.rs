//! Sends exports under one key.

use bytes::Bytes;
use reqwest::{
    RequestBuilder,
    header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap},
};
use tonic::{
    Extensions, Request, Status, client::Grpc, codec::CompressionEncoding, metadata::MetadataMap,
    transport::Channel,
};

use super::{Answer, Export, Signal};
use crate::{
    client::{Client, Transport},
    codec::BytesCodec,
    deployment::Muster,
    http::http_client,
    misbehaving::gzip,
};

/// How an export travels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Grpc,
    /// Protobuf over HTTP.
    Protobuf,
    /// JSON over HTTP.
    Json,
}

impl Wire {
    pub const ALL: [Wire; 3] = [Wire::Grpc, Wire::Protobuf, Wire::Json];

    pub fn content_type(self) -> &'static str {
        match self {
            Wire::Grpc => "application/grpc",
            Wire::Protobuf => "application/x-protobuf",
            Wire::Json => "application/json",
        }
    }

    pub fn encode(self, export: &Export) -> Vec<u8> {
        match self {
            Wire::Grpc | Wire::Protobuf => export.to_protobuf(),
            Wire::Json => export.to_json(),
        }
    }
}

#[derive(Clone)]
pub struct Exporter {
    wire: Wire,
    is_gzip: bool,
    headers: HeaderMap,
    url: String,
    http: reqwest::Client,
    channel: Channel,
}

impl Muster {
    /// An exporter with the client's key, or with none if that is empty.
    pub fn exporter(&self, client: &Client, wire: Wire) -> Exporter {
        let exporter = Exporter {
            wire,
            is_gzip: false,
            headers: HeaderMap::new(),
            url: self.url(),
            http: http_client(),
            channel: self.client(Transport::Grpc).channel("ingest"),
        };
        exporter.with_key(&client.key)
    }
}

impl Exporter {
    /// The same connections under another key, or under none if it is empty.
    pub fn with_key(mut self, key: &str) -> Self {
        self.headers.clear();
        if !key.is_empty() {
            let credential = format!("Bearer {key}").parse().unwrap();
            self.headers.insert(AUTHORIZATION, credential);
        }
        self
    }

    pub fn with_gzip(self) -> Self {
        Exporter {
            is_gzip: true,
            ..self
        }
    }

    /// Sends an export that must be taken whole.
    pub async fn ok(&self, export: &Export) {
        self.send(export).await.assert_accepted();
    }

    pub async fn send(&self, export: &Export) -> Answer {
        let message = self.wire.encode(export);
        self.send_encoded(export.signal(), message).await
    }

    /// Sends these bytes as the request, compressed if the exporter compresses.
    pub async fn send_encoded(&self, signal: Signal, message: impl Into<Bytes>) -> Answer {
        let message = message.into();
        if self.wire == Wire::Grpc {
            return Answer::of_grpc(signal, self.call(signal, message).await);
        }

        let post = self.post(signal);
        let post = post.header(CONTENT_TYPE, self.wire.content_type());
        let post = if self.is_gzip {
            post.header(CONTENT_ENCODING, "gzip").body(gzip(&message))
        } else {
            post.body(message)
        };
        Answer::of_http(signal, self.wire, post).await
    }

    /// An HTTP request that has the key, and no other header or body yet.
    pub fn post(&self, signal: Signal) -> RequestBuilder {
        let url = format!("{}{}", self.url, signal.http_path());
        self.http.post(url).headers(self.headers.clone())
    }

    async fn call(&self, signal: Signal, message: Bytes) -> Result<Bytes, Status> {
        let mut grpc = Grpc::new(self.channel.clone());
        if self.is_gzip {
            grpc = grpc.send_compressed(CompressionEncoding::Gzip);
        }
        grpc.ready().await.unwrap();

        let metadata = MetadataMap::from_headers(self.headers.clone());
        let request = Request::from_parts(metadata, Extensions::default(), message);
        let path = signal.grpc_path().parse().unwrap();
        Ok(grpc.unary(request, path, BytesCodec).await?.into_inner())
    }
}
