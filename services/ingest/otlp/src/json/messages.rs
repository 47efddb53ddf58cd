//! The fields that are read of each message. The others are skipped, like unknown ones.

use opentelemetry_proto::tonic::{
    collector::{logs::v1::ExportLogsServiceRequest, trace::v1::ExportTraceServiceRequest},
    common::v1::{
        AnyValue, ArrayValue, InstrumentationScope, KeyValue, KeyValueList, any_value::Value,
    },
    logs::v1::{LogRecord, ResourceLogs, ScopeLogs},
    resource::v1::Resource,
    trace::v1::{
        ResourceSpans, ScopeSpans, Span, Status,
        span::{Event, SpanKind},
        status::StatusCode,
    },
};
use serde::de::MapAccess;

use super::{
    parser::{Done, Field, Message},
    scalars::{Number, Text},
};
use crate::attributes::Key;

impl Message for ExportLogsServiceRequest {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "resourceLogs" => field.list(&mut self.resource_logs),
            _ => field.skip(),
        }
    }
}

impl Message for ResourceLogs {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "resource" => field.message(&mut self.resource),
            "scopeLogs" => field.list(&mut self.scope_logs),
            _ => field.skip(),
        }
    }
}

impl Message for ScopeLogs {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "scope" => field.message(&mut self.scope),
            "logRecords" => field.list(&mut self.log_records),
            _ => field.skip(),
        }
    }
}

impl Message for LogRecord {
    const IS_RECORD: bool = true;

    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "timeUnixNano" => field.time(&mut self.time_unix_nano),
            "observedTimeUnixNano" => field.time(&mut self.observed_time_unix_nano),
            "eventName" => field.text(&mut self.event_name),
            "body" => field.message(&mut self.body),
            "attributes" => field.list(&mut self.attributes),
            "traceId" => field.id(&mut self.trace_id),
            "spanId" => field.id(&mut self.span_id),
            _ => field.skip(),
        }
    }
}

impl Message for ExportTraceServiceRequest {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "resourceSpans" => field.list(&mut self.resource_spans),
            _ => field.skip(),
        }
    }
}

impl Message for ResourceSpans {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "resource" => field.message(&mut self.resource),
            "scopeSpans" => field.list(&mut self.scope_spans),
            _ => field.skip(),
        }
    }
}

impl Message for ScopeSpans {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "scope" => field.message(&mut self.scope),
            "spans" => field.list(&mut self.spans),
            _ => field.skip(),
        }
    }
}

impl Message for Span {
    const IS_RECORD: bool = true;

    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "traceId" => field.id(&mut self.trace_id),
            "spanId" => field.id(&mut self.span_id),
            "parentSpanId" => field.id(&mut self.parent_span_id),
            "name" => field.text(&mut self.name),
            "kind" => field.variant(&mut self.kind, SpanKind::from_str_name),
            "startTimeUnixNano" => field.time(&mut self.start_time_unix_nano),
            "endTimeUnixNano" => field.time(&mut self.end_time_unix_nano),
            "attributes" => field.list(&mut self.attributes),
            "events" => field.list(&mut self.events),
            "status" => field.message(&mut self.status),
            _ => field.skip(),
        }
    }
}

impl Message for Event {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "timeUnixNano" => field.time(&mut self.time_unix_nano),
            "name" => field.text(&mut self.name),
            "attributes" => field.list(&mut self.attributes),
            _ => field.skip(),
        }
    }
}

impl Message for Status {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "code" => field.variant(&mut self.code, StatusCode::from_str_name),
            _ => field.skip(),
        }
    }
}

impl Message for Resource {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "attributes" => field.list(&mut self.attributes),
            _ => field.skip(),
        }
    }
}

impl Message for InstrumentationScope {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "name" => field.text(&mut self.name),
            _ => field.skip(),
        }
    }
}

impl Message for KeyValue {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "key" => field.text(&mut self.key),
            "value" => field.message(&mut self.value),
            _ => field.skip(),
        }
    }

    fn is_wanted(&self) -> bool {
        Key::parse(&self.key).is_some()
    }
}

/// A nested value is checked and dropped.
impl Message for AnyValue {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        let value = match name {
            "stringValue" => field
                .scalar()?
                .map(Text::into_string)
                .map(Value::StringValue),
            "boolValue" => field.scalar()?.map(Value::BoolValue),
            "intValue" => field
                .scalar()?
                .map(Number::saturated)
                .transpose()?
                .map(Value::IntValue),
            "doubleValue" => field
                .scalar()?
                .map(Number::double)
                .transpose()?
                .map(Value::DoubleValue),
            "arrayValue" => return field.message::<ArrayValue>(&mut None),
            "kvlistValue" => return field.message::<KeyValueList>(&mut None),
            _ => return field.skip(),
        };
        if value.is_some() {
            self.value = value;
        }
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        false
    }
}

impl Message for ArrayValue {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "values" => field.list(&mut self.values),
            _ => field.skip(),
        }
    }
}

impl Message for KeyValueList {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "values" => field.list(&mut self.values),
            _ => field.skip(),
        }
    }
}

/// An export of metrics, or any of its messages down to a metric. Nothing of it is kept.
#[derive(Default)]
pub struct Metrics;

impl Message for Metrics {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A> {
        match name {
            "resourceMetrics" | "scopeMetrics" | "metrics" => {
                field.list::<Metrics>(&mut Vec::new())
            }
            "resource" => field.message::<Resource>(&mut None),
            _ => field.skip(),
        }
    }
}
