//! Makes a span of each SQL statement that runs within a trace.

use std::{
    fmt::Debug,
    slice,
    time::{Duration, SystemTime},
};

use opentelemetry::{
    Context, KeyValue,
    trace::{Span, SpanKind, TraceContextExt, Tracer},
};
use opentelemetry_sdk::trace::SdkTracer;
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{Layer, layer};

use super::context::is_sampled;

/// The traces of the requests that share a batch. The batch's statements show in each of them.
pub struct BatchTraces(Vec<Context>);

impl BatchTraces {
    /// The context to run the batch in. A call that the batch makes joins the first of the traces.
    pub fn context<'a>(traces: impl Iterator<Item = &'a Context>) -> Context {
        let active: Vec<_> = traces
            .filter(|trace| trace.has_active_span())
            .cloned()
            .collect();
        let first = active.first().cloned().unwrap_or_default();
        first.with_value(BatchTraces(active))
    }
}

/// Turns the event that sqlx logs after a statement into a span. Values are bound as parameters, so
/// the statement's text holds none of them.
pub struct StatementSpans(pub SdkTracer);

impl<S: Subscriber> Layer<S> for StatementSpans {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let current = Context::current();
        let parents = match current.get() {
            Some(BatchTraces(traces)) => traces.as_slice(),
            None => slice::from_ref(&current),
        };
        for parent in parents {
            if is_sampled(parent) {
                let mut statement = Statement::default();
                event.record(&mut statement);
                self.record(statement, parent);
            }
        }
    }
}

impl StatementSpans {
    fn record(&self, statement: Statement, parent: &Context) {
        let first_word = statement.text.split([' ', ';']).next().unwrap_or_default();
        let tracer = &self.0;
        let mut span = tracer
            .span_builder(first_word.to_owned())
            .with_kind(SpanKind::Client)
            .with_start_time(SystemTime::now() - statement.took)
            .with_attributes([
                KeyValue::new("db.system.name", "postgresql"),
                KeyValue::new("db.query.text", statement.text),
            ])
            .start_with_context(tracer, parent);
        span.end();
    }
}

#[derive(Default)]
struct Statement {
    /// The SQL, on one line.
    text: String,
    took: Duration,
}

impl Visit for Statement {
    fn record_str(&mut self, field: &Field, value: &str) {
        // sqlx leaves `db.statement` empty when the whole statement fits in `summary`.
        if matches!(field.name(), "summary" | "db.statement") && !value.is_empty() {
            let words: Vec<_> = value.split_whitespace().collect();
            self.text = words.join(" ");
        }
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        if field.name() == "elapsed_secs" {
            self.took = Duration::try_from_secs_f64(value).unwrap_or_default();
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
