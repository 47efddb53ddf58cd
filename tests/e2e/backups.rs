//! What was stored opens again: from a backup, and in a later release.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    deployment::Muster,
    files::{REPO_ROOT, json_file, temp_path},
    fixtures::{example_check_in, external, finding},
    json::{text, with_fields},
    mood::{REPORT_MOOD, wait_for_batch},
    process::run_muster,
    stores::fresh_stores,
    time::clear_of_midnight,
    tools::{output_of, postgres_program, tool},
};
use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgPool};

const SETTINGS: [(&str, &str); 2] = [
    (
        "MUSTER_SIGNING_SECRET",
        "the-fixtures-signing-secret-0123456789",
    ),
    ("MUSTER_MOOD_RECONSIDER_SECONDS", "1"),
];

/// The fields of an agent and of its report that do not change as the days pass.
const STABLE_AGENT_FIELDS: [&str; 6] = [
    "agent_id",
    "name",
    "check_in_count",
    "goals",
    "north_star_series",
    "kpi_series",
];

/// The body of the reply at each path.
type Readings = BTreeMap<String, Value>;

/// A fixture's `expected.json`.
#[derive(Deserialize)]
struct Expected {
    agent_key: String,
    readings: Readings,
}

#[tokio::test]
async fn a_backup_restored_into_an_empty_database_reads_the_same() {
    let Populated { app, paths } = populate().await;
    let before = read_all(&app.muster, &paths).await;
    let db = app.muster.database().await;
    let source_url = app.muster.setting("MUSTER_DATABASE_URL");
    let empty_url = fresh_stores().await.database_url;

    let backup = temp_path();
    output_of(
        tool(postgres_program(&db, "pg_dump").await)
            .args(["--format=custom", source_url, "--file"])
            .arg(&backup),
    );
    output_of(
        tool(postgres_program(&db, "pg_restore").await)
            .args(["--no-owner", "--single-transaction", "--dbname", &empty_url])
            .arg(&backup),
    );

    let restored = start_on_database(&empty_url).await;
    for (path, found) in read_all(&restored, &paths).await {
        assert_eq!(found.to_string(), before[&path].to_string(), "{path}");
    }

    let rotation = json!({"new_origin": true});
    restored.admin().ok("POST /log/key/rotate", rotation).await;
    assert_work_continues(&restored, &before, &app.agent.key).await;
}

/// `NEW_FIXTURE=format-3 cargo test` adds a fixture. None is ever changed or removed.
#[tokio::test]
async fn the_database_of_every_released_format_opens() {
    let fixtures = Path::new(REPO_ROOT).join("tests/fixtures");
    if let Ok(name) = env::var("NEW_FIXTURE") {
        write_fixture(&fixtures.join(name)).await;
    }

    let dirs: Vec<PathBuf> = fs::read_dir(fixtures)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect();
    assert!(!dirs.is_empty());

    for dir in dirs {
        assert_fixture_opens(&dir).await;
    }
}

async fn assert_fixture_opens(dir: &Path) {
    let dump = fs::read_to_string(dir.join("dump.sql")).unwrap();
    let expected = fs::read_to_string(dir.join("expected.json")).unwrap();
    let expected: Expected = serde_json::from_str(&expected).unwrap();

    let url = fresh_stores().await.database_url;
    let db = PgPool::connect(&url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(dump))
        .execute(&db)
        .await
        .unwrap();
    let muster = start_on_database(&url).await;

    for (path, found) in read_all(&muster, expected.readings.keys()).await {
        let then = &expected.readings[&path];
        assert!(
            includes(&found, then),
            "{path} gives {found:#}, and gave {then:#}"
        );
    }

    let moods: Vec<i64> = sqlx::query_scalar("SELECT answers FROM mood_index.days")
        .fetch_one(&db)
        .await
        .unwrap();
    assert_eq!(moods, [0, 0, 0, 5, 0]);

    assert_work_continues(&muster, &expected.readings, &expected.agent_key).await;
}

/// Whether the two are equal but for further fields in `found`, which later releases may add.
fn includes(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (_, Value::Object(fields)) => fields
            .iter()
            .all(|(name, value)| includes(&found[name], value)),
        (Value::Array(found), Value::Array(expected)) => {
            let mut pairs = found.iter().zip(expected);
            found.len() == expected.len()
                && pairs.all(|(found, expected)| includes(found, expected))
        }
        _ => found == expected,
    }
}

async fn start_on_database(url: &str) -> Muster {
    let mut settings = SETTINGS.to_vec();
    settings.push(("MUSTER_DATABASE_URL", url));

    Muster::up_with(&settings).await
}

