//! What was stored opens again: from a backup, in a later release, and during a migration.

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    deployment::Muster,
    files::{REPO_ROOT, json_file, temp_path},
    fixtures::{example_check_in, external, finding},
    json::{text, with_fields},
    mood::{REPORT_MOOD, wait_for_batch},
    process::{Exit, Process, run_muster},
    stores::fresh_stores,
    time::{clear_of_midnight, eventually},
    tools::{output_of, postgres_program, tool},
};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgPool};

const SETTINGS: [(&str, &str); 2] = [
    (
        "MUSTER_SIGNING_SECRET",
        "the-fixtures-signing-secret-0123456789",
    ),
    ("MUSTER_MOOD_RECONSIDER_SECONDS", "1"),
];

/// Something of every kind that is stored, with the paths at which it can be read.
async fn furnished() -> (TestApp, Vec<String>) {
    clear_of_midnight().await;
    let app = TestApp::new(Muster::up_with(&SETTINGS).await).await;
    let (agent, admin) = (&app.agent, app.muster.admin());
    admin
        .ok(
            "PUT /catalog",
            json!({"items": [{"item_id": "crm-sync", "kind": "tool", "description": "Syncs.", "tags": ["sales"]}]}),
        )
        .await;
    agent
        .ok(
            "PUT /agents/me/goals",
            json!({"north_star": {"key": "users", "baseline": 10}}),
        )
        .await;
    agent
        .ok("POST /agents/me/items", json!({"item_ids": ["crm-sync"]}))
        .await;
    for (key, mode) in [("a", "new"), ("b", "merge"), ("c", "new")] {
        agent
            .with_header("idempotency-key", key)
            .check_in(with_fields(example_check_in(), json!({"mode": mode})))
            .await;
    }
    let mut paths = Vec::from_iter(
        ["", "/report", "/history", "/checkins", "/items"]
            .map(|end| format!("/agents/{}{end}", agent.id)),
    );
    for outcome in ["violated", "holds"] {
        let claim = app
            .claim_new_task(
                with_fields(external("ci"), json!({"attests": "release"})),
                json!({"ci": true}),
            )
            .await;
        let found = app
            .runner
            .post_finding(&claim, finding("ci", outcome))
            .await;
        app.person.decide(&found, "accept").await;
        let evidence = text(&found["checks"][0]["evidence"][0]["sha256"]);
        paths.push(format!(
            "/verifications/{}/evidence/{evidence}",
            text(&found["verification_id"])
        ));
        paths.extend([
            format!("/tasks/{}", text(&found["task_id"])),
            format!("/receipts/{}", text(&found["receipt_id"])),
        ]);
        admin.ok("POST /log/key/rotate", json!({})).await;
    }
    join_all((0..5).map(async |_| {
        app.muster
            .agent()
            .await
            .ok(REPORT_MOOD, json!({"mood": 4}))
            .await
    }))
    .await;
    wait_for_batch(&admin).await;
    admin
        .ok(
            "POST /webhooks",
            json!({"url": "http://127.0.0.1:9/", "events": ["decision.needed"]}),
        )
        .await;
    paths.extend(
        [
            "/log/key",
            "/log/checkpoint",
            "/catalog",
            "/keys",
            "/webhooks",
            "/mood/stats/today",
        ]
        .map(String::from),
    );
    (app, paths)
}

async fn readings(
    muster: &Muster,
    paths: impl IntoIterator<Item = &String>,
) -> BTreeMap<String, Value> {
    let admin = muster.admin();
    let read = async |path: &String| {
        let mut found = admin.get(path).await;
        // These count the time since something happened.
        let signals = found
            .get_mut("signals")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        signals
            .filter(|it| {
                it["value"]
                    .as_f64()
                    .is_some_and(|hours| hours.fract() != 0.0 && hours < 0.05)
            })
            .for_each(|it| it["value"] = Value::Null);
        (path.clone(), found)
    };
    join_all(paths.into_iter().map(read))
        .await
        .into_iter()
        .collect()
}

