//! Traces.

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
        let private = agent.with_header(
            "traceparent",
            "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
        );
        let recorded = private.ok(REPORT_MOOD, json!({"mood": 5})).await;
        private.ok(OVERRIDE_MOOD, override_body(&recorded, 1)).await;
        // A process sends its last spans as it ends.
        for name in PROCESSES.into_iter().rev() {
            muster.process(name).signal(Signal::SIGTERM);
            assert!(muster.process(name).wait().await.success());
        }

        let printed = collector.output();
        let spans: Vec<Value> = printed
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect();
        let named = |end: &str| {
            spans
                .iter()
                .find(|span| text(&span["name"]).ends_with(end))
                .expect(&printed)
        };
        let (gateway, ingest, rules) = (
            named("/checkins"),
            named("/SubmitCheckIn"),
            named("/Advance"),
        );
        let trace = Vec::from_iter(
            spans
                .iter()
                .filter(|span| span["traceId"] == gateway["traceId"]),
        );
        assert_eq!(
            [gateway, ingest, rules].map(|it| text(&it["service"])),
            ["muster-gateway", "muster-ingest", "muster-rules"]
        );
        assert_eq!(
            [gateway, ingest, rules].map(|it| &it["parent"]),
            [&json!(""), &gateway["spanId"], &ingest["spanId"]]
        );
        assert!(trace.contains(&ingest) && trace.contains(&rules));
        let statements = trace.iter().filter(|span| {
            span["parent"] == ingest["spanId"] && span["kind"] == "SPAN_KIND_CLIENT"
        });
        let statements = Vec::from_iter(statements.map(|span| span["attributes"].to_string()));
        assert!(
            statements.iter().all(|it| it.contains("postgresql")),
            "{statements:?}"
        );
        assert!(
            statements
                .iter()
                .any(|it| it.contains("INSERT INTO ingest.events")),
            "{statements:?}"
        );
        assert!(
            muster
                .process("ingest")
                .output()
                .contains(text(&gateway["traceId"]))
        );

        let token = text(&recorded["reconsider"]["token"]);
        for secret in [
            &agent.key,
            ADMIN_KEY,
            SERVICE_KEY,
            token,
            "4bf92f35",
            "mood",
            "Mood",
            "pricing page",
        ] {
            assert!(!printed.contains(secret), "a span holds {secret}");
        }
    }
}