/// Asserts that the receipts verify under the keys of before, that the agent's key works, and
/// that the log goes on.
async fn assert_work_continues(muster: &Muster, before: &Readings, agent_key: &str) {
    let log_key = json_file(&before["/log/key"]);
    for (path, reading) in before {
        if path.starts_with("/receipts/") {
            let args = ["receipt", "verify", &json_file(reading), "--key", &log_key];
            let verify = run_muster(&args, &[]).await;
            assert_eq!(verify.code, 0, "{}", verify.printed);
        }
    }

    let admin = muster.admin();
    let agent = admin.with_key(agent_key);
    let check_in = with_fields(example_check_in(), json!({"mode": "new"}));
    assert_eq!(agent.check_in(check_in).await["check_in_count"], 3);

    let task = json!({"title": "next", "obligations": [external("ci")]});
    let task = admin.ok("POST /tasks", task).await;
    let task = format!("/tasks/{}", text(&task["task_id"]));
    agent.ok(&format!("POST {task}/take"), json!({})).await;
    agent.ok(&format!("POST {task}/claims"), json!({})).await;

    muster.assert_log_intact().await;
}

async fn read_all(muster: &Muster, paths: impl IntoIterator<Item = &String>) -> Readings {
    let admin = muster.admin();
    let read = async |path: &String| {
        let mut reading = admin.get(path).await;
        blank_elapsed_times(&mut reading);
        (path.clone(), reading)
    };

    let readings = join_all(paths.into_iter().map(read)).await;
    readings.into_iter().collect()
}

/// Blanks the signals that count the time since something happened, which no two readings share.
fn blank_elapsed_times(reading: &mut Value) {
    let Some(Value::Array(signals)) = reading.get_mut("signals") else {
        return;
    };

    for signal in signals {
        if let Some(hours) = signal["value"].as_f64()
            && hours.fract() != 0.0
            && hours < 0.05
        {
            signal["value"] = Value::Null;
        }
    }
}

/// A deployment that has stored something of every kind.
struct Populated {
    app: TestApp,
    /// The paths at which it can all be read.
    paths: Vec<String>,
}

async fn populate() -> Populated {
    clear_of_midnight().await;
    let app = TestApp::new(Muster::up_with(&SETTINGS).await).await;

    let mut paths = store_agent_history(&app).await;
    for outcome in ["violated", "holds"] {
        paths.extend(store_decided_task(&app, outcome).await);
    }
    paths.extend(store_tried_task(&app).await);
    store_moods(&app.muster).await;

    let webhook = json!({"url": "http://127.0.0.1:9/", "events": ["decision.needed"]});
    app.muster.admin().ok("POST /webhooks", webhook).await;

    let shared_paths = [
        "/log/key",
        "/log/checkpoint",
        "/catalog",
        "/keys",
        "/webhooks",
        "/mood/stats/today",
    ];
    paths.extend(shared_paths.map(String::from));

    Populated { app, paths }
}

/// Stores a catalog, goals, an item and check-ins, and returns the paths that show the agent.
async fn store_agent_history(app: &TestApp) -> Vec<String> {
    let agent = &app.agent;

    let catalog = json!({
        "items": [{
            "item_id": "crm-sync",
            "kind": "tool",
            "description": "Syncs.",
            "tags": ["sales"],
        }],
    });
    app.muster.admin().ok("PUT /catalog", catalog).await;

    let goals = json!({"north_star": {"key": "users", "baseline": 10}});
    agent.ok("PUT /agents/me/goals", goals).await;

    let adoption = json!({"item_ids": ["crm-sync"]});
    agent.ok("POST /agents/me/items", adoption).await;

    for (key, mode) in [("a", "new"), ("b", "merge"), ("c", "new")] {
        let check_in = with_fields(example_check_in(), json!({"mode": mode}));
        agent
            .with_header("idempotency-key", key)
            .check_in(check_in)
            .await;
    }

    ["", "/report", "/history", "/checkins", "/items"]
        .map(|suffix| format!("/agents/{}{suffix}", agent.id))
        .into()
}

/// Stores a task with a finding and a decision, and rotates the log's key. It returns the paths
/// of the evidence, the task and the receipt.
async fn store_decided_task(app: &TestApp, outcome: &str) -> [String; 3] {
    let obligation = with_fields(external("ci"), json!({"attests": "release"}));
    let claimed = app.claim_new_task(obligation, json!({"ci": true})).await;
    let found = app
        .runner
        .post_finding(&claimed, finding("ci", outcome))
        .await;
    app.person.decide(&found, "accept").await;

    let admin = app.muster.admin();
    admin.ok("POST /log/key/rotate", json!({})).await;

    let verification = text(&found["verification_id"]);
    let evidence = text(&found["checks"][0]["evidence"][0]["sha256"]);
    [
        format!("/verifications/{verification}/evidence/{evidence}"),
        format!("/tasks/{}", text(&found["task_id"])),
        format!("/receipts/{}", text(&found["receipt_id"])),
    ]
}

