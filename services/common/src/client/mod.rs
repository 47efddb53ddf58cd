//! Calls from one service to another, balanced over its replicas.

mod channel;
pub mod frame;
mod peer;
mod replica;
mod target;

pub use self::{
    channel::Channel,
    peer::{Peer, traced},
    replica::MAX_REPLY_BYTES,
    target::Target,
};
