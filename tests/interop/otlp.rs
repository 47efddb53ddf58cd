//! Traces, as `python/otlp_collector.py` receives them with OpenTelemetry's own definitions.

use muster_test_support::{
    deployment::{ADMIN_KEY, Muster, PROCESSES, SERVICE_KEY},
    fixtures::example_check_in,
    json::text,
    mood::{OVERRIDE_MOOD, REPORT_MOOD, override_body},
    process::Process,
    tools::tool,
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

/// The trace that a caller says its mood belongs to.
const CALLERS_TRACE: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

#[tokio::test]
async fn a_check_in_is_one_trace_down_to_postgres_and_a_mood_is_none() {
    for protocol in ["grpc", "http/protobuf"] {
        let collector =
            Process::spawn(tool("python").arg("tests/interop/python/otlp_collector.py"));
        let endpoint = format!("http://{}", collector.address_after(protocol).await);
        let muster = Muster::split_with(&[
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
        ])
        .await;

        let agent = muster.agent().await;
        agent.check_in(example_check_in()).await;

        let traced = agent.with_header("traceparent", CALLERS_TRACE);
        let recorded = traced.ok(REPORT_MOOD, json!({"mood": 5})).await;
        traced.ok(OVERRIDE_MOOD, override_body(&recorded, 1)).await;

        // A process sends its last spans as it ends.
        for name in PROCESSES.into_iter().rev() {
            muster.process(name).signal(Signal::SIGTERM);
            assert!(muster.process(name).wait().await.success());
        }

        let collected = collector.output();
        assert_check_in_is_one_trace(&collected, &muster.process("ingest").output());

        for secret in [
            &agent.key,
            ADMIN_KEY,
            SERVICE_KEY,
            text(&recorded["reconsider"]["token"]),
            "4bf92f35",
            "mood",
            "Mood",
            "pricing page",
        ] {
            assert!(!collected.contains(secret), "a span holds {secret}");
        }
    }
}

fn assert_check_in_is_one_trace(collected: &str, ingest_log: &str) {
    let spans: Vec<Value> = collected
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let span_named = |suffix: &str| {
        spans
            .iter()
            .find(|span| text(&span["name"]).ends_with(suffix))
            .expect(collected)
    };

    let gateway = span_named("/checkins");
    let trace_id = &gateway["traceId"];
    assert_eq!(gateway["service"], "muster-gateway");
    assert_eq!(gateway["parent"], "");

    let ingest = span_named("/SubmitCheckIn");
    assert_eq!(ingest["service"], "muster-ingest");
    assert_eq!(ingest["parent"], gateway["spanId"]);
    assert_eq!(&ingest["traceId"], trace_id);
    assert!(ingest_log.contains(text(trace_id)));

    let rules = span_named("/Advance");
    assert_eq!(rules["service"], "muster-rules");
    assert_eq!(rules["parent"], ingest["spanId"]);
    assert_eq!(&rules["traceId"], trace_id);

    let statements: Vec<String> = spans
        .iter()
        .filter(|span| &span["traceId"] == trace_id && span["parent"] == ingest["spanId"])
        .filter(|span| span["kind"] == "SPAN_KIND_CLIENT")
        .map(|span| span["attributes"].to_string())
        .collect();
    let names_postgres = |attributes: &String| attributes.contains("postgresql");
    let stores_event = |attributes: &String| attributes.contains("INSERT INTO ingest.events");
    assert!(statements.iter().all(names_postgres), "{statements:?}");
    assert!(statements.iter().any(stores_event), "{statements:?}");
}
