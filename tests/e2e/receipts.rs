//! Receipts and their log: checked offline, by other people's code too, and under tampering and
//! crashes.

use std::sync::Mutex;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::join_all;
use muster_receipt::{Checkpoint, Keys, Receipt, tree};
use muster_test_support::{
    app::TestApp,
    client::{Client, Transport},
    deployment::Muster,
    files::json_file,
    fixtures::{external, finding},
    json::{pluck, text},
    process::{Exit, run_muster},
    reply::Reply,
    time::eventually,
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

/// Passes a new task, which logs two receipts: a claim's and a finding's.
async fn passed(app: &TestApp) -> Value {
    let claimed = app
        .claim_new_task(external("ci"), json!({"ci": true}))
        .await;

    app.runner
        .post_finding(&claimed, finding("ci", "holds"))
        .await
}

/// Runs `muster log audit` against the server.
async fn audit(app: &TestApp, args: &[&str]) -> Exit {
    let url = format!("http://{}", app.muster.http);
    let args = [&["log", "audit", "--url", &url], args].concat();

    run_muster(&args, &[("MUSTER_API_KEY", &app.person.key)]).await
}

/// Runs `muster receipt verify`. `key` is a public key, or a file of them.
async fn verify(receipt: &Value, key: &str, more_args: &[&str]) -> Exit {
    let file = json_file(receipt);
    let args = [&["receipt", "verify", &file, "--key", key], more_args].concat();

    run_muster(&args, &[]).await
}

/// Runs SQL with the triggers that protect the log switched off.
async fn tamper(app: &TestApp, sql: &str) {
    let sql = format!("SET LOCAL session_replication_role = replica; {sql}");
    sqlx::raw_sql(sqlx::AssertSqlSafe(sql))
        .execute(&app.muster.database().await)
        .await
        .unwrap();
}

/// The same bytes with one bit flipped in byte `at`, or `None` if there are too few.
fn flipped(base64: &Value, at: usize) -> Option<Value> {
    let mut bytes = BASE64_STANDARD.decode(text(base64)).unwrap();
    *bytes.get_mut(at)? ^= 1;
    Some(BASE64_STANDARD.encode(bytes).into())
}

/// `tests/interop/signatures.rs` has another implementation check one too.
#[tokio::test]
async fn a_receipt_checks_offline() {
    let mut app = TestApp::up().await;

    let verification = passed(&app).await;
    let receipt = app.agent.receipt(&verification).await;
    let key = app.muster.client(Transport::Http).get("/log/key").await;
    let task = app
        .agent
        .get(&format!("/tasks/{}", text(&verification["task_id"])))
        .await;

    app.muster.kill("up");

    let Exit { code, printed } = verify(&receipt, text(&key["public_key"]), &["--json"]).await;

    let statement: Value = serde_json::from_str(&printed).unwrap();
    let said = &statement["predicate"];
    let check = &statement["predicate"]["checks"][0];
    assert_eq!(code, 0);
    assert_eq!(
        statement["subject"][0]["digest"]["sha256"],
        task["policy_sha256"]
    );
    assert_eq!(said["verdict"], "PASS");
    assert_eq!(
        said["previous_receipt_id"],
        task["receipts"][0]["receipt_id"]
    );
    assert_eq!(check["authority"], "deterministic");
    assert_eq!(check["verifier_id"], app.runner.id);
    assert_eq!(
        check["findings"][0]["evidence"][0]["sha256"],
        verification["checks"][0]["evidence"][0]["sha256"]
    );
    assert_eq!(said["integrity"]["intact"], true);
    assert_eq!(said["claim"]["boundary_source"], "claimant");

    let mut forged = receipt.clone();
    forged["envelope"]["payload"] = flipped(&receipt["envelope"]["payload"], 100).unwrap();
    let Exit { code, printed } = verify(&forged, &json_file(&key), &[]).await;
    assert_eq!(code, 1, "{printed}");
    assert!(printed.contains("NOT valid"), "{printed}");
}

#[tokio::test]
async fn changing_any_signed_byte_or_proof_hash_is_detected() {
    let app = TestApp::up().await;

    let verification = join_all((0..3).map(|_| passed(&app))).await.remove(1);
    let receipt = app.agent.receipt(&verification).await;
    let keys = Keys::parse(&app.agent.get("/log/key").await.to_string()).unwrap();
    let valid_with = |pointer: &str, value: Value| {
        let mut changed = receipt.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<Receipt>(changed)
            .unwrap()
            .verify(&keys)
            .is_ok()
    };
    assert!(valid_with("/tree_size", json!(6)));

    let proof = (0..receipt["inclusion_proof"].as_array().unwrap().len())
        .map(|index| format!("/inclusion_proof/{index}"));
    for pointer in proof.chain([
        "/envelope/payload".into(),
        "/envelope/signatures/0/sig".into(),
    ]) {
        for changed in (0..).map_while(|at| flipped(receipt.pointer(&pointer).unwrap(), at)) {
            assert!(!valid_with(&pointer, changed), "{pointer}");
        }
    }

    for pointer in ["/checkpoint", "/envelope/payloadType"] {
        let signed = text(receipt.pointer(pointer).unwrap());
        for (at, character) in signed.char_indices() {
            let replacement = if character == 'Q' { "g" } else { "Q" };
            let mut changed = signed.to_owned();
            changed.replace_range(at..at + character.len_utf8(), replacement);

            assert!(!valid_with(pointer, changed.into()), "{pointer} at {at}");
        }
    }

    let leaf = receipt["leaf_index"].as_u64().unwrap();
    assert!(!valid_with("/leaf_index", json!(leaf ^ 1)));
    assert!(!valid_with("/tree_size", json!(7)));
    assert!(!valid_with("/inclusion_proof", json!([])));
}

#[tokio::test]
async fn the_database_refuses_to_change_the_log_and_an_audit_finds_any_change() {
    let app = TestApp::up().await;

    join_all((0..3).map(|_| passed(&app))).await;
    let checkpoint = json_file(&app.agent.get("/log/checkpoint").await);
    let db = app.muster.database().await;
    let forbidden = [
        "UPDATE verification.log SET payload = ''",
        "DELETE FROM verification.log",
        "TRUNCATE verification.log",
        "UPDATE verification.tasks SET policy = ''",
    ];
    for sql in forbidden {
        let error = sqlx::raw_sql(sql).execute(&db).await.unwrap_err();
        assert!(error.to_string().contains("not allowed"), "{sql}");
    }

    sqlx::raw_sql("CREATE TABLE honest AS TABLE verification.log")
        .execute(&db)
        .await
        .unwrap();

    let edits = [
        "payload = set_byte(payload, 200, 0)",
        "signature = set_bit(signature, 9, 1 - get_bit(signature, 9))",
        "hashes[2] = hashes[1]",
        "checkpoint = (SELECT checkpoint FROM honest WHERE leaf_index = 2)",
        "receipt_id = gen_random_uuid()",
        "task_id = gen_random_uuid()",
        "key_number = 2",
        "leaf_index = 9",
    ];
    let updates =
        edits.map(|edit| format!("UPDATE verification.log SET {edit} WHERE leaf_index = 3"));
    let deletions =
        [3, 5].map(|leaf| format!("DELETE FROM verification.log WHERE leaf_index = {leaf}"));

    for sql in updates.into_iter().chain(deletions) {
        tamper(&app, &sql).await;
        let Exit { code, printed } = audit(&app, &["--checkpoint", &checkpoint]).await;
        assert_eq!(code, 1, "{sql}: {printed}");
        assert!(
            (printed.contains("row 3") || printed.contains("shorter")),
            "{sql}: {printed}"
        );

        tamper(
            &app,
            "DELETE FROM verification.log; INSERT INTO verification.log TABLE honest",
        )
        .await;
    }

    let direct = run_muster(
        &["log", "audit", "--checkpoint", &checkpoint],
        &[(
            "MUSTER_DATABASE_URL",
            app.muster.setting("MUSTER_DATABASE_URL"),
        )],
    )
    .await;
    assert_eq!(direct.code, 0, "{direct:?}");
    assert!(direct.printed.contains("6 receipts"), "{direct:?}");
    assert!(
        direct == audit(&app, &["--checkpoint", &checkpoint]).await,
        "{direct:?}"
    );
}

#[tokio::test]
async fn neither_a_rotation_nor_an_open_restore_looks_like_tampering() {
    let app = TestApp::up().await;
    let admin = app.muster.admin();
    let empty = json_file(&app.agent.get("/log/checkpoint").await);

    let old = passed(&app).await;
    let old_key = admin.get("/log/key").await;
    let new_key = admin.ok("POST /log/key/rotate", json!({})).await;
    let rotated = json_file(&admin.get("/log/checkpoint").await);
    assert_eq!(audit(&app, &["--checkpoint", &rotated]).await.code, 0);

    let new = passed(&app).await;
    let verifies = async |verification: &Value, key: &str| {
        let receipt = admin.receipt(verification).await;
        verify(&receipt, key, &[]).await.code == 0
    };

    let all_keys = json_file(&admin.get("/log/key").await);
    let old_public = text(&old_key["public_key"]);
    assert!(verifies(&old, old_public).await);
    assert!(verifies(&old, &all_keys).await);
    assert!(verifies(&new, text(&new_key["public_key"])).await);
    assert!(!verifies(&new, old_public).await);

    let exit = audit(&app, &["--checkpoint", &empty, "--key", old_public]).await;
    assert_eq!(exit.code, 0);

    let before_the_restore = json_file(&admin.get("/log/checkpoint").await);
    tamper(&app, "DELETE FROM verification.log WHERE leaf_index >= 2").await;
    let exit = audit(&app, &["--checkpoint", &before_the_restore]).await;
    assert_eq!(exit.code, 1);

    let body = json!({"new_origin": true, "compromised_key_ids": [old_key["key_id"]]});
    admin.ok("POST /log/key/rotate", body).await;

    passed(&app).await;
    let Exit { code, printed } = audit(&app, &["--checkpoint", &before_the_restore]).await;
    assert_eq!(code, 2, "{printed}");
    assert!(printed.contains("restored to 2 receipts"), "{printed}");
    assert!(printed.contains("compromised: 1"), "{printed}");
    assert!(!verifies(&old, &json_file(&admin.get("/log/key").await)).await);
}

#[tokio::test]
async fn a_replica_with_another_secret_signs_nothing_until_the_key_is_rotated() {
    let mut app = TestApp::new(Muster::split().await).await;

    let task = app
        .start_task(json!({"obligations": [external("ci")]}))
        .await;

    app.claim(&task, json!({})).await;
    app.muster.kill("verification");
    app.muster.env.push((
        "MUSTER_SIGNING_SECRET".into(),
        "another secret of 32 characters or more".into(),
    ));
    app.muster.start("verification").await;
    app.agent
        .call(&format!("POST {task}/claims"), json!({}))
        .await
        .assert_refused(503, "unavailable");

    app.muster
        .admin()
        .ok("POST /log/key/rotate", json!({}))
        .await;

    app.claim(&task, json!({})).await;
    let exit = audit(&app, &[]).await;
    assert!(exit.printed.contains("intact: 2 receipts"));
}

/// The clients with which one worker takes tasks from their creation to their pass.
struct Worker {
    person: Client,
    agent: Client,
    runner: Client,
}

impl Worker {
    /// Passes 40 tasks, and notes each receipt's id. Returns `None` at the first call that fails.
    async fn pass_tasks(&self, acknowledged: &Mutex<Vec<Value>>) -> Option<()> {
        let succeeded = |reply: Reply| (reply.status < 300).then_some(reply.body);
        let acknowledge = |verification: &Value| {
            let receipt_id = verification["receipt_id"].clone();
            acknowledged.lock().unwrap().push(receipt_id);
        };

        for _ in 0..40 {
            let new_task = json!({"title": "t", "obligations": [external("ci")]});
            let task = succeeded(self.person.call("POST /tasks", new_task).await)?;
            let route = |step: &str| format!("POST /tasks/{}/{step}", text(&task["task_id"]));

            succeeded(self.agent.call(&route("take"), json!({})).await)?;
            let claimed = succeeded(self.agent.call(&route("claims"), json!({})).await)?;
            acknowledge(&claimed);

            let findings = json!([finding("ci", "holds")]);
            let found = succeeded(self.runner.try_post_findings(&claimed, findings).await)?;
            acknowledge(&found);
        }

        Some(())
    }
}

/// Asserts that the log has `size` receipts, and proves that it extends the earlier checkpoint.
async fn assert_log_extends(app: &TestApp, earlier: &Value, size: usize) {
    let keys = Keys::parse(&app.agent.get("/log/key").await.to_string()).unwrap();
    let open = |reply: &Value| Checkpoint::open(text(&reply["checkpoint"]), &keys.current).unwrap();
    let earlier = open(earlier);
    let latest = open(&app.agent.get("/log/checkpoint").await);

    let path = format!("/log/consistency?from={}&to={}", earlier.size, latest.size);
    let consistency = app.muster.client(Transport::Http).get(&path).await;
    let proof: Vec<_> = consistency["proof"]
        .as_array()
        .unwrap()
        .iter()
        .map(|hash| tree::Hash::parse_hash(text(hash)).unwrap())
        .collect();

    assert_eq!(latest.size, size as u64);
    assert!(tree::extends(&latest, &earlier, &proof));
}

#[tokio::test]
async fn two_replicas_and_kill_9_leave_no_gap_or_fork_and_lose_no_receipt() {
    let mut app = TestApp::new(Muster::split().await).await;
    let replica = app.muster.replica("verification").await;

    let acknowledged = Mutex::new(Vec::new());
    let count = || acknowledged.lock().unwrap().len();
    let worker = async |index: usize| {
        let on = |client: &Client| {
            if index.is_multiple_of(2) {
                client.clone()
            } else {
                client.over(Transport::Grpc).on(&replica)
            }
        };

        let worker = Worker {
            person: on(&app.person),
            agent: on(&app.agent),
            runner: on(&app.runner),
        };

        worker.pass_tasks(&acknowledged).await
    };

    let crash = async {
        eventually("the load is under way", async || {
            (count() >= 30).then_some(())
        })
        .await;

        let earlier = app.agent.get("/log/checkpoint").await;
        for (victim, after) in [(&app.muster, 80), (&replica, 130)] {
            eventually("more is acknowledged", async || {
                (count() >= after).then_some(())
            })
            .await;

            victim.process("verification").signal(Signal::SIGKILL);
        }

        earlier
    };

    let (finished, earlier) = tokio::join!(join_all((0..8).map(worker)), crash);
    assert!(
        finished.iter().all(Option::is_none),
        "a worker ended before the crash"
    );

    app.muster.start("verification").await;
    passed(&app).await;
    let entries = app.person.list_all("/log/entries", "entries").await;
    let logged = pluck(&json!(entries), "receipt_id");
    for receipt_id in acknowledged.into_inner().unwrap() {
        assert!(logged.contains(&receipt_id));
    }

    let exit = audit(&app, &["--checkpoint", &json_file(&earlier)]).await;
    assert_eq!(exit.code, 0);

    assert_log_extends(&app, &earlier, logged.len()).await;
}
