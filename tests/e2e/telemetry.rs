//! Traces, metrics, alerts and the Grafana dashboard.

use std::collections::BTreeSet;

use muster_test_support::{
    deployment::{ADMIN_KEY, SERVICE_KEY},
    files::{REPO_ROOT, temp_path},
    metrics::{ScrapedMetrics, scrape_after_traffic},
    process::{Exit, run_muster},
};

#[tokio::test]
async fn a_protocol_that_cannot_be_spoken_is_refused_at_the_start() {
    let env = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:9"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "smoke"),
    ];
    let Exit { code, printed } =
        run_muster(&["up", "--data-dir", temp_path().to_str().unwrap()], &env).await;
    assert!(
        code == 1 && printed.contains("must be grpc or http/protobuf"),
        "{printed}"
    );
}

#[tokio::test]
async fn metrics_count_what_happened_and_hold_all_that_the_alerts_and_the_dashboard_ask_for() {
    let ScrapedMetrics {
        app,
        assessment: assessed,
        pages,
    } = scrape_after_traffic().await;
    let all = pages.concat();
    for line in [
        r#"muster_requests_total{door="http",method="SubmitCheckIn",outcome="ok"} 2"#,
        r#"muster_requests_total{door="rpc",method="SubmitCheckIn",outcome="refused"} 1"#,
        r#"muster_request_seconds_count{door="http",method="SubmitCheckIn"} 3"#,
        r#"muster_database_connections{state="max"} 4"#,
        r#"muster_check_ins_total{health="not_assessed"} 1"#,
        &format!("muster_check_ins_total{{health={}}} 1", assessed["health"]),
        &format!(
            "muster_item_verdicts_total{{verdict={}}} 1",
            assessed["verdicts"][0]["verdict"]
        ),
        r#"muster_receipts_total{cause="findings",verdict="PASS"} 1"#,
        r#"muster_unavailable_total{dependency="rules"}"#,
    ] {
        assert!(all.contains(line), "no {line} in\n{all}");
    }
    assert!(
        [
            &app.agent.key,
            &app.agent.id,
            ADMIN_KEY,
            SERVICE_KEY,
            "crm-sync"
        ]
        .iter()
        .all(|it| !all.contains(it))
    );

    let [alerts, dashboard] = ["alerts.yaml", "dashboard.json"].map(|name| {
        std::fs::read_to_string(format!("{REPO_ROOT}/deploy/monitoring/{name}")).unwrap()
    });
    let names = |text: &str| {
        let words = text.split(|c: char| !c.is_ascii_lowercase() && c != '_');
        BTreeSet::from_iter(
            words
                .filter(|word| word.starts_with("muster_"))
                .map(String::from),
        )
    };
    assert_eq!(
        Vec::from_iter(names(&(alerts + &dashboard)).difference(&names(&all))),
        Vec::<&String>::new()
    );
}
