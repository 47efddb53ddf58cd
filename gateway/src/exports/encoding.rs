//! The two encodings of OTLP over HTTP, and how a request names its own.

use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
};
use muster_common::{Error, Result, error::PAYLOAD_TOO_LARGE, exports::Signal};
use muster_otlp::json::{self, JsonError};
use prost::Message;
use tonic::Code;

use crate::reply::UNSUPPORTED_MEDIA_TYPE;

const PROTOBUF: &str = "application/x-protobuf";
const JSON: &str = "application/json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Protobuf,
    Json,
}

impl Encoding {
    /// The encoding that a request's `Content-Type` names. Parameters are ignored.
    pub fn of(headers: &HeaderMap) -> Result<Encoding> {
        let content_type = headers.get(CONTENT_TYPE).map(lowercase).unwrap_or_default();
        let essence = content_type.split(';').next().unwrap_or_default();

        match essence.trim() {
            PROTOBUF => Ok(Encoding::Protobuf),
            JSON => Ok(Encoding::Json),
            _ => Err(unsupported(format!(
                "Content-Type must be {PROTOBUF} or {JSON}"
            ))),
        }
    }

    pub fn content_type(self) -> HeaderValue {
        match self {
            Encoding::Protobuf => HeaderValue::from_static(PROTOBUF),
            Encoding::Json => HeaderValue::from_static(JSON),
        }
    }
}

pub fn check_compression(headers: &HeaderMap) -> Result<()> {
    match headers.get(CONTENT_ENCODING).map(lowercase).as_deref() {
        None | Some("gzip" | "identity") => Ok(()),
        Some(_) => Err(unsupported(
            "Content-Encoding can only be gzip; set the exporter's compression to gzip or none",
        )),
    }
}

/// Encodes an export that came as JSON. Nothing reads metrics, so they are checked and left out.
pub fn json_to_protobuf(signal: Signal, body: &[u8]) -> Result<Bytes> {
    let encoded = match signal {
        Signal::Logs => json::logs(body).map(|request| request.encode_to_vec()),
        Signal::Traces => json::traces(body).map(|request| request.encode_to_vec()),
        Signal::Metrics => json::check_metrics(body).map(|()| Vec::new()),
    };

    encoded.map(Bytes::from).map_err(|error| match error {
        JsonError::Malformed(why) => Error::new(Code::InvalidArgument, "invalid_argument", why),
        JsonError::TooLarge(why) => Error::new(Code::ResourceExhausted, PAYLOAD_TOO_LARGE, why),
    })
}

fn lowercase(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase()
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new(Code::InvalidArgument, UNSUPPORTED_MEDIA_TYPE, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoding_of(content_type: &'static str) -> Option<Encoding> {
        let value = HeaderValue::from_static(content_type);
        Encoding::of(&HeaderMap::from_iter([(CONTENT_TYPE, value)])).ok()
    }

    #[test]
    fn a_content_type_may_have_parameters_and_capitals() {
        let json = encoding_of("Application/JSON ; charset=utf-8");
        assert_eq!(json, Some(Encoding::Json));

        let protobuf = encoding_of("application/x-protobuf;proto=export");
        assert_eq!(protobuf, Some(Encoding::Protobuf));
    }

    #[test]
    fn no_other_content_type_is_guessed_at() {
        for content_type in ["", "text/plain", "application/jsonl", "application/grpc"] {
            assert_eq!(encoding_of(content_type), None, "{content_type}");
        }
        assert!(Encoding::of(&HeaderMap::new()).is_err());
    }
}
