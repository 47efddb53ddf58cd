//! The ledger's refusals as faults in a request.

use muster_proto::faults::Faults;

use crate::ledger::Refusal;

impl Refusal {
    /// The refusal as a fault in a request's list of `events`.
    pub fn in_events(&self, index: usize) -> Faults {
        let (kind, field) = self.field();

        let mut path = format!("events[{index}]");
        for name in [kind, field] {
            if !name.is_empty() {
                path.push('.');
                path.push_str(name);
            }
        }

        Faults::one(path, self)
    }
}
