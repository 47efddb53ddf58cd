//! A mood, from its arrival until it is published or withheld.

use uuid::Uuid;

/// One mood. It holds nothing that says whose it is.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The id is random, so that it does not tell the order of arrival.
    pub id: Uuid,
    /// The model's canonical name.
    pub model: String,
    /// From 1 (a bad day) to 5 (a good one).
    pub mood: i32,
    pub reason: Option<String>,
    pub task_type: Option<String>,
}

impl Entry {
    pub(crate) fn random_id() -> Uuid {
        uuid::Builder::from_random_bytes(rand::random()).into_uuid()
    }
}
