//! The ids of facts. They are hashes, so that no id of a session or call is stored.

use sha2::{Digest, Sha256};

use crate::usage::Usage;

/// The same for all the records that describe one thing, such as one call of a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FactId(pub [u8; 16]);

/// A short hash, which tells apart the few members of one fact.
pub type ShortId = [u8; 4];

/// An id that is being put together. A change to an id's parts makes resent records count again.
pub struct Id(Sha256);

impl Id {
    pub fn new(kind: &str) -> Id {
        Id(Sha256::new()).part(kind)
    }

    pub fn part(self, part: impl AsRef<[u8]>) -> Id {
        let part = part.as_ref();
        let mut id = self.number(part.len() as u64);
        id.0.update(part);
        id
    }

    pub fn number(mut self, number: u64) -> Id {
        self.0.update(number.to_le_bytes());
        self
    }

    pub fn measure(self, measure: Option<f64>) -> Id {
        self.number(measure.map_or(u64::MAX, f64::to_bits))
    }

    pub fn tokens(self, usage: &Usage) -> Id {
        self.number(usage.input.into()).number(usage.output.into())
    }

    pub fn finish(self) -> FactId {
        FactId(self.first_bytes())
    }

    pub fn short(self) -> ShortId {
        self.first_bytes()
    }

    fn first_bytes<const N: usize>(self) -> [u8; N] {
        let hash = self.0.finalize();
        std::array::from_fn(|index| hash[index])
    }
}
