//! The outbox of news for ingest.
//!
//! Each receipt has one item of news, which is stored in the same transaction. It is delivered
//! promptly, and then again until ingest takes it.

pub mod dispatcher;
pub mod store;
