//! The HTTP/JSON gateway. Its routes come from the proto descriptors, and all that it does is
//! call gRPC.

mod api;
mod backends;
mod body;
mod caller;
mod connections;
mod dashboard;
mod docs;
mod download;
mod exports;
pub mod json;
mod mcp;
mod origins;
mod reply;
mod router;
mod rpc;
mod server;
mod settings;
mod state;

pub use self::{
    backends::Backends,
    body::text,
    server::serve,
    settings::{Settings, SignInLink},
};
