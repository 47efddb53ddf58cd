//! Receipts and their log: checked offline, by other people's code too, and under tampering and crashes.

use std::sync::Mutex;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::join_all;
use muster_receipt::{Checkpoint, Keys, Receipt, tree};
use nix::sys::signal::Signal;

use crate::support::*;

/// Two receipts: a claim's and a finding's.
async fn passed(court: &Court) -> Value {
    court
        .runner
        .find(
            &court.claimed(external("ci"), json!({"ci": true})).await,
            finding("ci", "holds"),
        )
        .await
}

async fn audit(court: &Court, args: &[&str]) -> (i32, String) {
    let url = format!("http://{}", court.muster.http);
    run(
        &[&["log", "audit", "--url", &url], args].concat(),
        &[("MUSTER_API_KEY", &court.person.key)],
    )
    .await
}

async fn tamper(court: &Court, sql: &str) {
    let sql = format!("SET LOCAL session_replication_role = replica; {sql}");
    sqlx::raw_sql(sqlx::AssertSqlSafe(sql))
        .execute(&court.muster.database().await)
        .await
        .unwrap();
}

fn flipped(base64: &Value, at: usize) -> Option<Value> {
    let mut bytes = BASE64_STANDARD.decode(text(base64)).unwrap();
    *bytes.get_mut(at)? ^= 1;
    Some(BASE64_STANDARD.encode(bytes).into())
}

#[tokio::test]
async fn a_receipt_checks_offline_here_and_with_securesystemslib() {
    let mut court = Court::up().await;
    let verification = passed(&court).await;
    let (receipt, key) = (
        court.agent.receipt(&verification).await,
        court.muster.client(Door::Http).get("/log/key").await,
    );
    let task = court
        .agent
        .get(&format!("/tasks/{}", text(&verification["task_id"])))
        .await;
    court.muster.kill("up");

    let (code, printed) = run(
        &[
            "receipt",
            "verify",
            &saved(&receipt),
            "--key",
            text(&key["public_key"]),
            "--json",
        ],
        &[],
    )
    .await;
    let statement: Value = serde_json::from_str(&printed).unwrap();
    let (said, check) = (
        &statement["predicate"],
        &statement["predicate"]["checks"][0],
    );
    assert_eq!(
        (code, &statement["subject"][0]["digest"]["sha256"]),
        (0, &task["policy_sha256"])
    );
    assert_eq!(
        json!([said["verdict"], said["previous_receipt_id"]]),
        json!(["PASS", task["receipts"][0]["receipt_id"]])
    );
    assert_eq!(
        json!([check["authority"], check["verifier_id"]]),
        json!(["deterministic", court.runner.id])
    );
    assert_eq!(
        check["findings"][0]["evidence"][0]["sha256"],
        verification["checks"][0]["evidence"][0]["sha256"]
    );
    assert_eq!(
        json!([
            said["integrity"]["intact"],
            said["claim"]["boundary_source"]
        ]),
        json!([true, "claimant"])
    );

    let mut forged = receipt.clone();
    forged["envelope"]["payload"] = flipped(&receipt["envelope"]["payload"], 100).unwrap();
    let peer = |receipt: &Value| {
        peer_accepts(
            "receipt",
            &json!({"envelope": receipt["envelope"], "key": key}),
        )
    };
    assert!(peer(&receipt) && !peer(&forged));
    let (code, printed) = run(
        &["receipt", "verify", &saved(&forged), "--key", &saved(&key)],
        &[],
    )
    .await;
    assert!(code == 1 && printed.contains("NOT valid"), "{printed}");
}

#[tokio::test]
async fn changing_any_signed_byte_or_proof_hash_is_detected() {
    let court = Court::up().await;
    let verification = join_all((0..3).map(|_| passed(&court))).await.remove(1);
    let (receipt, keys) = (
        court.agent.receipt(&verification).await,
        Keys::parse(&court.agent.get("/log/key").await.to_string()).unwrap(),
    );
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
        for (at, c) in signed.char_indices() {
            let changed = format!(
                "{}{}{}",
                &signed[..at],
                if c == 'Q' { 'g' } else { 'Q' },
                &signed[at + c.len_utf8()..]
            );
            assert!(!valid_with(pointer, changed.into()), "{pointer} at {at}");
        }
    }
    let leaf = receipt["leaf_index"].as_u64().unwrap();
    assert!(
        !valid_with("/leaf_index", json!(leaf ^ 1))
            && !valid_with("/tree_size", json!(7))
            && !valid_with("/inclusion_proof", json!([]))
    );
}

