//! Reading a history, moving it, and rebuilding what is derived from it.

use chrono::TimeDelta;
use muster_test_support::{client::Transport, deployment::Muster, json::pluck, time::ago};
use serde_json::{Value, json};

/// Four days of history, in which the north star is edited once and then replaced.
fn past() -> Value {
    let at = |time: &str| format!("2026-03-{time}:00:00Z");
    let north_star =
        |key: &str, baseline: u8| json!({"north_star": {"key": key, "baseline": baseline}});
    json!([
        {"at": at("01T08"), "goals": north_star("users", 10)},
        {"at": at("01T08"), "items": {"item_ids": ["tool"], "tags": ["sales"]}},
        {
            "at": at("01T09"),
            "check_in": {
                "north_star": {"value": 11},
                "kpis": {"leads": 1, "gone": 1},
                "notes": "first",
            },
        },
        {
            "at": at("01T10"),
            "check_in": {"north_star": {"value": 12}, "kpis": {"leads": 2}},
        },
        {"at": at("02T08"), "goals": north_star("users", 20)},
        {
            "at": at("02T09"),
            "check_in": {
                "north_star": {"value": 13},
                "items": [{"item_id": "tool", "used": true}],
            },
        },
        {"at": at("03T08"), "goals": north_star("accounts", 1)},
        {"at": at("03T09"), "check_in": {"north_star": {"value": 2}}},
        {"at": at("04T09"), "check_in": {"mode": "merge", "kpis": {"leads": 3}}},
    ])
}

#[tokio::test]
async fn the_report_shows_every_version_and_edit_with_merged_values() {
    let muster = Muster::up().await;
    let agent = muster.agent_with_history(past()).await;

    let report = agent.get("/agents/me/report").await;
    let versions = &report["north_star_series"];
    let kpis = &report["kpi_series"];
    assert_eq!(pluck(versions, "key"), ["users", "accounts"]);
    assert_eq!(
        pluck(versions, "ended_at"),
        [json!("2026-03-03T08:00:00Z"), Value::Null]
    );
    assert_eq!(pluck(&versions[0]["baselines"], "baseline"), [10, 20]);
    assert_eq!(pluck(&versions[0]["points"], "value"), [12, 13]);
    assert_eq!(pluck(&versions[1]["points"], "value"), [2]);
    assert_eq!(pluck(kpis, "key"), ["leads"]);
    assert_eq!(pluck(&kpis[0]["points"], "value"), [2, 3]);
    assert_eq!(report["goals"]["north_star"]["key"], "accounts");

    let latest = &agent.get("/agents/me/report?max_points=1").await["kpi_series"][0];
    assert_eq!(pluck(&latest["points"], "value"), [3]);
    assert_eq!(latest["earlier_points"], 1);
}

#[tokio::test]
async fn merged_check_ins_come_newest_first_whatever_the_page_size() {
    let muster = Muster::up().await;
    let agent = muster.agent_with_history(past()).await;

    let check_ins = agent
        .list_all("/agents/me/checkins?page_size=1", "check_ins")
        .await;

    let check_ins = json!(check_ins);
    assert_eq!(
        check_ins,
        agent.get("/agents/me/checkins").await["check_ins"]
    );
    assert_eq!(
        pluck(&check_ins, "day"),
        ["2026-03-03", "2026-03-02", "2026-03-01"]
    );
    assert_eq!(check_ins[0]["at"], "2026-03-04T09:00:00Z");
    assert_eq!(check_ins[2]["notes"], "first");
    assert_eq!(check_ins[2]["kpis"], json!({"leads": {"value": 2}}));

    let reply = agent
        .call("GET /agents/me/checkins?page_token=nonsense", Value::Null)
        .await;
    assert_eq!(reply.invalid_fields(), ["page_token"]);
}