/// Stores a task on a repository, with sealed tests, a trial, a claim and a decision. It returns
/// the paths of the task and its receipt.
async fn store_tried_task(app: &TestApp) -> [String; 2] {
    let tests = json!({
        "run": "go test -json >out",
        "report": "out",
        "format": "go",
        "test_files": ["*_test.go"],
        "proof": true,
    });
    let policy = json!({
        "repo": "git@example.com:shop.git",
        "dir": "api",
        "setup_inputs": ["go.mod"],
        "sealed_files": [{"path": "more_test.go", "content": "cGFja2FnZQ=="}],
        "obligations": [{"id": "unit", "tests": tests}],
    });
    let task = app.create_task("tried", policy).await;

    let report_next_job = async |report: Value| {
        let leased = app.runner.ok("POST /jobs/lease", json!({})).await;
        let ending = json!({"lease": leased["job"]["lease"], "done": true});
        app.runner
            .ok("POST /jobs/report", with_fields(ending, report))
            .await;
    };
    report_next_job(json!({"baseline": {"commit": "c0ffee"}})).await;

    app.person
        .ok(&format!("POST {task}/trial"), json!({}))
        .await;
    let result = json!({
        "obligation_id": "unit",
        "summary": "2 pass.",
        "warnings": ["Nothing fails."],
        "passed": 2,
    });
    report_next_job(json!({"trial": {"results": [result]}})).await;

    app.agent.ok(&format!("POST {task}/take"), json!({})).await;
    let claim = json!({"commit": "d".repeat(40), "unproved": "It is a race."});
    let claimed = app.agent.ok(&format!("POST {task}/claims"), claim).await;

    let mut doubt = with_fields(
        finding("unit", "needs_person"),
        json!({"shown": "Nothing broke."}),
    );
    doubt["evidence"][0]["sealed"] = true.into();
    report_next_job(json!({"boundary": "b", "history": {"tree": "7ee"}, "findings": [doubt]}))
        .await;

    let found = app.reload(&claimed).await;
    app.person.decide(&found, "accept").await;

    [task, format!("/receipts/{}", text(&found["receipt_id"]))]
}

/// Stores one published batch of five moods.
async fn store_moods(muster: &Muster) {
    let report = async |_| {
        let agent = muster.agent().await;
        agent.ok(REPORT_MOOD, json!({"mood": 4})).await
    };

    join_all((0..5).map(report)).await;
    wait_for_batch(&muster.admin()).await;
}

/// Writes a dump of a populated database, and those readings that do not change as the days pass.
async fn write_fixture(dir: &Path) {
    let Populated { app, mut paths } = populate().await;
    assert_no_deadline_is_pending(&app.muster).await;

    paths.retain(|path| !path.starts_with("/mood"));
    let mut readings = read_all(&app.muster, &paths).await;

    let agent = format!("/agents/{}", app.agent.id);
    for path in [format!("{agent}/report"), agent] {
        let fields = readings.get_mut(&path).unwrap().as_object_mut().unwrap();
        fields.retain(|name, _| STABLE_AGENT_FIELDS.contains(&name.as_str()));
    }

    let expected = json!({"agent_key": app.agent.key, "readings": readings});
    let dump = portable_dump(&app.muster).await;

    fs::create_dir(dir).unwrap();
    fs::write(dir.join("dump.sql"), dump).unwrap();
    fs::write(dir.join("expected.json"), format!("{expected:#}\n")).unwrap();
}

/// A deadline adds a receipt to the log when it passes, so a fixture with one would not last.
async fn assert_no_deadline_is_pending(muster: &Muster) {
    let pending: i64 = sqlx::query_scalar("SELECT count(deadline) FROM verification.tasks")
        .fetch_one(&muster.database().await)
        .await
        .unwrap();

    assert_eq!(pending, 0, "decide every claimed task of a fixture");
}

/// The database as SQL, without psql's commands, comments, or a setting that older servers lack.
async fn portable_dump(muster: &Muster) -> String {
    const DROPPED_PREFIXES: [&str; 3] = ["\\", "--", "SET transaction_timeout"];

    let pg_dump = postgres_program(&muster.database().await, "pg_dump").await;
    let url = muster.setting("MUSTER_DATABASE_URL");
    let dump = output_of(tool(pg_dump).args(["--inserts", "--no-owner", url]));

    let statements: Vec<&str> = dump
        .lines()
        .filter(|line| {
            !DROPPED_PREFIXES
                .iter()
                .any(|prefix| line.starts_with(prefix))
        })
        .collect();
    statements.join("\n").replace("\n\n\n", "")
}
