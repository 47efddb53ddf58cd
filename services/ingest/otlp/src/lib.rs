//! Reads what agents use and cost from their OpenTelemetry exports. No I/O and no clock.

use std::{collections::BTreeMap, ops::RangeInclusive};

use chrono::{DateTime, NaiveDate, Utc};
use opentelemetry_proto::tonic::collector::{
    logs::v1::ExportLogsServiceRequest, trace::v1::ExportTraceServiceRequest,
};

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

/// The same for all the records that describe one thing, such as one call of a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FactId(pub [u8; 16]);

/// All that the records so far have said of one thing.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact;

impl Fact {
    /// Adds what other records say of the same thing. Neither order nor repetition matters.
    pub fn merge(&mut self, _other: Fact) {}

    /// What the fact adds to the totals. A merge may change this.
    pub fn counts(&self) -> Vec<(NaiveDate, Count)> {
        Vec::new()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Returns `None` for a fact that a later version stored in a form that is unknown here.
    pub fn from_bytes(_bytes: &[u8]) -> Option<Fact> {
        None
    }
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

#[derive(Clone, Copy, Debug, PartialEq)]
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

pub fn read_logs(_request: &ExportLogsServiceRequest, _arrival: &Arrival) -> Export {
    Export::default()
}

pub fn read_traces(_request: &ExportTraceServiceRequest, _arrival: &Arrival) -> Export {
    Export::default()
}

/// Reads OTLP's JSON encoding.
pub mod json {
    use super::{ExportLogsServiceRequest, ExportTraceServiceRequest};

    /// Why a body was refused. It never quotes the body.
    #[derive(Debug, thiserror::Error)]
    pub enum JsonError {
        #[error("{0}")]
        Malformed(String),
        #[error("{0}")]
        TooLarge(String),
    }

    pub fn logs(_body: &[u8]) -> Result<ExportLogsServiceRequest, JsonError> {
        Ok(Default::default())
    }

    pub fn traces(_body: &[u8]) -> Result<ExportTraceServiceRequest, JsonError> {
        Ok(Default::default())
    }

    /// Checks the form of an export of metrics, which nothing reads.
    pub fn check_metrics(_body: &[u8]) -> Result<(), JsonError> {
        Ok(())
    }
}
