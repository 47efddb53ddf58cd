//! The edge between the protobuf contract and the rulebook's own types.

mod assessment;
mod event;
mod series;

use muster_proto::faults::Faults;

pub use self::assessment::rulebook;
use crate::ledger::Refusal;

impl Refusal {
    /// The refusal as a fault in a request's list of `events`.
    pub fn in_events(&self, index: usize) -> Faults {
        let event = format!("events[{index}]");
        let (kind, field) = self.field();
        let path = [&event, kind, field]
            .into_iter()
            .filter(|part| !part.is_empty());
        Faults::one(path.collect::<Vec<_>>().join("."), self)
    }
}
