//! Nothing that anyone can read tells one agent's mood, or whether it overrode.

use futures_util::future::join_all;
use muster_proto::contract;
use muster_test_support::{
    client::{Client, Transport},
    deployment::{Muster, PROCESSES},
    fixtures::example_check_in,
    mood::{OVERRIDE_MOOD, REPORT_MOOD, SHORT_WINDOW, override_body, wait_for_batch},
    time::clear_of_midnight,
};
use serde_json::{Value, json};

/// Blanks what differs between any two runs: ids and times.
fn blanked(value: Value) -> Value {
    match value {
        Value::String(text) if text.parse::<uuid::Uuid>().is_ok() => "<id>".into(),
        Value::String(text) if text.parse::<chrono::DateTime<chrono::Utc>>().is_ok() => {
            "<time>".into()
        }
        // The log is empty, and its key and name are random.
        Value::Object(log) if log.contains_key("public_key") || log.contains_key("checkpoint") => {
            "<key>".into()
        }
        Value::Array(values) => values.into_iter().map(blanked).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, blanked(value)))
            .collect(),
        other => other,
    }
}

/// Every GET route, as each reader sees it.
async fn readings(readers: &[Client], agent: &str) -> Vec<(String, u16, Value)> {
    let mut seen = Vec::new();
    for route in contract::methods()
        .iter()
        .map(|method| &method.rules.route)
        .filter(|route| route.starts_with("GET"))
    {
        for reader in readers {
            let reply = reader
                .call(
                    &route.replace("{agent_id}", agent).replace(['{', '}'], ""),
                    Value::Null,
                )
                .await;
            seen.push((route.clone(), reply.status, blanked(reply.body)));
        }
    }
    seen
}

/// All that can be seen of a fleet of five whose first agent gives `mood`, and then perhaps another.
async fn observe(mood: u8, changed_to: Option<u8>, others: [u8; 4]) -> Vec<(String, u16, Value)> {
    let muster = Muster::split_with(&[
        SHORT_WINDOW,
        ("MUSTER_LOG", "trace"),
        ("MUSTER_MOOD_KEEP_REASONS", "true"),
    ])
    .await;
    let mut agents = Vec::new();
    for _ in 0..5 {
        agents.push(muster.agent().await);
    }
    let (agent, readers) = (
        &agents[0],
        [
            muster.admin(),
            muster.client_with_role("person").await,
            agents[0].clone(),
        ],
    );
    agent.check_in(example_check_in()).await;

    let logs = || PROCESSES.map(|name| muster.process(name).output());
    // Gauges come and go with the clock.
    let metrics = async || {
        let all = join_all(PROCESSES.map(|name| muster.metrics(name)))
            .await
            .concat();
        let moves = |line: &&str| {
            ["muster_database_connections", "muster_queue_"]
                .iter()
                .any(|gauge| line.contains(gauge))
        };
        Vec::from_iter(all.lines().filter(|line| !moves(line)).map(String::from))
    };
    muster.wait_for_log("rules", "Advance").await;
    join_all(["ingest", "gateway"].map(|name| muster.wait_for_log(name, "SubmitCheckIn"))).await;
    let (quiet, counted) = (logs(), metrics().await);
    assert!(counted.iter().any(|line| line.contains("SubmitCheckIn")));
    let traced = agent.with_header(
        "traceparent",
        "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
    );
    let recorded = traced
        .ok(
            REPORT_MOOD,
            json!({"mood": mood, "reason": format!("it was a {mood}")}),
        )
        .await;
    if let Some(changed_to) = changed_to {
        traced
            .ok(OVERRIDE_MOOD, override_body(&recorded, changed_to))
            .await;
        traced
            .over(Transport::Grpc)
            .call(OVERRIDE_MOOD, override_body(&recorded, changed_to))
            .await
            .assert_refused(404, "not_found");
    }
    join_all(
        agents[1..]
            .iter()
            .zip(others)
            .map(async |(other, mood)| other.ok(REPORT_MOOD, json!({"mood": mood})).await),
    )
    .await;
    // Ten times what a line may wait to be written.
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    assert_eq!(
        logs(),
        quiet,
        "moods and overrides leave no line in any log"
    );
    assert_eq!(metrics().await, counted);

    let again = agent.call(REPORT_MOOD, json!({"mood": 3})).await;
    let mut seen = vec![(REPORT_MOOD.to_owned(), again.status, again.body)];
    seen.push((
        "waiting".into(),
        200,
        readers[0].get("/mood/stats/today").await,
    ));
    wait_for_batch(&readers[0]).await;
    seen.extend(readings(&readers, &agent.id).await);
    seen
}

#[tokio::test]
async fn an_agent_that_overrode_looks_the_same_as_one_that_did_not() {
    clear_of_midnight().await;
    // The first agent ends on 1 in one fleet and on 4 in the other. Only the batch's total, 15, is the same.
    let (overrode, did_not) = tokio::join!(
        observe(5, Some(1), [3, 3, 4, 4]),
        observe(4, None, [2, 3, 3, 3])
    );
    assert!(
        overrode
            .iter()
            .filter(|(_, status, _)| *status == 200)
            .count()
            > 30
    );
    for (a, b) in overrode.iter().zip(&did_not) {
        assert_eq!(a, b);
    }
}

#[tokio::test]
async fn an_override_spends_no_rate_limit_that_an_owner_could_probe() {
    let muster = Muster::up_with(&[("MUSTER_RATE_LIMIT_PER_MINUTE", "2")]).await;
    let (agent, nobody) = (muster.agent().await, muster.client(Transport::Http));
    let recorded = agent.ok(REPORT_MOOD, json!({"mood": 5})).await;
    agent.ok(OVERRIDE_MOOD, override_body(&recorded, 1)).await;
    agent.get("/agents/me").await;
    for expected in [404, 404, 429] {
        assert_eq!(
            nobody
                .call(OVERRIDE_MOOD, override_body(&recorded, 1))
                .await
                .status,
            expected
        );
    }
}
