//! gRPC framing, and the look at a message before it is decoded. An input is a request's body.

use bytes::Bytes;
use muster_common::{client::frame, grpc::message};
use muster_gateway::json::from_wire;
use muster_proto::{
    contract::{self, Method},
    faults::Faults,
    ingest::v1 as ingest,
    validate::{self, Validate},
    verification::v1 as verification,
};
use prost::Message;
use serde_json::Value;

type Decoder = fn(&[u8]) -> bool;

/// The RPCs with the most intricate requests.
const DECODERS: [(&str, Decoder); 6] = [
    ("ClaimDone", decode::<verification::ClaimDoneRequest>),
    ("CreateTask", decode::<verification::CreateTaskRequest>),
    ("ImportHistory", decode::<ingest::ImportHistoryRequest>),
    ("ReportJob", decode::<verification::ReportJobRequest>),
    ("SetGoals", decode::<ingest::SetGoalsRequest>),
    ("SubmitCheckIn", decode::<ingest::SubmitCheckInRequest>),
];

pub fn check(input: &[u8]) {
    let as_sent = Bytes::copy_from_slice(input);
    // A fuzzer seldom keeps a length right, so the input is also tried inside a sound frame.
    let framed = frame::wrap(input).unwrap();

    for method in contract::methods() {
        if !DECODERS.iter().any(|(name, _)| *name == method.name) {
            continue;
        }
        for body in [&as_sent, &framed] {
            let Ok(message) = message::check(method, body) else {
                continue;
            };
            assert_eq!(frame::wrap(&message).unwrap(), body);

            if decodes(method, &message)
                && let Ok(shown) = from_wire(&method.input, &message)
            {
                serde_json::from_slice::<Value>(&shown).unwrap();
            }
        }
    }
}

/// Decodes and validates a message. One for an RPC with no decoder here counts as decoded.
pub fn decodes(method: &Method, message: &[u8]) -> bool {
    let mut decoders = DECODERS.iter().filter(|(name, _)| *name == method.name);
    decoders.all(|(_, decode)| decode(message))
}

fn decode<T: Message + Default + Validate>(message: &[u8]) -> bool {
    let Ok(mut request) = T::decode(message) else {
        return false;
    };
    validate::request(&mut request, &mut Faults::default());
    true
}