async fn on(url: &str) -> Muster {
    Muster::up_with(&[&SETTINGS[..], &[("MUSTER_DATABASE_URL", url)]].concat()).await
}

/// The receipts verify under the keys of before, the agent's key works, and the log goes on.
async fn goes_on(muster: &Muster, before: &BTreeMap<String, Value>, agent_key: &str) {
    for (_, receipt) in before
        .iter()
        .filter(|(path, _)| path.starts_with("/receipts/"))
    {
        let Exit { code, printed } = run_muster(
            &[
                "receipt",
                "verify",
                &json_file(receipt),
                "--key",
                &json_file(&before["/log/key"]),
            ],
            &[],
        )
        .await;
        assert_eq!(code, 0, "{printed}");
    }
    let checked_in = muster
        .admin()
        .with_key(agent_key)
        .check_in(with_fields(example_check_in(), json!({"mode": "new"})))
        .await;
    assert_eq!(checked_in["check_in_count"], 3);
    let admin = muster.admin();
    let task = admin
        .ok(
            "POST /tasks",
            json!({"title": "next", "obligations": [external("ci")]}),
        )
        .await;
    for step in ["take", "claims"] {
        admin
            .with_key(agent_key)
            .ok(
                &format!("POST /tasks/{}/{step}", text(&task["task_id"])),
                json!({}),
            )
            .await;
    }
    muster.assert_log_intact().await;
}

#[tokio::test]
async fn a_backup_restored_into_an_empty_database_reads_the_same() {
    let (app, paths) = furnished().await;
    let (before, db, file) = (
        readings(&app.muster, &paths).await,
        app.muster.database().await,
        temp_path(),
    );
    let (from, to) = (
        app.muster.setting("MUSTER_DATABASE_URL"),
        fresh_stores().await.database_url,
    );
    output_of(
        tool(postgres_program(&db, "pg_dump").await)
            .args(["--format=custom", from, "--file"])
            .arg(&file),
    );
    let restore = ["--no-owner", "--single-transaction", "--dbname", &to];
    output_of(
        tool(postgres_program(&db, "pg_restore").await)
            .args(restore)
            .arg(&file),
    );

    let restored = on(&to).await;
    for (path, found) in readings(&restored, &paths).await {
        assert_eq!(found.to_string(), before[&path].to_string(), "{path}");
    }
    restored
        .admin()
        .ok("POST /log/key/rotate", json!({"new_origin": true}))
        .await;
    goes_on(&restored, &before, &app.agent.key).await;
}

/// Later releases may add fields.
fn holds(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (_, Value::Object(fields)) => fields
            .iter()
            .all(|(name, value)| holds(&found[name], value)),
        (Value::Array(found), Value::Array(all)) => {
            found.len() == all.len() && found.iter().zip(all).all(|(a, b)| holds(a, b))
        }
        _ => found == expected,
    }
}

/// Keeps only what does not change as the days pass.
async fn write_fixture(dir: &Path) {
    let (app, paths) = furnished().await;
    let mut readings = readings(
        &app.muster,
        paths.iter().filter(|path| !path.starts_with("/mood")),
    )
    .await;
    let agent = format!("/agents/{}", app.agent.id);
    let lasting = [
        "agent_id",
        "name",
        "check_in_count",
        "goals",
        "north_star_series",
        "kpi_series",
    ];
    for path in [format!("{agent}/report"), agent] {
        readings
            .get_mut(&path)
            .unwrap()
            .as_object_mut()
            .unwrap()
            .retain(|name, _| lasting.contains(&name.as_str()));
    }
    let mut dump = tool(postgres_program(&app.muster.database().await, "pg_dump").await);
    let dump = output_of(dump.args([
        "--inserts",
        "--no-owner",
        app.muster.setting("MUSTER_DATABASE_URL"),
    ]));
    let statements = dump.lines().filter(|line| {
        !line.starts_with(['\\'])
            && !line.starts_with("--")
            && !line.starts_with("SET transaction_timeout")
    });
    fs::create_dir(dir).unwrap();
    fs::write(
        dir.join("dump.sql"),
        Vec::from_iter(statements).join("\n").replace("\n\n\n", ""),
    )
    .unwrap();
    fs::write(
        dir.join("expected.json"),
        format!(
            "{:#}\n",
            json!({"agent_key": app.agent.key, "readings": readings})
        ),
    )
    .unwrap();
}

