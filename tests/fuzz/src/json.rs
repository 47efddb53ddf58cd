//! The JSON dialect. An input is the name of an RPC on its first line, and then a body.

use muster_gateway::json::{from_wire, to_wire};
use muster_proto::{contract, wire};
use prost::Message;
use serde_json::Value;

/// Faults travel in a header, which gRPC clients cap at 8 KiB after base64.
const MAX_FAULTS_BYTES: usize = 6144;

pub fn check(input: &[u8]) {
    let Ok(text) = muster_gateway::text(input) else {
        return;
    };
    let (name, body) = text.split_once('\n').unwrap_or_default();
    let methods = contract::methods();
    let named = methods.iter().find(|method| method.name == name);
    let method = named.unwrap_or(&methods[name.len() % methods.len()]);

    let (message, faults) = to_wire(&method.input, &[], body);
    assert!(faults.encoded_len() <= MAX_FAULTS_BYTES, "{faults}");

    // Even a request with faults goes to its service, which must be able to read it.
    wire::decoded_size(&method.input, &message).unwrap();
    assert!(crate::grpc::decodes(method, &message));

    if faults.is_empty() {
        let shown = from_wire(&method.input, &message).unwrap();
        serde_json::from_slice::<Value>(&shown).unwrap();
    }
}
