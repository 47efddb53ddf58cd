//! Counts what an encoded export holds, before it is decoded.
//!
//! Two bytes on the wire can become a struct of hundreds, so a limit on bytes does not bound what
//! decoding takes.

use muster_common::{Error, Result, error::PAYLOAD_TOO_LARGE, exports::Signal};
use muster_otlp::{MAX_PARTS, MAX_RECORDS};
use muster_proto::wire::{self, Raw};
use tonic::Code;

/// The deepest nesting that the decoder takes.
const MAX_DEPTH: usize = 100;

/// OTLP's messages, as far as they hold other messages or lists.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    LogsRequest,
    ResourceLogs,
    ScopeLogs,
    LogRecord,
    TraceRequest,
    ResourceSpans,
    ScopeSpans,
    Span,
    SpanEvent,
    SpanLink,
    MetricsRequest,
    ResourceMetrics,
    ScopeMetrics,
    Resource,
    EntityRef,
    Scope,
    KeyValue,
    KeyValueList,
    AnyValue,
    ArrayValue,
    /// A message that is not looked into, or a text in a list.
    Leaf,
}

impl Part {
    /// What the field with this number holds, unless that is a plain value or is unknown.
    fn field(self, number: u32) -> Option<Part> {
        Some(match (self, number) {
            (Part::LogsRequest, 1) => Part::ResourceLogs,
            (Part::ResourceLogs, 1) => Part::Resource,
            (Part::ResourceLogs, 2) => Part::ScopeLogs,
            (Part::ScopeLogs, 1) => Part::Scope,
            (Part::ScopeLogs, 2) => Part::LogRecord,
            (Part::LogRecord, 5) => Part::AnyValue,
            (Part::LogRecord, 6) => Part::KeyValue,

            (Part::TraceRequest, 1) => Part::ResourceSpans,
            (Part::ResourceSpans, 1) => Part::Resource,
            (Part::ResourceSpans, 2) => Part::ScopeSpans,
            (Part::ScopeSpans, 1) => Part::Scope,
            (Part::ScopeSpans, 2) => Part::Span,
            (Part::Span, 9) => Part::KeyValue,
            (Part::Span, 11) => Part::SpanEvent,
            (Part::Span, 13) => Part::SpanLink,
            (Part::Span, 15) => Part::Leaf,
            (Part::SpanEvent, 3) => Part::KeyValue,
            (Part::SpanLink, 4) => Part::KeyValue,

            // Metrics are never decoded, so only their outline is checked.
            (Part::MetricsRequest, 1) => Part::ResourceMetrics,
            (Part::ResourceMetrics, 1) => Part::Resource,
            (Part::ResourceMetrics, 2) => Part::ScopeMetrics,
            (Part::ScopeMetrics, 1) => Part::Scope,
            (Part::ScopeMetrics, 2) => Part::Leaf,

            (Part::Resource, 1) => Part::KeyValue,
            (Part::Resource, 3) => Part::EntityRef,
            (Part::EntityRef, 3 | 4) => Part::Leaf,
            (Part::Scope, 3) => Part::KeyValue,
            (Part::KeyValue, 2) => Part::AnyValue,
            (Part::KeyValueList, 1) => Part::KeyValue,
            (Part::AnyValue, 5) => Part::ArrayValue,
            (Part::AnyValue, 6) => Part::KeyValueList,
            (Part::ArrayValue, 1) => Part::AnyValue,
            _ => return None,
        })
    }
}

/// Refuses an export that is malformed, or that holds too many records or messages.
pub fn check(signal: Signal, message: &[u8]) -> Result<()> {
    let request = match signal {
        Signal::Logs => Part::LogsRequest,
        Signal::Traces => Part::TraceRequest,
        Signal::Metrics => Part::MetricsRequest,
    };
    Tally::default().add_fields(request, message, 0)
}

pub fn malformed() -> Error {
    Error::invalid(
        "",
        "is not valid protobuf for this signal: it is cut short, a text is not UTF-8, \
         a field has the wrong type, or it nests too deeply",
    )
}

#[derive(Default)]
struct Tally {
    records: usize,
    parts: usize,
}

impl Tally {
    fn add_fields(&mut self, parent: Part, encoded: &[u8], depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(malformed());
        }

