//! Finds descriptors for the tests of the dialect.

use muster_proto::contract::{self, Field, Kind, Message, Method};

fn method(rpc: &str) -> &'static Method {
    let mut methods = contract::methods().iter();
    methods.find(|method| method.name == rpc).unwrap()
}

pub fn request(rpc: &str) -> &'static Message {
    &method(rpc).input
}

pub fn reply(rpc: &str) -> &'static Message {
    &method(rpc).output
}

/// The field of an RPC's request to which these JSON names lead.
pub fn field(rpc: &str, path: &[&str]) -> &'static Field {
    let (name, parent_path) = path.split_last().unwrap();
    let parent = if parent_path.is_empty() {
        request(rpc)
    } else if let Kind::Message(message) = &field(rpc, parent_path).kind {
        message
    } else {
        panic!("{parent_path:?} is not a message");
    };

    let mut fields = parent.json_fields().into_iter();
    fields.find(|field| field.name == *name).unwrap()
}
