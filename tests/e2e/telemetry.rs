//! Traces, metrics, alerts and the Grafana dashboard.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use nix::sys::signal::Signal;

use crate::{
    mood::{OVERRIDE, REPORT, instead},
    support::*,
};

#[tokio::test]
async fn a_check_in_is_one_trace_down_to_postgres_and_a_mood_is_none() {
    for protocol in ["grpc", "http/protobuf"] {
        let collector = Process::of(tool("python").arg("tests/interop/python/otlp_collector.py"));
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
        let recorded = private.ok(REPORT, json!({"mood": 5})).await;
        private.ok(OVERRIDE, instead(&recorded, 1)).await;
        // A process sends its last spans as it ends.
        for name in PROCESSES.into_iter().rev() {
            muster.process(name).signal(Signal::SIGTERM);
            assert!(muster.process(name).ended().await.success());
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

#[tokio::test]
async fn a_protocol_that_cannot_be_spoken_is_refused_at_the_start() {
    let env = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:9"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "smoke"),
    ];
    let (code, printed) = run(&["up", "--data-dir", scratch().to_str().unwrap()], &env).await;
    assert!(
        code == 1 && printed.contains("must be grpc or http/protobuf"),
        "{printed}"
    );
}

#[tokio::test]
async fn metrics_count_what_happened_and_hold_all_that_the_alerts_and_the_dashboard_ask_for() {
    let mut court = Court::of(Muster::split().await).await;
    court
        .agent
        .ok("POST /agents/me/items", json!({"item_ids": ["crm-sync"]}))
        .await;
    let assessed = court.agent.check_in(example_check_in()).await;
    court
        .agent
        .call("POST /agents/me/checkins", json!({}))
        .await
        .faulty();
    court
        .runner
        .find(
            &court.claimed(external("ci"), json!({})).await,
            finding("ci", "holds"),
        )
        .await;
    court
        .person
        .ok(
            "POST /tasks",
            json!({"title": "waits for a runner", "repo": "https://example.com/a.git"}),
        )
        .await;
    court.muster.kill("rules");
    assert_eq!(
        court
            .agent
            .call("POST /agents/me/checkins", example_check_in())
            .await
            .status,
        202
    );

    let scrape = async || {
        let all =
            join_all(["gateway", "ingest", "verification"].map(|name| court.muster.metrics(name)))
                .await;
        Some(all).filter(|all| all[2].contains(r#"muster_queue_length{queue="jobs"} 1"#))
    };
    let all = eventually("the queues are measured", scrape).await;
    for one in &all {
        output_of(
            tool("promtool")
                .args(["check", "metrics"])
                .stdin(std::fs::File::open(config_file(one)).unwrap()),
        );
    }
    let all = all.concat();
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
            &court.agent.key,
            &court.agent.id,
            ADMIN_KEY,
            SERVICE_KEY,
            "crm-sync"
        ]
        .iter()
        .all(|it| !all.contains(it))
    );

    let [alerts, dashboard] = ["alerts.yaml", "dashboard.json"]
        .map(|name| std::fs::read_to_string(format!("{ROOT}/deploy/monitoring/{name}")).unwrap());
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
    output_of(tool("promtool").args(["test", "rules", "tests/deploy/alerts.yaml"]));
    let panels = serde_json::from_str::<Value>(&dashboard.replace("$__rate_interval", "1m"))
        .unwrap()["panels"]
        .take();
    let rules = each(&panels, "targets")
        .into_iter()
        .map(|it| json!({"record": "panel", "expr": it[0]["expr"]}));
    let rules = saved(&json!({"groups": [{"name": "panels", "rules": Vec::from_iter(rules)}]}));
    output_of(tool("promtool").args(["check", "rules", "--lint=none", &rules]));
}