        for field in wire::fields(encoded) {
            let (number, value) = field.map_err(|_| malformed())?;
            let Some(part) = parent.field(number) else {
                continue;
            };
            let Raw::Bytes(content) = value else {
                return Err(malformed());
            };

            self.add(part)?;
            if part != Part::Leaf {
                self.add_fields(part, content, depth + 1)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, part: Part) -> Result<()> {
        self.parts += 1;
        if matches!(part, Part::LogRecord | Part::Span) {
            self.records += 1;
        }

        if self.records > MAX_RECORDS {
            return Err(too_many(MAX_RECORDS, "records"));
        }
        if self.parts > MAX_PARTS {
            return Err(too_many(MAX_PARTS, "attributes, values and other parts"));
        }
        Ok(())
    }
}

fn too_many(limit: usize, what: &str) -> Error {
    let message = format!("the export has more than {limit} {what}; send smaller batches");
    Error::new(Code::ResourceExhausted, PAYLOAD_TOO_LARGE, message)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use prost_reflect::{DescriptorPool, Kind, MessageDescriptor};

    use super::*;

    /// Asserts that the table knows each message and list in `descriptor`, and nothing else.
    fn assert_matches(part: Part, descriptor: &MessageDescriptor, seen: &mut HashSet<String>) {
        if !seen.insert(descriptor.full_name().into()) {
            return;
        }

        for field in descriptor.fields() {
            let inner = part.field(field.number());
            match (field.kind(), inner) {
                (Kind::Message(message), Some(inner)) => assert_matches(inner, &message, seen),
                (Kind::Message(_), None) => panic!("{} is not counted", field.full_name()),
                _ => assert_eq!(inner.is_some(), field.is_list(), "{}", field.full_name()),
            }
        }
    }

    #[test]
    fn every_message_and_list_that_is_decoded_is_counted() {
        let pool = DescriptorPool::decode(opentelemetry_proto::DESCRIPTORS).unwrap();
        let requests = [
            (Part::LogsRequest, "logs.v1.ExportLogsServiceRequest"),
            (Part::TraceRequest, "trace.v1.ExportTraceServiceRequest"),
        ];

        for (part, name) in requests {
            let name = format!("opentelemetry.proto.collector.{name}");
            let request = pool.get_message_by_name(&name).unwrap();
            assert_matches(part, &request, &mut HashSet::new());
        }
    }

    /// Puts `content` in the fields with these numbers, the first of which is the outermost.
    fn nested(numbers: &[u32], content: Vec<u8>) -> Vec<u8> {
        numbers.iter().rfold(content, |inner, number| {
            let mut outer = Vec::new();
            prost::encoding::bytes::encode(*number, &inner, &mut outer);
            outer
        })
    }

    fn empty_fields(number: u32, count: usize) -> Vec<u8> {
        nested(&[number], Vec::new()).repeat(count)
    }

    #[test]
    fn records_are_taken_up_to_their_limit() {
        for signal in [Signal::Logs, Signal::Traces] {
            let check_records = |count| check(signal, &nested(&[1, 2], empty_fields(2, count)));

            assert!(check_records(MAX_RECORDS).is_ok());
            let refusal = check_records(MAX_RECORDS + 1).unwrap_err();
            assert_eq!(refusal.reason, PAYLOAD_TOO_LARGE);
        }
    }

    #[test]
    fn parts_are_taken_up_to_their_limit() {
        let around_attributes = [1, 2, 2];
        let check_parts = |count: usize| {
            let attributes = empty_fields(6, count - around_attributes.len());
            check(Signal::Logs, &nested(&around_attributes, attributes))
        };

        assert!(check_parts(MAX_PARTS).is_ok());
        let refusal = check_parts(MAX_PARTS + 1).unwrap_err();
        assert_eq!(refusal.reason, PAYLOAD_TOO_LARGE);
    }

    #[test]
    fn endless_nesting_is_malformed() {
        let arrays = nested(&[5, 1].repeat(2000), Vec::new());
        let request = nested(&[1, 2, 2, 5], arrays);

        let refusal = check(Signal::Logs, &request).unwrap_err();
        assert_eq!(refusal.code, Code::InvalidArgument);
    }
}
