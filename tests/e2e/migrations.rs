//! `muster migrate`: repeated, concurrent, beside a newer release, and beside requests.

use std::{array, time::Duration};

use futures_util::future::join_all;
use muster_test_support::{
    deployment::Muster,
    process::{Process, run_muster},
    stores::fresh_stores,
    time::wait_until,
};
use sqlx::{PgPool, raw_sql};
use tokio::time::timeout;

#[tokio::test]
async fn migrating_is_repeatable_concurrent_and_tolerates_a_newer_schema() {
    const RECORD_A_LATER_MIGRATION: &str = "
        INSERT INTO ingest.migrations (version, description, success, checksum, execution_time)
        VALUES (9999, '', true, '', 0)";

    let muster = Muster::up().await;
    let db = muster.database().await;
    let migrate = || Process::muster(&["migrate"], &muster.env);

    execute(&db, "DROP SCHEMA ingest CASCADE").await;
    let concurrent: [Process; 3] = array::from_fn(|_| migrate());
    for process in &concurrent {
        assert!(process.wait().await.success(), "{}", process.output());
    }

    execute(&db, RECORD_A_LATER_MIGRATION).await;
    assert!(migrate().wait().await.success());
}

#[tokio::test]
async fn migrations_take_turns_and_give_way_to_requests() {
    /// Takes verification's schema one step back, and ingest's one step ahead.
    const SKEW_SCHEMAS: &str = "
        DELETE FROM verification.migrations WHERE version = 2;
        DROP TABLE verification.jobs, verification.judges, verification.patches;
        ALTER TABLE verification.tasks DROP suite, DROP held_out;
        INSERT INTO ingest.migrations (version, description, success, checksum, execution_time)
        VALUES (999, 'later', true, '', 0)";
    const READ_TASKS: &str = "TABLE verification.tasks";

    let url = fresh_stores().await.database_url;
    let db = PgPool::connect(&url).await.unwrap();
    let env = [("MUSTER_DATABASE_URL", url.as_str())];

    for migrate in join_all((0..4).map(|_| run_muster(&["migrate"], &env))).await {
        assert_eq!(migrate.code, 0, "{}", migrate.printed);
    }

    // A long reader holds the table that the migration must alter.
    execute(&db, SKEW_SCHEMAS).await;
    let mut reader = db.begin().await.unwrap();
    raw_sql(READ_TASKS).execute(&mut *reader).await.unwrap();

    let migrate = Process::muster(&["migrate"], &env);
    wait_until("the migration has given way", async || {
        let request = execute(&db, READ_TASKS);
        timeout(Duration::from_secs(10), request).await.unwrap();

        migrate.output().contains("Waiting for a lock")
    })
    .await;

    reader.commit().await.unwrap();
    assert!(migrate.wait().await.success(), "{}", migrate.output());
    execute(&db, "TABLE verification.jobs").await;
}

async fn execute(db: &PgPool, sql: &'static str) {
    raw_sql(sql).execute(db).await.unwrap();
}
