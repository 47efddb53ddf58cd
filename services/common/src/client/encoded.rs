//! Calls with messages that are already encoded, which need none of tonic's streaming and buffers.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header, uri::PathAndQuery};
use tokio::time::timeout;
use tonic::{Code, Status};

use super::Peer;
use crate::telemetry;

/// A flag for compression, and the message's length.
pub(crate) const FRAME_HEADER: usize = 5;

impl Peer {
    /// Calls within the current trace, and with no key but one in `headers`. Returns the reply's headers and message.
    pub async fn call_encoded(
        &self,
        path: &'static str,
        mut headers: HeaderMap,
        message: &[u8],
        deadline: Duration,
    ) -> Result<(HeaderMap, Bytes), Status> {
        headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/grpc"),
        );
        headers.insert(header::TE, HeaderValue::from_static("trailers"));
        telemetry::propagate(&mut headers);
        let length = u32::try_from(message.len())
            .map_err(|_| Status::out_of_range("the message is too large"))?;
        let frame = [&[0][..], &length.to_be_bytes(), message].concat().into();

        // Giving up resets the stream, which ends the work on the other side too.
        let sending = timeout(
            deadline,
            self.channel
                .deliver(PathAndQuery::from_static(path), headers, frame),
        );
        let answer = sending
            .await
            .map_err(|_| Status::deadline_exceeded("no answer in time"))?;
        let (parts, body) = answer.map_err(Status::from_error)?.into_parts();
        // A refusal comes with no body, and has its status in the headers.
        let ending = body.trailers().unwrap_or(&parts.headers);
        if ending
            .get("grpc-status")
            .is_none_or(|code| Code::from_bytes(code.as_bytes()) != Code::Ok)
        {
            return Err(Status::from_header_map(ending)
                .unwrap_or_else(|| Status::unknown("the reply has no status")));
        }
        let frame = body.to_bytes();
        match frame.split_first_chunk::<FRAME_HEADER>() {
            Some(([0, length @ ..], message))
                if u32::from_be_bytes(*length) as usize == message.len() =>
            {
                Ok((parts.headers, frame.slice(FRAME_HEADER..)))
            }
            _ => Err(Status::internal("the reply is not one whole message")),
        }
    }
}
