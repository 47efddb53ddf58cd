//! A request of log records or of spans, in protobuf and in JSON.

use opentelemetry_proto::tonic::{
    collector::{logs::v1::ExportLogsServiceRequest, trace::v1::ExportTraceServiceRequest},
    logs::v1::{ResourceLogs, ScopeLogs},
    resource::v1::Resource,
    trace::v1::{ResourceSpans, ScopeSpans},
};
use prost::Message;
use serde_json::{Value, json};

use super::{
    Signal,
    record::{Record, key_values, key_values_json},
};

#[derive(Clone)]
pub struct Export {
    holds_logs: bool,
    groups: Vec<Group>,
}

/// The records of one resource.
#[derive(Clone)]
struct Group {
    attributes: Value,
    records: Vec<Record>,
}

impl Export {
    /// Log records from Claude Code.
    pub fn logs(records: impl IntoIterator<Item = Record>) -> Self {
        Export {
            holds_logs: true,
            ..Export::spans(records).with_resource("service.name", "claude-code")
        }
    }

    /// Spans from a program that is no known client.
    pub fn spans(records: impl IntoIterator<Item = Record>) -> Self {
        let group = Group {
            attributes: json!({"service.name": "an-agent"}),
            records: records.into_iter().collect(),
        };
        Export {
            holds_logs: false,
            groups: vec![group],
        }
    }

    /// Sets an attribute of every resource.
    pub fn with_resource(mut self, key: &str, value: &str) -> Self {
        for group in &mut self.groups {
            group.attributes[key] = value.into();
        }
        self
    }

    /// Names the agent by its id or its `external_id`, as a platform must.
    pub fn of_agent(self, agent: &str) -> Self {
        self.with_resource("muster.agent", agent)
    }

    /// Adds the resources of another export of the same signal.
    pub fn and(mut self, other: Export) -> Self {
        assert_eq!(self.signal(), other.signal());
        self.groups.extend(other.groups);
        self
    }

    pub fn signal(&self) -> Signal {
        if self.holds_logs {
            Signal::Logs
        } else {
            Signal::Traces
        }
    }

    pub fn to_protobuf(&self) -> Vec<u8> {
        let groups = self.groups.iter();
        if self.holds_logs {
            let resource_logs = groups.map(Group::to_logs).collect();
            ExportLogsServiceRequest { resource_logs }.encode_to_vec()
        } else {
            let resource_spans = groups.map(Group::to_spans).collect();
            ExportTraceServiceRequest { resource_spans }.encode_to_vec()
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        let groups = self.groups.iter();
        let request = if self.holds_logs {
            json!({"resourceLogs": Value::from_iter(groups.map(Group::to_logs_json))})
        } else {
            json!({"resourceSpans": Value::from_iter(groups.map(Group::to_spans_json))})
        };
        request.to_string().into_bytes()
    }
}

impl Group {
    fn resource(&self) -> Resource {
        Resource {
            attributes: key_values(&self.attributes),
            ..Resource::default()
        }
    }

    fn to_logs(&self) -> ResourceLogs {
        let scope = ScopeLogs {
            log_records: self.records.iter().map(Record::to_log).collect(),
            ..ScopeLogs::default()
        };
        ResourceLogs {
            resource: Some(self.resource()),
            scope_logs: vec![scope],
            ..ResourceLogs::default()
        }
    }

    fn to_spans(&self) -> ResourceSpans {
        let scope = ScopeSpans {
            spans: self.records.iter().map(Record::to_span).collect(),
            ..ScopeSpans::default()
        };
        ResourceSpans {
            resource: Some(self.resource()),
            scope_spans: vec![scope],
            ..ResourceSpans::default()
        }
    }

    fn to_logs_json(&self) -> Value {
        let records: Value = self.records.iter().map(Record::to_log_json).collect();
        json!({
            "resource": {"attributes": key_values_json(&self.attributes)},
            "scopeLogs": [{"logRecords": records}],
        })
    }

    fn to_spans_json(&self) -> Value {
        let spans: Value = self.records.iter().map(Record::to_span_json).collect();
        json!({
            "resource": {"attributes": key_values_json(&self.attributes)},
            "scopeSpans": [{"spans": spans}],
        })
    }
}
