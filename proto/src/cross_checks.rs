//! The rules that span several fields of one message.

use std::collections::HashSet;

use crate::{
    faults::{Faults, Path, excerpt},
    ingest::v1::SubmitCheckInRequest,
    mood_index::v1::RateDayRequest,
    rules::v1::{CheckIn, Deliverable, Event, Goals},
};

/// Runs after the message's own fields were cleaned and checked.
pub(crate) trait CrossCheck {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults);
}

impl CrossCheck for CheckIn {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        unique(self.items.iter().map(|item| &item.item_id), &at.field("items"), "item_id", faults);
    }
}

/// A history may hold a check-in with no block, since it still counts as one. A live one is surely a mistake.
impl CrossCheck for SubmitCheckInRequest {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let empty = |sent: &CheckIn| *sent == CheckIn { mode: sent.mode, ..CheckIn::default() };
        // A block that could not be read has been reported already, and is not also missing.
        if faults.is_empty() && self.check_in.as_ref().is_some_and(empty) {
            faults.add(at, "must hold at least one block, such as north_star, kpis, items or notes");
        }
    }
}

impl CrossCheck for Goals {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        unique(self.kpis.iter().map(|kpi| &kpi.key), &at.field("kpis"), "key", faults);
    }
}

impl CrossCheck for Deliverable {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let parts = [
            ("kpi_key", self.kpi_key.is_some()),
            ("baseline", self.baseline.is_some()),
            ("target", self.target.is_some()),
        ];
        if parts.iter().any(|(_, given)| *given) {
            for (name, _) in parts.iter().filter(|(_, given)| !given) {
                faults.add(at.field(name), "is required: kpi_key, baseline and target come together");
            }
        }
        if self.target.is_some() && self.target == self.baseline {
            faults.add(at.field("target"), "must differ from baseline");
        }
    }
}

impl CrossCheck for Event {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let kinds =
            [self.goals.is_some(), self.items.is_some(), self.check_in.is_some(), self.removal_confirmed.is_some()];
        if kinds.iter().filter(|given| **given).count() != 1 {
            faults.add(at, "must hold exactly one of goals, items, check_in and removal_confirmed");
        }
    }
}

impl CrossCheck for RateDayRequest {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let code = self.country().trim();
        if !(code.is_empty() || code.len() == 2 && code.bytes().all(|byte| byte.is_ascii_alphabetic())) {
            faults
                .add(at.field("country"), format_args!("must be a two-letter code such as DE, not {}", excerpt(code)));
        }
    }
}

fn unique<'a>(ids: impl Iterator<Item = &'a String>, list: &Path<'_>, field: &str, faults: &mut Faults) {
    let mut seen = HashSet::new();
    for (index, id) in ids.enumerate() {
        if !seen.insert(id) {
            faults.add(list.index(index).field(field), format_args!("repeats {}, which may appear once", excerpt(id)));
        }
    }
}
