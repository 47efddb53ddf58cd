//! Looks at a request's frame and its message before they are decoded.

use bytes::Bytes;
use muster_proto::{contract::Method, wire};
use tonic::Code;

use crate::{
    client::frame,
    error::{Error, Result},
};

pub(super) const COMPRESSION_UNSUPPORTED: &str = "compression_unsupported";

/// Once it is decoded, a message may take this many times its method's limit in memory.
const MAX_DECODED_GROWTH: usize = 16;

/// Returns the message in a request's body. It refuses one that is malformed, or that would take
/// far more memory than any real one.
pub fn check(method: &Method, body: &Bytes) -> Result<Bytes> {
    let limit = method.max_request_bytes();
    let Some(message) = frame::only_message(body) else {
        return Err(fault_of_frame(body, limit));
    };

    let decoded_size = wire::decoded_size(&method.input, &message)
        .map_err(|_| Error::invalid("", "is not valid protobuf"))?;
    if decoded_size > MAX_DECODED_GROWTH * limit {
        return Err(Error {
            message: "the request has too many entries; send it in parts".into(),
            ..Error::too_large(limit)
        });
    }
    Ok(message)
}

/// The decoder would set aside as much memory as the prefix says, so it never sees such a body.
fn fault_of_frame(body: &Bytes, limit: usize) -> Error {
    if frame::only_compressed_message(body).is_none() {
        return fault_of_length(body, limit);
    }
    Error::new(
        Code::Unimplemented,
        COMPRESSION_UNSUPPORTED,
        "messages must be sent without compression",
    )
}

/// What is wrong with a body that is not exactly one frame.
pub(super) fn fault_of_length(body: &[u8], limit: usize) -> Error {
    match body.first_chunk::<{ frame::HEADER_BYTES }>() {
        Some([_, length @ ..]) if u32::from_be_bytes(*length) as usize > limit => {
            Error::too_large(limit)
        }
        _ => Error::invalid("", "is not one whole gRPC message"),
    }
}

#[cfg(test)]
mod tests {
    use muster_proto::contract;

    use super::*;

    #[test]
    fn a_faulty_frame_is_refused_for_what_it_is() {
        let bodies: [(&'static [u8], &str); 5] = [
            (b"\0\xff\xff\xff\xffhi", "payload_too_large"),
            (b"\x01\0\0\0\x02hi", "compression_unsupported"),
            (b"\0\0\0\0\0\0\xff\xff\xff\xff", "invalid_argument"),
            (b"\0\0\0\0\x09hi", "invalid_argument"),
            (b"", "invalid_argument"),
        ];
        for (body, reason) in bodies {
            let refusal = check(&contract::methods()[0], &Bytes::from_static(body));
            assert_eq!(refusal.unwrap_err().reason, reason, "{body:?}");
        }
    }
}
