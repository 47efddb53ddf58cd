//! Builds log records and spans, and sends them to a store.

use chrono::{DateTime, TimeDelta, Utc};
use muster_otlp::{Arrival, Export, read_logs, read_traces};
use opentelemetry_proto::tonic::{
    collector::{logs::v1::ExportLogsServiceRequest, trace::v1::ExportTraceServiceRequest},
    common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value::Value},
    logs::v1::{LogRecord, ResourceLogs, ScopeLogs},
    resource::v1::Resource,
    trace::v1::{ResourceSpans, ScopeSpans, Span, Status, span::Event, status::StatusCode},
};

use crate::totals::{Store, Totals};

pub fn now() -> DateTime<Utc> {
    "2026-03-10T12:00:00Z".parse().unwrap()
}

pub fn arrival(now: DateTime<Utc>) -> Arrival {
    let accepted = now - TimeDelta::days(30)..=now + TimeDelta::days(1);
    Arrival { now, accepted }
}

/// A log record or a span. A log record uses only the span's time and attributes.
#[derive(Clone, Debug)]
pub struct Record {
    is_log: bool,
    scope: String,
    resource: Vec<KeyValue>,
    pub span: Span,
}

pub fn log(event: &str) -> Record {
    let mut record = span("", 0).with("event.name", event);
    record.is_log = true;
    record
}

pub fn span(name: &str, id: u8) -> Record {
    let span = Span {
        name: name.to_owned(),
        trace_id: vec![1; 16],
        span_id: vec![id; 8],
        ..Span::default()
    };
    let record = Record {
        is_log: false,
        scope: String::new(),
        resource: Vec::new(),
        span,
    };
    record.after(0)
}

fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue {
        key: key.to_owned(),
        value: Some(AnyValue { value: Some(value) }),
        ..KeyValue::default()
    }
}

fn text(key: &str, value: &str) -> KeyValue {
    attribute(key, Value::StringValue(value.to_owned()))
}

impl Record {
    pub fn set(mut self, key: &str, value: Value) -> Record {
        self = self.without(key);
        self.span.attributes.push(attribute(key, value));
        self
    }

    pub fn with(self, key: &str, value: &str) -> Record {
        self.set(key, Value::StringValue(value.to_owned()))
    }

    pub fn int(self, key: &str, value: i64) -> Record {
        self.set(key, Value::IntValue(value))
    }

    pub fn double(self, key: &str, value: f64) -> Record {
        self.set(key, Value::DoubleValue(value))
    }

    pub fn flag(self, key: &str, value: bool) -> Record {
        self.set(key, Value::BoolValue(value))
    }

    pub fn without(mut self, key: &str) -> Record {
        self.span.attributes.retain(|it| it.key != key);
        self
    }

    pub fn scope(mut self, scope: &str) -> Record {
        self.scope = scope.to_owned();
        self
    }

    pub fn agent(mut self, agent: &str) -> Record {
        self.resource.push(text("muster.agent", agent));
        self
    }

    pub fn inside(mut self, parent: u8) -> Record {
        self.span.parent_span_id = vec![parent; 8];
        self
    }

    pub fn trace(mut self, trace: u8) -> Record {
        self.span.trace_id = vec![trace; 16];
        self
    }

    pub fn failed(mut self) -> Record {
        self.span.status = Some(Status {
            code: StatusCode::Error.into(),
            message: "CANARY_ERROR".to_owned(),
        });
        self
    }

    pub fn event(mut self, name: &str, attributes: &[(&str, &str)]) -> Record {
        let attributes = attributes.iter().map(|(key, value)| text(key, value));
        self.span.events.push(Event {
            name: name.to_owned(),
            attributes: attributes.collect(),
            ..Event::default()
        });
        self
    }

    pub fn at(mut self, time: DateTime<Utc>) -> Record {
        let nanos = time.timestamp_nanos_opt().unwrap();
        self.span.start_time_unix_nano = nanos.try_into().unwrap();
        self
    }

    /// Dates the record some milliseconds after the start of the tests' sessions.
    pub fn after(self, millis: i64) -> Record {
        self.at(now() - TimeDelta::hours(1) + TimeDelta::milliseconds(millis))
    }

    pub fn undated(self) -> Record {
        self.at(DateTime::UNIX_EPOCH)
    }

    fn resource_and_scope(&self) -> (Option<Resource>, Option<InstrumentationScope>) {
        let resource = Resource {
            attributes: self.resource.clone(),
            ..Resource::default()
        };
        let scope = InstrumentationScope {
            name: self.scope.clone(),
            ..InstrumentationScope::default()
        };
        (Some(resource), Some(scope))
    }

    fn to_logs(&self) -> ResourceLogs {
        let (resource, scope) = self.resource_and_scope();
        let record = LogRecord {
            observed_time_unix_nano: self.span.start_time_unix_nano,
            attributes: self.span.attributes.clone(),
            ..LogRecord::default()
        };
        let logs = ScopeLogs {
            scope,
            log_records: vec![record],
            ..ScopeLogs::default()
        };
        ResourceLogs {
            resource,
            scope_logs: vec![logs],
            ..ResourceLogs::default()
        }
    }

    fn to_spans(&self) -> ResourceSpans {
        let (resource, scope) = self.resource_and_scope();
        let spans = ScopeSpans {
            scope,
            spans: vec![self.span.clone()],
            ..ScopeSpans::default()
        };
        ResourceSpans {
            resource,
            scope_spans: vec![spans],
            ..ResourceSpans::default()
        }
    }
}

/// Reads the records as one export of logs and one of traces.
pub fn read(records: &[Record], arrival: &Arrival) -> [Export; 2] {
    let (logs, spans): (Vec<&Record>, Vec<&Record>) = records.iter().partition(|it| it.is_log);
    let resource_logs = logs.into_iter().map(Record::to_logs).collect();
    let resource_spans = spans.into_iter().map(Record::to_spans).collect();
    [
        read_logs(&ExportLogsServiceRequest { resource_logs }, arrival),
        read_traces(&ExportTraceServiceRequest { resource_spans }, arrival),
    ]
}

pub fn store_batches<'a>(batches: impl IntoIterator<Item = &'a [Record]>) -> Store {
    let mut store = Store::default();
    for batch in batches {
        for export in read(batch, &arrival(now())) {
            store.add(export);
        }
    }
    store
}

/// Stores the records, and checks that neither batching, order nor repeats make a difference, and
/// that no private text is kept.
#[track_caller]
pub fn store(records: &[Record]) -> Store {
    let at_once = store_batches([records]);
    let singly = records.chunks(1);
    assert_eq!(store_batches(singly.clone().rev().chain(singly)), at_once);
    assert!(!at_once.holds("CANARY"));
    at_once
}

/// Checks all the totals but the number of sessions.
#[track_caller]
pub fn assert_totals(records: &[Record], expected: &[(&str, i64)]) {
    let mut totals = store(records).totals();
    totals.remove("sessions");
    let expected = expected
        .iter()
        .map(|(what, amount)| ((*what).to_owned(), *amount));
    assert_eq!(totals, expected.collect::<Totals>());
}

/// One of the totals.
#[track_caller]
pub fn total(records: &[Record], what: &str) -> i64 {
    store(records).totals().get(what).copied().unwrap_or(0)
}