#[tokio::test]
async fn an_export_imports_into_the_same_history() {
    let muster = Muster::up().await;
    let original = muster.agent_with_history(past()).await;

    original
        .check_in(json!({"notes": "é\n\"", "kpis": {"leads": 0.1 + 0.2}}))
        .await;

    let export = original.get("/agents/me/history").await;
    let copy = muster.agent().await;
    let imported = muster
        .admin()
        .ok(&format!("POST /agents/{}/history", copy.id), export.clone())
        .await;

    assert_eq!(imported, json!({"imported": 10, "event_count": 10}));

    let copied_events = copy
        .list_all("/agents/me/history?page_size=3", "events")
        .await;
    assert_eq!(json!(copied_events), export["events"]);
    assert_eq!(
        copy.get("/agents/me/items").await,
        original.get("/agents/me/items").await
    );

    let original_report = original.get("/agents/me/report").await;
    let copied_report = copy.get("/agents/me/report").await;
    for field in ["verdicts", "kpi_series", "health", "holds_until"] {
        assert_eq!(original_report[field], copied_report[field], "{field}");
    }
}

#[tokio::test]
async fn an_import_is_all_or_none() {
    let muster = Muster::up().await;
    let agent = muster.agent_with_history(past()).await;

    let event = |days: i64| {
        json!({
            "at": ago(TimeDelta::days(days)),
            "items": {"item_ids": ["new"]},
        })
    };

    let route = format!("POST /agents/{}/history", agent.id);
    let faulty = async |events| {
        muster
            .admin()
            .call(&route, json!({"events": events}))
            .await
            .invalid_fields()
    };
    assert_eq!(faulty(json!([event(1), event(2)])).await, ["events[1].at"]);
    assert_eq!(faulty(json!([event(1), event(-1)])).await, ["events[1].at"]);
    assert_eq!(faulty(json!([past()[0], event(1)])).await, ["events[0].at"]);
    assert_eq!(
        agent.list_all("/agents/me/history", "events").await.len(),
        9
    );
    assert_eq!(
        pluck(&agent.get("/agents/me/items").await["items"], "item_id"),
        ["tool"]
    );
}

#[tokio::test]
async fn a_long_history_of_large_events_moves_in_pages_that_grpc_clients_accept() {
    let muster = Muster::up().await;
    muster.cap_memory();

    let event = |day| {
        let releases = json!({
            "shipped": 1,
            "verified_live": 1,
            "evidence_urls": vec!["u".repeat(2000); 20],
        });
        json!({
            "at": ago(TimeDelta::days(day)),
            "check_in": {"releases": releases},
        })
    };

    let agent = muster
        .agent_with_history((1..=120).rev().map(event).collect())
        .await
        .over(Transport::Grpc);
    let events = agent
        .list_all("/agents/me/history?page_size=1000", "events")
        .await;
    assert_eq!(events.len(), 120);

    let check_ins = agent
        .list_all("/agents/me/checkins?page_size=1000", "check_ins")
        .await;
    assert_eq!(check_ins.len(), 120);
}

#[tokio::test]
async fn state_that_another_version_wrote_is_rebuilt_and_a_newer_summary_is_left_alone() {
    let muster = Muster::up().await;
    let agent = muster.agent_with_history(past()).await;
    let db = muster.database().await;

    // Stamps the state as another version's, checks in, and returns the version that it then has.
    let pretend = async |version: i32, age: &'static str| {
        let sql = r"UPDATE ingest.states
                    SET summary = '\x7e',
                        ledger = '\x7e',
                        rulebook_version = $1,
                        assessed_at = now() - $2::interval";
        sqlx::query(sql)
            .bind(version)
            .bind(age)
            .execute(&db)
            .await
            .unwrap();

        let reply = agent
            .check_in(json!({"mode": "merge", "items": [{"item_id": "tool", "used": true}]}))
            .await;
        assert_eq!(reply["check_in_count"], 3);
        assert_eq!(reply["day"], "2026-03-03");
        assert_eq!(reply["verdicts"][0]["rule"], "R10_mixed");

        sqlx::query_scalar::<_, i32>("SELECT rulebook_version FROM ingest.states")
            .fetch_one(&db)
            .await
            .unwrap()
    };
    assert_eq!(pretend(0, "1 minute").await, muster_rulebook::VERSION);
    assert_eq!(
        pretend(63, "1 minute").await,
        63,
        "during a rollout the newer one wins"
    );
    assert_eq!(
        pretend(63, "2 hours").await,
        muster_rulebook::VERSION,
        "after a rollback the older one takes over"
    );
}