/// `NEW_FIXTURE=format-2 cargo test` adds one. None is ever changed or removed.
#[tokio::test]
async fn the_database_of_every_released_format_opens() {
    let fixtures = Path::new(REPO_ROOT).join("tests/fixtures");
    if let Ok(name) = std::env::var("NEW_FIXTURE") {
        write_fixture(&fixtures.join(name)).await;
    }
    let dirs = Vec::from_iter(
        fs::read_dir(fixtures)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|it| it.is_dir()),
    );
    assert!(!dirs.is_empty());
    for dir in dirs {
        let (url, read) = (fresh_stores().await.database_url, |name| {
            fs::read_to_string(dir.join(name)).unwrap()
        });
        let db = PgPool::connect(&url).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(read("dump.sql")))
            .execute(&db)
            .await
            .unwrap();
        let (muster, mut fixture) = (
            on(&url).await,
            serde_json::from_str::<Value>(&read("expected.json")).unwrap(),
        );
        let expected: BTreeMap<String, Value> =
            serde_json::from_value(fixture["readings"].take()).unwrap();
        for (path, found) in readings(&muster, expected.keys()).await {
            assert!(
                holds(&found, &expected[&path]),
                "{path} gives {found:#}, and gave {:#}",
                expected[&path]
            );
        }
        let moods =
            sqlx::query_scalar::<_, Vec<i64>>("SELECT answers FROM mood_index.days").fetch_one(&db);
        assert_eq!(moods.await.unwrap(), [0, 0, 0, 5, 0]);
        goes_on(&muster, &expected, text(&fixture["agent_key"])).await;
    }
}

#[tokio::test]
async fn migrations_take_turns_and_give_way_to_requests() {
    let url = fresh_stores().await.database_url;
    let (env, db) = (
        [("MUSTER_DATABASE_URL", url.as_str())],
        PgPool::connect(&url).await.unwrap(),
    );
    for Exit { code, printed } in join_all((0..4).map(|_| run_muster(&["migrate"], &env))).await {
        assert_eq!(code, 0, "{printed}");
    }
    // One step back in verification's schema, one step ahead in ingest's, and a long reader of the table to be altered.
    let rewind = "DELETE FROM verification.migrations WHERE version = 2;
                  DROP TABLE verification.jobs, verification.judges, verification.patches;
                  ALTER TABLE verification.tasks DROP suite, DROP held_out;
                  INSERT INTO ingest.migrations (version, description, success, checksum, execution_time) VALUES (999, 'later', true, '', 0)";
    sqlx::raw_sql(rewind).execute(&db).await.unwrap();
    let mut reader = db.begin().await.unwrap();
    sqlx::raw_sql("TABLE verification.tasks")
        .execute(&mut *reader)
        .await
        .unwrap();

    let migrate = Process::muster(&["migrate"], &env);
    let gives_way = async || {
        let request = sqlx::raw_sql("TABLE verification.tasks").execute(&db);
        tokio::time::timeout(Duration::from_secs(10), request)
            .await
            .unwrap()
            .unwrap();
        migrate
            .output()
            .contains("Waiting for a lock")
            .then_some(())
    };
    eventually("the migration has given way", gives_way).await;
    reader.commit().await.unwrap();
    assert!(migrate.wait().await.success(), "{}", migrate.output());
    sqlx::raw_sql("TABLE verification.jobs")
        .execute(&db)
        .await
        .unwrap();
}
