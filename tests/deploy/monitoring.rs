//! The metrics, the alerts and the Grafana dashboard, as promtool reads them.

use std::fs::{self, File};

use muster_test_support::{
    files::{REPO_ROOT, json_file, temp_file},
    json::pluck,
    metrics::scrape_after_traffic,
    tools::{output_of, tool},
};
use serde_json::{Value, json};

#[tokio::test]
async fn promtool_accepts_the_metrics_that_the_services_serve() {
    let scraped = scrape_after_traffic().await;

    for page in &scraped.pages {
        let page = File::open(temp_file(page)).unwrap();
        output_of(tool("promtool").args(["check", "metrics"]).stdin(page));
    }
}

#[test]
fn each_alert_is_silent_while_all_is_well_and_fires_when_it_should() {
    output_of(tool("promtool").args(["test", "rules", "tests/deploy/alerts.yaml"]));
}

#[test]
fn promtool_accepts_the_query_of_each_dashboard_panel() {
    let dashboard = fs::read_to_string(format!("{REPO_ROOT}/deploy/monitoring/dashboard.json"))
        .unwrap()
        .replace("$__rate_interval", "1m");
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();

    // promtool checks rules, so each query is made into one.
    let rules: Vec<Value> = pluck(&dashboard["panels"], "targets")
        .iter()
        .map(|targets| json!({"record": "panel", "expr": targets[0]["expr"]}))
        .collect();
    let rules = json_file(&json!({"groups": [{"name": "panels", "rules": rules}]}));

    output_of(tool("promtool").args(["check", "rules", "--lint=none", &rules]));
}
