//! Reads what agents use and cost from their OpenTelemetry exports. No I/O and no clock.
//!
//! A client may describe one call in several records, which come in any order and any number of
//! times. So a record does not add to a total. It gives a [`Fact`] under the [`FactId`] of the
//! thing that it describes, facts with one id are merged, and the merged fact says what to count.

mod attributes;
mod clients;
mod conventions;
mod fact;
pub mod json;
mod moods;
mod name;
mod read;
mod record;
mod usage;

use std::{collections::BTreeMap, ops::RangeInclusive};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub use crate::{
    fact::{Fact, FactId},
    read::{read_logs, read_traces},
};

/// The most log records or spans that one export may hold.
pub const MAX_RECORDS: usize = 100_000;

/// The most messages that one export may hold: resources, scopes, records, attributes and values.
pub const MAX_PARTS: usize = 1_000_000;

/// When an export came, and from when its records may be.
#[derive(Clone, Debug)]
pub struct Arrival {
    /// The time of a record that has none, or that is a little ahead of this.
    pub now: DateTime<Utc>,
    /// A record from outside this period is rejected.
    pub accepted: RangeInclusive<DateTime<Utc>>,
}

/// What one export says.
#[derive(Debug, Default)]
pub struct Export {
    /// By the resource attribute `muster.agent`, which may be absent.
    pub by_agent: BTreeMap<Option<String>, Reading>,
}

/// What an export says of one agent.
#[derive(Debug, Default)]
pub struct Reading {
    /// All the log records or spans, also those that say nothing of use.
    pub records: u64,
    /// The records that are dated after the accepted period.
    pub too_new: u64,
    /// The records that are dated before the accepted period.
    pub too_old: u64,
    pub facts: BTreeMap<FactId, Fact>,
}

/// One addition to a day's totals.
#[derive(Clone, Debug, PartialEq)]
pub enum Count {
    /// A session began.
    Session,
    /// One call. The name is like `mcp:crm`, `skill:release-notes` or `builtin:Bash`.
    Call { name: String, outcome: Outcome },
    /// One request to a model.
    Request(Request),
    /// A skill was used, and the client hid its name.
    HiddenSkill,
    /// An MCP server was used, and the client hid its name.
    HiddenServer,
}

/// How a call ended. Where its records disagree, the later variant holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Outcome {
    Unknown,
    Success,
    Failure,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// The model as the client spelled it. It is empty if the client named none.
    pub model: String,
    /// All input tokens, with those read from a cache or written to one.
    pub input_tokens: u32,
    pub cached_input_tokens: u32,
    pub cache_write_tokens: u32,
    pub output_tokens: u32,
    /// The client's own figure, in billionths of a US dollar.
    pub cost_nanos: Option<u64>,
}
