//! Metrics, and the settings for traces.
//!
//! The traces themselves are tested in `tests/interop/otlp.rs`, and what needs promtool is in
//! `tests/deploy/monitoring.rs`.

use std::{collections::BTreeSet, fs};

use muster_test_support::{
    deployment::{ADMIN_KEY, Muster, SERVICE_KEY},
    files::REPO_ROOT,
    http::spare_address,
    metrics::scrape_after_traffic,
};

#[tokio::test]
async fn an_unsupported_setting_for_traces_is_a_warning() {
    struct Case {
        name: &'static str,
        value: &'static str,
        warning: &'static str,
    }
    let cases = [
        Case {
            name: "OTEL_EXPORTER_OTLP_PROTOCOL",
            value: "http/json",
            warning: "traces are sent as http/protobuf",
        },
        Case {
            name: "OTEL_TRACES_EXPORTER",
            value: "otlp,console",
            warning: "names console, which is ignored",
        },
        Case {
            name: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
            value: "not a url",
            warning: "no traces are sent",
        },
        Case {
            name: "OTEL_TRACES_SAMPLER",
            value: "xray",
            warning: "xray",
        },
    ];
    let collector = format!("http://{}", spare_address());

    for case in cases {
        let muster = Muster::up_with(&[
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector),
            (case.name, case.value),
        ])
        .await;
        muster.agent().await;

        let output = muster.process("up").output();
        let mut warnings = output.lines().filter(|line| line.contains("WARN"));
        assert!(warnings.any(|line| line.contains(case.warning)), "{output}");
    }
}

#[tokio::test]
async fn metrics_count_what_happened_and_hold_all_that_the_alerts_and_the_dashboard_ask_for() {
    let scraped = scrape_after_traffic().await;
    let metrics = scraped.pages.concat();

    let health = &scraped.assessment["health"];
    let verdict = &scraped.assessment["verdicts"][0]["verdict"];
    for line in [
        r#"muster_requests_total{door="http",method="SubmitCheckIn",outcome="ok"} 2"#,
        r#"muster_requests_total{door="rpc",method="SubmitCheckIn",outcome="refused"} 1"#,
        r#"muster_request_seconds_count{door="http",method="SubmitCheckIn"} 3"#,
        r#"muster_database_connections{state="max"} 4"#,
        r#"muster_check_ins_total{health="not_assessed"} 1"#,
        &format!("muster_check_ins_total{{health={health}}} 1"),
        &format!("muster_item_verdicts_total{{verdict={verdict}}} 1"),
        r#"muster_receipts_total{cause="findings",verdict="PASS"} 1"#,
        r#"muster_unavailable_total{dependency="rules"}"#,
    ] {
        assert!(metrics.contains(line), "no {line} in\n{metrics}");
    }

    let agent = &scraped.app.agent;
    for private in [&agent.key, &agent.id, ADMIN_KEY, SERVICE_KEY, "crm-sync"] {
        assert!(!metrics.contains(private), "the metrics hold {private}");
    }

    let served = metric_names(&metrics);
    for file in ["alerts.yaml", "dashboard.json"] {
        let queries = fs::read_to_string(format!("{REPO_ROOT}/deploy/monitoring/{file}")).unwrap();

        for name in metric_names(&queries) {
            assert!(served.contains(name), "only {file} knows of {name}");
        }
    }
}

fn metric_names(content: &str) -> BTreeSet<&str> {
    content
        .split(|character: char| !character.is_ascii_lowercase() && character != '_')
        .filter(|word| word.starts_with("muster_"))
        .collect()
}
