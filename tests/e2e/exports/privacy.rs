//! What an export leaves behind in Muster's own logs, metrics and traces.

use std::time::Duration;

use muster_test_support::{
    deployment::Muster,
    otlp::{Export, Record, Signal, Wire},
    time::wait_until,
};
use serde_json::json;
use tokio::time::sleep;
use tonic::Code;

const PRIVATE: &str = "CANARY_";

fn exports_with_private_text() -> [Export; 3] {
    let private = json!({"prompt": "CANARY_prompt", "CANARY_key": 1});
    let span = Record::tool_span("CANARY_tool").with(private.clone());
    let log = Record::claude_api_request("CANARY_model", 1, 1).with(private);

    [
        Export::spans([span.clone()]).with_resource("host.name", "CANARY_host"),
        Export::spans([span]).of_agent("CANARY_agent"),
        Export::logs([log]),
    ]
}

#[tokio::test]
async fn nothing_of_a_body_is_logged_or_measured_or_quoted_at_any_level() {
    let muster = Muster::up_with(&[
        ("MUSTER_LOG", "trace"),
        ("MUSTER_LOG_FORMAT", "json"),
        ("MUSTER_OPS", "127.0.0.1:0"),
    ])
    .await;
    let agent = muster.agent().await;
    let mut seen = String::new();

    for wire in Wire::ALL {
        let exporter = muster.exporter(&agent, wire);
        for export in exports_with_private_text() {
            let answer = exporter.send(&export).await;
            seen += &answer.assert_status(200, Code::Ok).message;

            let mut cut_short = wire.encode(&export);
            cut_short.pop();
            let answer = exporter.send_encoded(export.signal(), cut_short).await;
            seen += &answer.assert_status(400, Code::InvalidArgument).message;
        }

        let wrong_type = r#"{"resourceLogs":"CANARY_text"}"#;
        let answer = exporter.send_encoded(Signal::Logs, wrong_type).await;
        seen += &answer.assert_status(400, Code::InvalidArgument).message;
    }

    // Lines are written in order, so this one shows that all the others are there.
    agent.get("/agents/me").await;
    seen += &muster.wait_for_log("up", "GetAgent").await;
    seen += &muster.metrics("up").await;

    assert!(seen.contains("ExportTraces"));
    assert!(!seen.contains(PRIVATE), "{seen}");
}

#[tokio::test]
async fn a_muster_that_sends_its_spans_to_itself_comes_to_rest() {
    /// Many times the delay that the exporter is given below.
    const QUIET: Duration = Duration::from_millis(500);

    let mut muster = Muster::split().await;
    let headers = format!("authorization=Bearer {}", muster.agent().await.key);
    let settings = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", muster.url()),
        ("OTEL_EXPORTER_OTLP_HEADERS", headers),
        ("OTEL_TRACES_SAMPLER", "always_on".into()),
        ("OTEL_BSP_SCHEDULE_DELAY", "20".into()),
    ];
    for (name, value) in settings {
        muster.env.push((name.into(), value));
    }
    for name in ["ingest", "gateway"] {
        muster.kill(name);
        muster.start(name).await;
    }

    let exports_taken = || {
        muster
            .process("ingest")
            .output()
            .matches("ExportTraces")
            .count()
    };
    muster.agent().await;
    wait_until("Muster has taken its own spans", async || {
        let metrics = muster.metrics("ingest").await;
        metrics.contains(r#"muster_export_records_received_total{signal="traces"}"#)
    })
    .await;

    wait_until("no more exports come", async || {
        let before = exports_taken();
        sleep(QUIET).await;
        exports_taken() == before
    })
    .await;
}
