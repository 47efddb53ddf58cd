//! Submitting: merging, warnings, retries and caps.

use chrono::TimeDelta;
use futures_util::future::join_all;
use muster_test_support::{
    client::Transport,
    deployment::Muster,
    json::{pluck, text},
    time::{ago, clear_of_midnight},
};
use serde_json::{Value, json};

const CHECK_IN: &str = "POST /agents/me/checkins";

#[tokio::test]
async fn fifty_concurrent_submissions_leave_one_check_in_and_fifty_events() {
    clear_of_midnight().await;
    let muster = Muster::split().await;
    let agent = muster.agent().await;
    let replica = muster.replica("ingest").await;

    let clients = [agent.clone(), agent.over(Transport::Grpc).on(&replica)];
    let replies =
        join_all((0..50).map(|n| clients[n % 2].check_in(json!({"kpis": {"n": n}})))).await;

    let opening = replies.iter().filter(|reply| reply["merged"] == false);
    assert_eq!(opening.count(), 1);
    for reply in &replies {
        assert_eq!(reply["check_in_id"], replies[0]["check_in_id"]);
        assert_eq!(reply["check_in_count"], 1);
    }

    let events = agent.list_all("/agents/me/history", "events").await;
    let mut sent: Vec<_> = events
        .iter()
        .map(|event| event["check_in"]["kpis"]["n"]["value"].as_u64().unwrap())
        .collect();
    let merged = agent.list_all("/agents/me/checkins", "check_ins").await;
    assert_eq!(merged.len(), 1);
    assert_eq!(merged[0]["submissions"], 50);
    assert_eq!(merged[0]["kpis"]["n"]["value"], json!(sent[49]));

    sent.sort();
    assert_eq!(sent, (0..50).collect::<Vec<u64>>());
}

#[tokio::test]
async fn a_repeat_gets_the_first_answer_and_another_body_is_refused() {
    let muster = Muster::up().await;
    let agent = muster.agent().await.with_header("idempotency-key", "day-1");

    let body = json!({"mode": "new", "kpis": {"a": 1, "b": 2}});
    let clients = Transport::BOTH.map(|transport| agent.over(transport));
    let replies = join_all((0..10).map(|n| clients[n % 2].check_in(body.clone()))).await;
    assert!(replies.iter().all(|reply| *reply == replies[0]));

    agent
        .with_header("idempotency-key", "day-2")
        .check_in(body.clone())
        .await;
    assert_eq!(agent.check_in(body.clone()).await, replies[0]);
    agent
        .call(CHECK_IN, json!({"notes": "other"}))
        .await
        .assert_refused(409, "idempotency_key_reused");

    assert_eq!(
        agent.list_all("/agents/me/history", "events").await.len(),
        2
    );

    let other = muster.agent().await.with_header("idempotency-key", "day-1");
    assert_ne!(
        other.check_in(body.clone()).await["check_in_id"],
        replies[0]["check_in_id"]
    );
    let response = other
        .with_header("idempotency-key", &"k".repeat(256))
        .call(CHECK_IN, body)
        .await;
    assert_eq!(response.invalid_fields(), ["Idempotency-Key"]);
}

