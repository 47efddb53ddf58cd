//! A task whose row someone holds locked in Postgres.

use std::time::Duration;

use muster_test_support::{
    app::TestApp,
    fixtures::{external, finding},
    json::text,
    time::wait_until,
};
use serde_json::json;
use tokio::time::timeout;

#[tokio::test]
async fn a_locked_task_holds_up_no_other_tasks_commit_deadline_or_listing() {
    let app = TestApp::up().await;
    let db = app.muster.database().await;
    let policy = json!({"obligations": [external("ci")], "deadline_seconds": 2});

    let locked = app.start_task(policy.clone()).await;
    let claimed = app.claim(&locked, json!({})).await;
    let mut lock = db.begin().await.unwrap();
    sqlx::query("SELECT FROM verification.tasks WHERE id = $1::uuid FOR UPDATE")
        .bind(text(&claimed["task_id"]))
        .execute(&mut *lock)
        .await
        .unwrap();

    let others = async {
        let other = app.claim_new_task(external("ci"), json!({})).await;
        let passed = app
            .runner
            .post_finding(&other, finding("ci", "holds"))
            .await;
        assert_eq!(passed["verdict"], "PASS");

        // Reading a task would close its verification, so the table is read.
        let expiring = app.start_task(policy).await;
        let expiring = app.claim(&expiring, json!({})).await;
        wait_until("a later deadline has been acted on", async || {
            sqlx::query_scalar(
                "SELECT deadline IS NULL FROM verification.tasks WHERE id = $1::uuid",
            )
            .bind(text(&expiring["task_id"]))
            .fetch_one(&db)
            .await
            .unwrap()
        })
        .await;

        let listed = app.person.get("/tasks?with_latest=true").await;
        assert_eq!(listed["tasks"].as_array().unwrap().len(), 3);
        lock.rollback().await.unwrap();
    };
    let waiting = app.person.decide(&claimed, "cancel");

    let both = async { tokio::join!(waiting, others) };
    let (decided, ()) = timeout(Duration::from_secs(60), both).await.unwrap();
    assert_eq!(decided.body["standing"], "cancelled", "{}", decided.body);
}
