//! The append-only log of receipts: a Merkle tree, with signed checkpoints and rotating keys.

pub mod api;
pub mod export;
pub mod keyring;
pub mod secret;
pub mod store;
pub mod writer;
