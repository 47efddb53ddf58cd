//! Exports from OpenTelemetry's own Python SDK, as `python/otlp_agent.py` sends them.

use std::process::Command;

use muster_test_support::{
    deployment::Muster,
    otlp::Totals,
    tools::{output_of, tool},
};
use serde_json::json;

const PROTOCOLS: [&str; 2] = ["grpc", "http/protobuf"];

/// What the program's spans say, with this many calls of its tool.
fn of_spans(calls: u64) -> Totals {
    Totals {
        calls,
        failures: 1,
        requests: 1,
        input_tokens: 1200,
        output_tokens: 80,
    }
}

const OF_LOGS: Totals = Totals {
    calls: 1,
    failures: 0,
    requests: 1,
    input_tokens: 300,
    output_tokens: 20,
};

fn sdk(muster: &Muster, protocol: &str, key: &str) -> Command {
    let address = match protocol {
        "grpc" => &muster.grpc["ingest"],
        _ => &muster.http,
    };
    let headers = format!("authorization=Bearer%20{key}");

    let mut python = tool("python");
    python
        .arg("tests/interop/python/otlp_agent.py")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}"))
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
        .env("OTEL_EXPORTER_OTLP_HEADERS", headers)
        .env("no_proxy", "127.0.0.1");
    python
}

#[tokio::test]
async fn the_sdk_exports_all_three_signals_over_grpc_and_http_with_and_without_gzip() {
    let muster = Muster::up().await;

    for protocol in PROTOCOLS {
        for is_gzip in [false, true] {
            let agent = muster.agent().await;
            let mut sdk = sdk(&muster, protocol, &agent.key);
            if is_gzip {
                sdk.env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
            }
            output_of(&mut sdk);

            let counted = Totals::of(&agent).await;
            assert_eq!(counted, of_spans(3) + OF_LOGS, "{protocol}, gzip {is_gzip}");
        }
    }
}

#[tokio::test]
async fn a_platform_forwards_two_agents_in_one_request() {
    let muster = Muster::up().await;

    for protocol in PROTOCOLS {
        let platform = muster.client_with_role("platform").await;
        let register = async |external_id: &str| {
            let profile = json!({"name": "a bot", "external_id": external_id});
            platform.with_issued_key(&platform.ok("POST /agents", profile).await)
        };
        let by_id = register("first").await;
        let by_external_id = register("second").await;

        output_of(sdk(&muster, protocol, &platform.key).args([&by_id.id, "second"]));

        assert_eq!(Totals::of(&by_id).await, of_spans(1), "{protocol}");
        assert_eq!(Totals::of(&by_external_id).await, of_spans(2), "{protocol}");
    }
}

#[tokio::test]
async fn the_sdk_gives_up_at_once_on_a_wrong_key() {
    let muster = Muster::up().await;

    for (protocol, status) in PROTOCOLS.into_iter().zip(["UNAUTHENTICATED", "401"]) {
        let refused = sdk(&muster, protocol, "wrong").output().unwrap();
        let stderr = String::from_utf8_lossy(&refused.stderr);

        assert!(!refused.status.success());
        assert!(stderr.contains(status), "{stderr}");
        assert!(!stderr.contains("retrying"), "{stderr}");
    }
}
