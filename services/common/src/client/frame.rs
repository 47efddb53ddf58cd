//! The frame that gRPC puts around a message.

use bytes::Bytes;

/// One byte that says whether the message is compressed, and four for its length.
pub const HEADER_BYTES: usize = 5;

const UNCOMPRESSED: u8 = 0;
const COMPRESSED: u8 = 1;

/// Frames a message, unless it is too long for a frame.
pub fn wrap(message: &[u8]) -> Option<Bytes> {
    let length = u32::try_from(message.len()).ok()?;

    let mut frame = Vec::with_capacity(HEADER_BYTES + message.len());
    frame.push(UNCOMPRESSED);
    frame.extend_from_slice(&length.to_be_bytes());
    frame.extend_from_slice(message);
    Some(frame.into())
}

/// The message in a body that is exactly one uncompressed frame.
pub fn only_message(body: &Bytes) -> Option<Bytes> {
    only_frame(body, UNCOMPRESSED)
}

/// The message, still compressed, in a body that is exactly one compressed frame.
pub fn only_compressed_message(body: &Bytes) -> Option<Bytes> {
    only_frame(body, COMPRESSED)
}

fn only_frame(body: &Bytes, expected_flag: u8) -> Option<Bytes> {
    let ([flag, length @ ..], message) = body.split_first_chunk::<HEADER_BYTES>()?;
    if *flag != expected_flag || u32::from_be_bytes(*length) as usize != message.len() {
        return None;
    }
    Some(body.slice(HEADER_BYTES..))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_holds_a_flag_the_length_and_the_message() {
        let frame = wrap(b"hi").unwrap();
        assert_eq!(frame, b"\0\0\0\0\x02hi"[..]);
        assert_eq!(only_message(&frame).unwrap(), "hi");
    }

    #[test]
    fn a_body_that_is_not_one_plain_frame_has_no_message() {
        let bodies: [(&str, &'static [u8]); 4] = [
            ("cut in the header", b"\0\0\0"),
            ("cut in the message", b"\0\0\0\0\x02h"),
            ("two frames", b"\0\0\0\0\0\0\0\0\0\0"),
            ("compressed", b"\x01\0\0\0\x02hi"),
        ];
        for (fault, body) in bodies {
            assert_eq!(only_message(&Bytes::from_static(body)), None, "{fault}");
        }
    }
}
