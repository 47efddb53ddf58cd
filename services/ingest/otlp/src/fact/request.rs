//! Requests to a model.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Id, State, id::ShortId, keep_least};
use crate::{Count, usage::Usage};

const MAX_REPORTS: usize = 128;

/// One request, or several that are alike in all that their sources have in common.
///
/// Two sources, such as a client's logs and its spans, may each report a request without sharing an
/// id for it. The requests are then as many as the source with the most reports has seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Requests {
    usage: Usage,
    reports: BTreeSet<Report>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Report {
    source: ShortId,
    record: ShortId,
}

impl Requests {
    /// A request that the fact's id tells from all others.
    pub fn one(usage: Usage) -> State {
        let reports = BTreeSet::new();
        State::Requests(Requests { usage, reports })
    }

    /// A request whose fact's id may be that of others too.
    pub fn reported(usage: Usage, source: &str, record: Id) -> State {
        let report = Report {
            source: Id::new(source).short(),
            record: record.short(),
        };
        let reports = BTreeSet::from([report]);
        State::Requests(Requests { usage, reports })
    }

    pub(super) fn merge(&mut self, other: Requests) {
        self.usage.merge(other.usage);
        keep_least(&mut self.reports, other.reports, MAX_REPORTS);
    }

    pub(super) fn counts(&self) -> Vec<Count> {
        let sources: Vec<_> = self.reports.iter().map(|report| report.source).collect();
        let most = sources.chunk_by(|a, b| a == b).map(<[_]>::len).max();
        vec![Count::Request((&self.usage).into()); most.unwrap_or(1)]
    }
}
