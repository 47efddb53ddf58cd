//! A row that someone has locked holds up its own agent, and no other.

use std::time::Duration;

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    client::Client,
    deployment::Muster,
    fixtures::{external, finding},
    json::pluck,
    time::wait_until,
};
use serde_json::{Value, json};
use sqlx::{PgPool, PgTransaction};
use tokio::time::{sleep, timeout};

const LOCK_STATE: &str = "SELECT FROM ingest.states WHERE agent_id = $1::uuid FOR UPDATE";
const LOCK_ITEMS: &str = "SELECT FROM ingest.item_choices WHERE agent_id = $1::uuid FOR UPDATE";
const LOCK_ACTOR: &str = "SELECT FROM ingest.actors WHERE id = $1::uuid FOR UPDATE";

const UPDATE_ITEMS: &str = "POST /agents/me/items";

/// Three times as many as the pool has connections.
const WAITING_REQUESTS: usize = 12;

async fn muster_with_a_small_pool() -> Muster {
    Muster::up_with(&[("MUSTER_DATABASE_CONNECTIONS", "4")]).await
}

async fn lock(db: &PgPool, sql: &'static str, agent: &Client) -> PgTransaction<'static> {
    let mut tx = db.begin().await.unwrap();
    let locked = sqlx::query(sql).bind(&agent.id).execute(&mut *tx).await;
    assert_eq!(locked.unwrap().rows_affected(), 1);
    tx
}

/// Has a stuck agent send one request many times, and another agent check in meanwhile. All of the
/// stuck agent's requests must succeed once the lock is gone.
async fn assert_only_one_waits(
    muster: &Muster,
    blocker: PgTransaction<'_>,
    request: impl AsyncFn() -> Value,
) {
    let other = muster.agent().await;
    let mut waiting = Box::pin(join_all((0..WAITING_REQUESTS).map(|_| request())));

    let others_go_on = async {
        for _ in 0..10 {
            other.check_in(json!({"notes": "free"})).await;
            sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        _ = &mut waiting => panic!("the requests did not wait for the lock"),
        ended = timeout(Duration::from_secs(10), others_go_on) => ended.unwrap(),
    }

    blocker.rollback().await.unwrap();
    waiting.await;
}

#[tokio::test]
async fn check_ins_that_wait_for_a_locked_state_hold_up_no_other_agent() {
    let muster = muster_with_a_small_pool().await;
    let db = muster.database().await;
    let stuck = muster.agent().await;

    let blocker = lock(&db, LOCK_STATE, &stuck).await;
    let check_in = async || stuck.check_in(json!({"notes": "stuck"})).await;
    assert_only_one_waits(&muster, blocker, check_in).await;

    let events = stuck.list_all("/agents/me/history", "events").await;
    assert_eq!(events.len(), WAITING_REQUESTS);
}

#[tokio::test]
async fn transactions_that_wait_for_a_locked_state_hold_up_no_other_agent() {
    let muster = muster_with_a_small_pool().await;
    let db = muster.database().await;
    let stuck = muster.agent().await;

    let blocker = lock(&db, LOCK_STATE, &stuck).await;
    let adopt = async || stuck.ok(UPDATE_ITEMS, json!({"item_ids": ["a"]})).await;
    assert_only_one_waits(&muster, blocker, adopt).await;
}

#[tokio::test]
async fn verdicts_that_wait_for_a_locked_item_hold_up_no_other_agent() {
    let muster = muster_with_a_small_pool().await;
    let db = muster.database().await;
    let stuck = muster.agent().await;
    stuck.ok(UPDATE_ITEMS, json!({"item_ids": ["a"]})).await;

    let blocker = lock(&db, LOCK_ITEMS, &stuck).await;
    let disliked = json!({"items": [{"item_id": "a", "used": true, "owner_feedback": "down"}]});
    let check_in = async || stuck.check_in(disliked.clone()).await;
    assert_only_one_waits(&muster, blocker, check_in).await;
}

#[tokio::test]
async fn changes_that_wait_for_a_locked_profile_hold_up_no_other_agent() {
    let muster = muster_with_a_small_pool().await;
    let db = muster.database().await;
    let stuck = muster.agent().await;

    let blocker = lock(&db, LOCK_ACTOR, &stuck).await;
    let rename = async || stuck.ok("PATCH /agents/me", json!({"name": "new"})).await;
    assert_only_one_waits(&muster, blocker, rename).await;
}

#[tokio::test]
async fn a_locked_state_that_is_due_for_an_assessment_can_still_be_read() {
    let muster = Muster::up().await;
    let db = muster.database().await;
    let stuck = muster.agent().await;
    stuck.check_in(json!({"kpis": {"leads": 1}})).await;

    sqlx::raw_sql("UPDATE ingest.states SET reassess_at = now(), claimed_until = 'infinity'")
        .execute(&db)
        .await
        .unwrap();
    let _blocker = lock(&db, LOCK_STATE, &stuck).await;

    let report = timeout(Duration::from_secs(10), stuck.get("/agents/me/report")).await;
    assert_eq!(pluck(&report.unwrap()["kpi_series"], "key"), ["leads"]);
}

#[tokio::test]
async fn a_mismatch_reaches_a_locked_agent_once_the_lock_is_gone() {
    let app = TestApp::up().await;
    let db = app.muster.database().await;
    let claim = app
        .claim_new_task(external("ci"), json!({"ci": true}))
        .await;
    let has_mismatch = async || {
        let events = app.agent.list_all("/agents/me/history", "events").await;
        events.iter().any(|event| event["mismatch"].is_object())
    };

    let blocker = lock(&db, LOCK_STATE, &app.agent).await;
    let violated = finding("ci", "violated");
    let checked = app.runner.post_finding(&claim, violated).await;
    assert_eq!(checked["verdict"], "MISMATCH");
    assert!(!has_mismatch().await);

    blocker.rollback().await.unwrap();
    wait_until("the history has the mismatch", has_mismatch).await;
}
