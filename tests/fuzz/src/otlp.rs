//! Exports of telemetry. An input is a body, which is tried as logs and as traces, in JSON and in
//! protobuf.

use chrono::{DateTime, Utc};
use muster_otlp::{Arrival, Export, Fact, json, read_logs, read_traces};
use prost::Message;

const ARRIVAL: Arrival = Arrival {
    now: DateTime::<Utc>::MAX_UTC,
    accepted: DateTime::<Utc>::MIN_UTC..=DateTime::<Utc>::MAX_UTC,
};

pub fn check(body: &[u8]) {
    let _ = json::check_metrics(body);
    for logs in [json::logs(body).ok(), Message::decode(body).ok()]
        .iter()
        .flatten()
    {
        check_facts(read_logs(logs, &ARRIVAL));
    }
    for traces in [json::traces(body).ok(), Message::decode(body).ok()]
        .iter()
        .flatten()
    {
        check_facts(read_traces(traces, &ARRIVAL));
    }
}

/// A fact that is stored and then comes again counts as it did before.
fn check_facts(export: Export) {
    let readings = export.by_agent.into_values();
    for fact in readings.flat_map(|reading| reading.facts.into_values()) {
        let mut stored = Fact::from_bytes(&fact.to_bytes()).unwrap();
        stored.merge(fact.clone());
        assert_eq!(stored, fact);
        assert_eq!(stored.counts(), fact.counts());
    }
}
