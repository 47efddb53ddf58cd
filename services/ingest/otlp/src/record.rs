//! A log record or span as the readers see it, and where they put what they find.

use std::collections::{BTreeMap, btree_map::Entry};

use chrono::NaiveDate;
use opentelemetry_proto::tonic::trace::v1::{self as trace, span::SpanKind, status::StatusCode};

use crate::{
    Fact, FactId, Outcome,
    attributes::{Attributes, Key},
    fact::{Id, State},
};

/// What log records and spans have in common.
pub struct Record<'a> {
    /// The resource's `service.name`, which a user can change.
    pub service: &'a str,
    /// The name of the library that made the record.
    pub scope: &'a str,
    pub attributes: Attributes<'a>,
    /// The record's own time in nanoseconds since 1970, or 0. Unlike `day`, it may go into an id.
    pub time: u64,
    /// The day on which the record counts.
    pub day: NaiveDate,
}

impl Record<'_> {
    /// Starts the id of a thing that no other record describes, and that has no id of its own.
    pub fn own_id(&self, kind: &str, session: &str) -> Id {
        let timestamp = self.attributes.text(Key::EventTimestamp);
        Id::new(kind)
            .part(session)
            .number(self.time)
            .part(timestamp.unwrap_or_default())
            .measure(self.attributes.number(Key::EventSequence))
            .measure(self.attributes.number(Key::DurationMs))
    }

    /// The outcome by the attribute `success`.
    pub fn stated_outcome(&self) -> Outcome {
        match self.attributes.flag(Key::Success) {
            Some(true) => Outcome::Success,
            Some(false) => Outcome::Failure,
            None => Outcome::Unknown,
        }
    }
}

pub struct Span<'a> {
    pub record: Record<'a>,
    pub name: &'a str,
    pub trace_id: &'a [u8],
    pub span_id: &'a [u8],
    pub parent_id: Option<&'a [u8]>,
    pub is_server: bool,
    pub events: &'a [trace::span::Event],
    has_error_status: bool,
}

impl<'a> Span<'a> {
    pub fn new(record: Record<'a>, span: &'a trace::Span) -> Self {
        let has_parent = span.parent_span_id.iter().any(|byte| *byte != 0);
        let status = span.status.as_ref().map(trace::Status::code);
        Span {
            record,
            name: &span.name,
            trace_id: &span.trace_id,
            span_id: &span.span_id,
            parent_id: has_parent.then_some(&span.parent_span_id),
            is_server: span.kind() == SpanKind::Server,
            events: &span.events,
            has_error_status: status == Some(StatusCode::Error),
        }
    }

    pub fn failed(&self) -> bool {
        self.has_error_status || self.record.attributes.text(Key::ErrorType).is_some()
    }

    /// The id of what this span describes.
    pub fn id(&self, kind: &str) -> Id {
        let id = Id::new(kind).part(self.trace_id).part(self.span_id);
        if self.span_id.is_empty() {
            return id.part(self.name).number(self.record.time);
        }
        id
    }

    /// The id of what this span's parent describes.
    pub fn id_of_parent(&self, kind: &str) -> Option<Id> {
        Some(Id::new(kind).part(self.trace_id).part(self.parent_id?))
    }
}

/// The facts of one agent in one export.
pub struct Facts<'a>(pub &'a mut BTreeMap<FactId, Fact>);

impl Facts<'_> {
    pub fn add(&mut self, id: Id, record: &Record, state: State) {
        let fact = Fact::new(record.day, state);
        match self.0.entry(id.finish()) {
            Entry::Occupied(mut known) => known.get_mut().merge(fact),
            Entry::Vacant(unknown) => {
                unknown.insert(fact);
            }
        }
    }

    /// Notes that the record belongs to a session, unless the session's id is empty.
    pub fn session(&mut self, record: &Record, session: &str) {
        if !session.is_empty() {
            self.add(Id::new("session").part(session), record, State::Session);
        }
    }
}
