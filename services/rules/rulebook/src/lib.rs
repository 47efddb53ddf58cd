//! Muster's rulebook: an agent's history in, its assessment out. No I/O and no clock.
//!
//! [`Ledger`] decides whether an event may be added and how it merges. [`Summary`] folds the admitted events into
//! bounded state, and [`Summary::assess`] applies the rules to it.

pub mod assessment;
pub mod event;
pub mod ledger;
pub mod manual;
mod numbers;
mod rules;
pub mod series;
mod summary;
mod text;
mod thresholds;
pub mod warnings;
#[cfg(feature = "proto")]
pub mod wire;

pub use ledger::Ledger;
pub use summary::Summary;
pub use thresholds::{CAPS, Caps, RULEBOOK, Thresholds};

/// Raise this whenever a rule, a threshold, or the layout of [`Summary`] or [`Ledger`] changes: stored ones are then
/// rebuilt from the history.
pub const VERSION: i32 = 2;

/// State that is stored beside a history and can be rebuilt from it.
pub trait Cached: serde::Serialize + serde::de::DeserializeOwned + Default {
    fn to_bytes(&self) -> Vec<u8> {
        // Plain data always serialises. If it did not, the marker would be read as foreign, and rebuilt.
        postcard::to_extend(&(VERSION, self), Vec::with_capacity(1024)).unwrap_or_else(|_| vec![0])
    }

    /// `None` when another version wrote the bytes. No bytes stand for an empty history.
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        if bytes.is_empty() {
            return Some(Self::default());
        }
        let (version, rest) = postcard::take_from_bytes::<i32>(bytes).ok()?;
        if version == VERSION {
            postcard::from_bytes(rest).ok()
        } else {
            None
        }
    }
}

impl Cached for Summary {}
impl Cached for Ledger {}
