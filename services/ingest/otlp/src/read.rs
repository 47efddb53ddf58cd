//! Walks an export, dates each record, and hands it to the module that knows its sender.

use chrono::{DateTime, NaiveDate};
use opentelemetry_proto::tonic::{
    collector::{logs::v1::ExportLogsServiceRequest, trace::v1::ExportTraceServiceRequest},
    common::v1::{InstrumentationScope, any_value::Value},
    logs::v1::LogRecord,
    resource::v1::Resource,
};

use crate::{
    Arrival, Export, Reading,
    attributes::{Attributes, Key},
    clients::{claude, codex, copilot, gemini},
    conventions,
    record::{Facts, Record, Span},
};

pub fn read_logs(request: &ExportLogsServiceRequest, arrival: &Arrival) -> Export {
    let mut export = Export::default();
    for group in &request.resource_logs {
        let (service, reading) = sender(&mut export, group.resource.as_ref());
        for logs in &group.scope_logs {
            for log in &logs.log_records {
                let attributes = Attributes::new(&log.attributes);
                let time = time_of(log, &attributes);
                let Some(day) = admit(time, arrival, reading) else {
                    continue;
                };
                let record = Record {
                    service,
                    scope: scope_name(logs.scope.as_ref()),
                    attributes,
                    time,
                    day,
                };
                read_log(&record, log, &mut Facts(&mut reading.facts));
            }
        }
    }
    export.by_agent.retain(|_, reading| reading.records > 0);
    export
}

pub fn read_traces(request: &ExportTraceServiceRequest, arrival: &Arrival) -> Export {
    let mut export = Export::default();
    for group in &request.resource_spans {
        let (service, reading) = sender(&mut export, group.resource.as_ref());
        for spans in &group.scope_spans {
            for span in &spans.spans {
                let time = match span.start_time_unix_nano {
                    0 => span.end_time_unix_nano,
                    start => start,
                };
                let Some(day) = admit(time, arrival, reading) else {
                    continue;
                };
                let record = Record {
                    service,
                    scope: scope_name(spans.scope.as_ref()),
                    attributes: Attributes::new(&span.attributes),
                    time,
                    day,
                };
                read_span(&Span::new(record, span), &mut Facts(&mut reading.facts));
            }
        }
    }
    export.by_agent.retain(|_, reading| reading.records > 0);
    export
}

fn read_log(record: &Record, log: &LogRecord, facts: &mut Facts) {
    let event = record.attributes.text(Key::EventName);
    let event = event.unwrap_or(&log.event_name);
    if let Some(event) = event.strip_prefix("codex.") {
        codex::read_log(event, record, facts);
    } else if let Some(event) = event.strip_prefix("gemini_cli.") {
        gemini::read_log(event, record, facts);
    } else if let Some(event) = claude::event_name(event, body_text(log), record) {
        claude::read_log(event, record, facts);
    }
}

/// The spans of Codex and Gemini CLI repeat their logs. They follow no convention, so none is read.
fn read_span(span: &Span, facts: &mut Facts) {
    if let Some(kind) = span.name.strip_prefix(claude::PREFIX) {
        claude::read_span(kind, span, facts);
    } else if copilot::sent(&span.record) {
        copilot::read_span(span, facts);
    } else {
        conventions::read_span(span, facts);
    }
}

/// The service that a resource names, and the reading of the agent that it names.
fn sender<'a, 'e>(
    export: &'e mut Export,
    resource: Option<&'a Resource>,
) -> (&'a str, &'e mut Reading) {
    let attributes = Attributes::new(resource.map_or(&[], |resource| &resource.attributes));
    let service = attributes.text(Key::ServiceName).unwrap_or_default();
    let agent = attributes.id(Key::Agent);
    (service, export.by_agent.entry(agent).or_default())
}

fn scope_name(scope: Option<&InstrumentationScope>) -> &str {
    scope.map_or("", |scope| &scope.name)
}

fn body_text(log: &LogRecord) -> &str {
    match log.body.as_ref().and_then(|body| body.value.as_ref()) {
        Some(Value::StringValue(text)) => text,
        _ => "",
    }
}

/// A log record's time in nanoseconds since 1970, or 0 if it has none.
fn time_of(log: &LogRecord, attributes: &Attributes) -> u64 {
    let stated = || {
        let time = DateTime::parse_from_rfc3339(attributes.text(Key::EventTimestamp)?).ok()?;
        u64::try_from(time.timestamp_nanos_opt()?).ok()
    };
    [log.time_unix_nano, log.observed_time_unix_nano]
        .into_iter()
        .find(|time| *time != 0)
        .or_else(stated)
        .unwrap_or(0)
}

/// Counts a record, and gives its day unless it is rejected.
fn admit(nanos: u64, arrival: &Arrival, reading: &mut Reading) -> Option<NaiveDate> {
    reading.records += 1;
    if nanos == 0 {
        return Some(arrival.now.date_naive());
    }
    let time = DateTime::from_timestamp_nanos(i64::try_from(nanos).unwrap_or(i64::MAX));
    if time > *arrival.accepted.end() {
        reading.too_new += 1;
        return None;
    }
    if time < *arrival.accepted.start() {
        reading.too_old += 1;
        return None;
    }
    Some(time.min(arrival.now).date_naive())
}