#[tokio::test]
async fn what_is_probably_a_mistake_is_accepted_with_a_warning() {
    clear_of_midnight().await;
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let codes = async |body| pluck(&agent.check_in(body).await["warnings"], "code");
    let report = |id: &str| json!({"item_id": id, "used": true});
    let none: [&str; 0] = [];
    assert_eq!(
        codes(json!({"north_star": {"value": 1}, "kpis": {"a": 1}})).await,
        ["kpi_undeclared", "north_star_undeclared"]
    );

    let kpi = |key: &str| json!({"key": key, "baseline": 0});
    let goals = json!({"north_star": kpi("n"), "kpis": [kpi("a"), kpi("b")]});
    agent.ok("PUT /agents/me/goals", goals).await;

    agent
        .ok("POST /agents/me/items", json!({"item_ids": ["x", "y"]}))
        .await;

    let complete = json!({
        "items": [report("x"), report("y")],
        "north_star": {"value": 1},
    });
    assert_eq!(codes(complete).await, none);
    assert_eq!(codes(json!({"notes": "the reports stay"})).await, none);
    assert_eq!(codes(json!({"kpis": {"b": 1}})).await, ["kpis_dropped"]);
    assert_eq!(
        codes(json!({"claims": {"made": 1, "unsupported": 2}})).await,
        ["parts_exceed_total"]
    );

    let blank_source = json!({
        "kpis": {"b": {"value": 1, "evidence": "verified", "source": " "}},
    });
    assert_eq!(codes(blank_source).await, ["verified_without_source"]);

    let idle = json!({
        "item_id": "y",
        "used": false,
        "uses": 2,
        "evidence": "verified",
    });
    assert_eq!(
        codes(json!({"items": [report("x"), idle]})).await,
        ["counts_on_unused_item"]
    );
    assert_eq!(
        codes(json!({"items": [report("x"), report("z")]})).await,
        [
            "item_reports_dropped",
            "item_unreported",
            "item_not_adopted"
        ]
    );

    let dropped = agent
        .ok("PUT /agents/me/goals", json!({"kpis": [kpi("a")]}))
        .await;
    assert!(
        text(&dropped["warnings"][0]["text"])
            .starts_with(r#"No longer declared: the north star, the KPI "b"."#)
    );
}

#[tokio::test]
async fn items_keep_their_status_tags_and_reason() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let update = async |body| agent.ok("POST /agents/me/items", body).await;
    update(json!({
        "item_ids": ["a", "b", "b"],
        "tags": ["Sales"],
        "reason": "worth a try",
    }))
    .await;

    update(json!({"item_ids": ["a"]})).await;
    update(json!({
        "item_ids": ["b", "c"],
        "action": "decline",
        "reason": "too dear",
    }))
    .await;
    assert_eq!(
        update(json!({"item_ids": ["typo"], "action": "remove"})).await["warnings"][0]["code"],
        "item_not_adopted"
    );

    let adopted = agent.list_all("/agents/me/items", "items").await;
    assert_eq!(adopted.len(), 1);
    assert_eq!(adopted[0]["tags"], json!(["Sales"]));
    assert_eq!(adopted[0]["reason"], "worth a try");

    let declined = agent
        .list_all("/agents/me/items?status=declined&page_size=1", "items")
        .await;

    let declined = json!(declined);
    assert_eq!(pluck(&declined, "item_id"), ["b", "c"]);
    assert_eq!(declined[1]["reason"], "too dear");

    let confirm = format!("POST /agents/{}/items/confirm", agent.id);
    let reply = muster
        .client_with_role("person")
        .await
        .call(&confirm, json!({"item_ids": ["a", "b"]}))
        .await;
    assert_eq!(reply.invalid_fields(), ["item_ids"]);
}

#[tokio::test]
async fn past_a_cap_an_agent_gets_a_clear_refusal_and_nothing_changes() {
    clear_of_midnight().await;
    let muster = Muster::up().await;
    muster.cap_memory();

    let at = ago(TimeDelta::zero());
    let names = |range: std::ops::Range<u32>| range.map(|n| format!("n{n}")).collect::<Vec<_>>();
    let adopt = |range| json!({"at": at, "items": {"item_ids": names(range)}});
    let kpis = |from: u32| {
        names(from..from + 50)
            .into_iter()
            .map(|key| (key, json!(1)))
            .collect::<Value>()
    };

    let check_ins = (0..24).map(|n| {
        json!({
            "at": at,
            "check_in": {"mode": "new", "kpis": kpis(n % 10 * 50)},
        })
    });
    let history = [adopt(0..20), adopt(20..40), adopt(40..500)]
        .into_iter()
        .chain(check_ins)
        .collect();
    let agent = muster.agent_with_history(history).await;

    let body = json!({"item_ids": ["n0", "one-more"]});
    agent
        .call("POST /agents/me/items", body)
        .await
        .assert_refused(409, "limit_reached");

    agent
        .call(CHECK_IN, json!({"kpis": {"one-more": 1}}))
        .await
        .assert_refused(409, "limit_reached");

    let twenty_fifth = agent
        .call(CHECK_IN, json!({"mode": "new", "notes": "n"}))
        .await;

    twenty_fifth.assert_refused(429, "daily_limit_reached");
    assert!(twenty_fifth.retry_after() <= 86_400);

    assert_eq!(
        agent.list_all("/agents/me/history", "events").await.len(),
        27
    );

    let filler = vec![json!({"at": at, "goals": {}}); 472];
    let route = format!("POST /agents/{}/history", agent.id);
    muster.admin().ok(&route, json!({"events": filler})).await;

    agent.check_in(json!({"kpis": {"n0": 2}})).await;
    agent
        .call(CHECK_IN, json!({"notes": "the 501st"}))
        .await
        .assert_refused(429, "daily_limit_reached");
}

#[tokio::test]
async fn a_check_in_reads_none_of_the_history() {
    let muster = Muster::up().await;

    let days = (1..=3650).rev().map(|day| {
        json!({
            "at": ago(TimeDelta::days(day)),
            "check_in": {"north_star": {"value": day}},
        })
    });
    let agent = muster.agent_with_history(days.collect()).await;

    // With the past out of reach, only a check-in that needs none of it can count it.
    let erased = sqlx::query("DELETE FROM ingest.events")
        .execute(&muster.database().await)
        .await
        .unwrap();
    assert_eq!(erased.rows_affected(), 3650);

    let reply = agent
        .check_in(json!({"mode": "new", "notes": "today"}))
        .await;
    assert_eq!(reply["check_in_count"], 3651);
}