#[tokio::test]
async fn the_database_refuses_to_change_the_log_and_an_audit_finds_any_change() {
    let court = Court::up().await;
    join_all((0..3).map(|_| passed(&court))).await;
    let (checkpoint, db) = (
        saved(&court.agent.get("/log/checkpoint").await),
        court.muster.database().await,
    );
    let forbidden = [
        "UPDATE verification.log SET payload = ''",
        "DELETE FROM verification.log",
        "TRUNCATE verification.log",
        "UPDATE verification.tasks SET policy = ''",
    ];
    for sql in forbidden {
        assert!(
            sqlx::raw_sql(sql)
                .execute(&db)
                .await
                .unwrap_err()
                .to_string()
                .contains("not allowed"),
            "{sql}"
        );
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
    let edits =
        edits.map(|edit| format!("UPDATE verification.log SET {edit} WHERE leaf_index = 3"));
    for sql in edits
        .into_iter()
        .chain([3, 5].map(|leaf| format!("DELETE FROM verification.log WHERE leaf_index = {leaf}")))
    {
        tamper(&court, &sql).await;
        let (code, printed) = audit(&court, &["--checkpoint", &checkpoint]).await;
        assert!(
            code == 1 && (printed.contains("row 3") || printed.contains("shorter")),
            "{sql}: {printed}"
        );
        tamper(
            &court,
            "DELETE FROM verification.log; INSERT INTO verification.log TABLE honest",
        )
        .await;
    }
    let direct = run(
        &["log", "audit", "--checkpoint", &checkpoint],
        &[(
            "MUSTER_DATABASE_URL",
            court.muster.setting("MUSTER_DATABASE_URL"),
        )],
    )
    .await;
    assert!(
        direct.0 == 0
            && direct.1.contains("6 receipts")
            && direct == audit(&court, &["--checkpoint", &checkpoint]).await,
        "{direct:?}"
    );
}

#[tokio::test]
async fn neither_a_rotation_nor_an_open_restore_looks_like_tampering() {
    let court = Court::up().await;
    let (admin, empty) = (
        court.muster.admin(),
        saved(&court.agent.get("/log/checkpoint").await),
    );
    let (old, old_key) = (passed(&court).await, admin.get("/log/key").await);
    let new_key = admin.ok("POST /log/key/rotate", json!({})).await;
    assert_eq!(
        audit(
            &court,
            &["--checkpoint", &saved(&admin.get("/log/checkpoint").await)]
        )
        .await
        .0,
        0
    );
    let new = passed(&court).await;
    let verifies = async |of: &Value, key: &str| {
        run(
            &[
                "receipt",
                "verify",
                &saved(&admin.receipt(of).await),
                "--key",
                key,
            ],
            &[],
        )
        .await
        .0 == 0
    };
    let (all_keys, old_public) = (
        saved(&admin.get("/log/key").await),
        text(&old_key["public_key"]),
    );
    assert!(
        verifies(&old, old_public).await
            && verifies(&old, &all_keys).await
            && verifies(&new, text(&new_key["public_key"])).await
    );
    assert!(!verifies(&new, old_public).await);
    assert_eq!(
        audit(&court, &["--checkpoint", &empty, "--key", old_public])
            .await
            .0,
        0
    );

    let before_the_restore = saved(&admin.get("/log/checkpoint").await);
    tamper(&court, "DELETE FROM verification.log WHERE leaf_index >= 2").await;
    assert_eq!(
        audit(&court, &["--checkpoint", &before_the_restore])
            .await
            .0,
        1
    );
    admin
        .ok(
            "POST /log/key/rotate",
            json!({"new_origin": true, "compromised_key_ids": [old_key["key_id"]]}),
        )
        .await;
    passed(&court).await;
    let (code, printed) = audit(&court, &["--checkpoint", &before_the_restore]).await;
    assert!(
        code == 2
            && printed.contains("restored to 2 receipts")
            && printed.contains("compromised: 1"),
        "{printed}"
    );
    assert!(!verifies(&old, &saved(&admin.get("/log/key").await)).await);
}

#[tokio::test]
async fn a_replica_with_another_secret_signs_nothing_until_the_key_is_rotated() {
    let mut court = Court::of(Muster::split().await).await;
    let task = court.task(json!({"obligations": [external("ci")]})).await;
    court.claim(&task, json!({})).await;
    court.muster.kill("verification");
    court.muster.env.push((
        "MUSTER_SIGNING_SECRET".into(),
        "another secret of 32 characters or more".into(),
    ));
    court.muster.start("verification").await;
    court
        .agent
        .call(&format!("POST {task}/claims"), json!({}))
        .await
        .refused(503, "unavailable");
    court
        .muster
        .admin()
        .ok("POST /log/key/rotate", json!({}))
        .await;
    court.claim(&task, json!({})).await;
    assert!(audit(&court, &[]).await.1.contains("intact: 2 receipts"));
}

#[tokio::test]
async fn two_replicas_and_kill_9_leave_no_gap_or_fork_and_lose_no_receipt() {
    let mut court = Court::of(Muster::split().await).await;
    let replica = court.muster.replica("verification").await;
    let acknowledged = Mutex::new(Vec::new());
    let count = || acknowledged.lock().unwrap().len();
    let worker = async |index: usize| {
        let on = |client: &Client| {
            if index.is_multiple_of(2) {
                client.clone()
            } else {
                client.through(Door::Grpc).on(&replica)
            }
        };
        let (agent, runner, person) = (on(&court.agent), on(&court.runner), on(&court.person));
        let succeeded = |reply: Reply| (reply.status < 300).then_some(reply.body);
        for _ in 0..40 {
            let task = succeeded(
                person
                    .call(
                        "POST /tasks",
                        json!({"title": "t", "obligations": [external("ci")]}),
                    )
                    .await,
            )?;
            let step = async |step: &str| {
                succeeded(
                    agent
                        .call(
                            &format!("POST /tasks/{}/{step}", text(&task["task_id"])),
                            json!({}),
                        )
                        .await,
                )
            };
            step("take").await?;
            let claimed = step("claims").await?;
            acknowledged
                .lock()
                .unwrap()
                .push(claimed["receipt_id"].clone());
            let found = succeeded(runner.post(&claimed, json!([finding("ci", "holds")])).await)?;
            acknowledged
                .lock()
                .unwrap()
                .push(found["receipt_id"].clone());
        }
        Some(())
    };
    let crash = async {
        eventually("the load is under way", async || {
            (count() >= 30).then_some(())
        })
        .await;
        let earlier = court.agent.get("/log/checkpoint").await;
        for (victim, after) in [(&court.muster, 80), (&replica, 130)] {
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

    court.muster.start("verification").await;
    passed(&court).await;
    let logged = each(
        &json!(court.person.all("/log/entries", "entries").await),
        "receipt_id",
    );
    assert!(
        acknowledged
            .into_inner()
            .unwrap()
            .iter()
            .all(|receipt| logged.contains(receipt))
    );
    assert_eq!(
        audit(&court, &["--checkpoint", &saved(&earlier)]).await.0,
        0
    );

    let keys = Keys::parse(&court.agent.get("/log/key").await.to_string()).unwrap();
    let [earlier, latest] = [earlier, court.agent.get("/log/checkpoint").await]
        .map(|it| Checkpoint::open(text(&it["checkpoint"]), &keys.current).unwrap());
    let proof = court
        .muster
        .client(Door::Http)
        .get(&format!(
            "/log/consistency?from={}&to={}",
            earlier.size, latest.size
        ))
        .await["proof"]
        .take();
    let proof: Vec<_> = proof
        .as_array()
        .unwrap()
        .iter()
        .map(|hash| tree::Hash::parse_hash(text(hash)).unwrap())
        .collect();
    assert!(latest.size == logged.len() as u64 && tree::extends(&latest, &earlier, &proof));
}
