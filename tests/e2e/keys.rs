//! Issuing, listing, rotating and revoking keys.

use std::time::{Duration, Instant};

use muster_test_support::{
    client::{Client, Transport},
    deployment::Muster,
    json::{pluck, text},
    time::eventually,
};
use serde_json::{Value, json};

/// Whether the client's key is accepted. A refusal must be for the key, and for nothing else.
async fn works(client: &Client) -> bool {
    let reply = client.call("POST /rules/evaluate", json!({})).await;
    if reply.status == 200 {
        return true;
    }

    reply.assert_refused(401, "unauthenticated");
    false
}

#[tokio::test]
async fn a_key_is_shown_once_and_stored_hashed() {
    let muster = Muster::up().await;
    let person = muster.client_with_role("person").await;
    let listed = muster.admin().get("/keys").await;

    assert_eq!(pluck(&listed["keys"], "actor_id"), vec![json!(person.id)]);
    assert_eq!(pluck(&listed["keys"], "role"), ["person"]);
    assert!(!listed.to_string().contains(&person.key));

    let hash: Vec<u8> = sqlx::query_scalar("SELECT hash FROM ingest.keys")
        .fetch_one(&muster.database().await)
        .await
        .unwrap();
    assert_eq!(hash, muster_common::auth::hash(&person.key));

    let reply = muster
        .admin()
        .call("POST /keys", json!({"name": "n", "role": "agent"}))
        .await;
    assert_eq!(reply.invalid_fields(), ["role"]);
}

#[tokio::test]
async fn a_revoked_key_stops_working_in_other_services_within_five_seconds() {
    let muster = Muster::split().await;
    let admin = muster.admin();
    let replica = muster.replica("ingest").await;
    let person = muster.client_with_role("person").await;

    let on_replica = person.over(Transport::Grpc).on(&replica);
    on_replica.get("/agents").await;
    assert!(works(&person).await);

    let key = admin.get("/keys").await["keys"][0]["key_id"].take();
    admin
        .ok(&format!("DELETE /keys/{}", text(&key)), Value::Null)
        .await;

    let revoked = Instant::now();

    // The replica still remembers the key, which must not be enough to get a new one.
    on_replica
        .call("POST /keys/rotate", json!({}))
        .await
        .assert_refused(401, "unauthenticated");

    let refused = async || {
        let asked = revoked.elapsed();
        let accepted = works(&person).await;
        assert!(!accepted || asked < Duration::from_secs(5));

        (!accepted).then_some(())
    };

    eventually("the key is refused", refused).await;
    assert_eq!(admin.get("/keys").await["keys"], json!([]));
    assert!(admin.get("/keys?include_revoked=true").await["keys"][0]["revoked_at"].is_string());
}

#[tokio::test]
async fn rotating_ends_the_old_key_unless_an_overlap_is_asked_for() {
    let muster = Muster::up().await;
    let first = muster.agent().await;

    let second = first.with_issued_key(&first.ok("POST /agents/me/rotate", Value::Null).await);
    assert!(!works(&first).await);
    assert!(works(&second).await);

    let rotate_with_overlap = async |client: &Client| {
        let issued = client
            .ok("POST /keys/rotate", json!({"overlap_seconds": 600}))
            .await;

        first.with_issued_key(&issued)
    };

    let third = rotate_with_overlap(&second).await;
    assert!(works(&second).await);
    assert!(works(&third).await);

    let fourth = rotate_with_overlap(&third).await;
    assert!(!works(&second).await);
    assert!(works(&third).await);
    assert!(works(&fourth).await);
    assert_eq!(fourth.id, first.id);
}

#[tokio::test]
async fn only_an_admin_replaces_the_key_of_another_actor() {
    let muster = Muster::up().await;
    let admin = muster.admin();
    let runner = muster.client_with_role("runner").await;

    let theirs = json!({"actor_id": runner.id});
    muster
        .client_with_role("person")
        .await
        .call("POST /keys/rotate", theirs.clone())
        .await
        .assert_refused(403, "permission_denied");

    admin
        .call(&format!("POST /agents/{}/rotate", runner.id), Value::Null)
        .await
        .assert_refused(404, "not_found");

    admin
        .call("POST /keys/rotate", json!({}))
        .await
        .assert_refused(409, "key_is_a_setting");

    let renewed = admin.with_issued_key(&admin.ok("POST /keys/rotate", theirs).await);
    assert!(!works(&runner).await);
    assert!(works(&renewed).await);
}

#[tokio::test]
async fn a_replaced_key_rotates_only_until_its_successor_is_used() {
    let muster = Muster::split().await;
    let old = muster.agent().await;
    let overlap = json!({"overlap_seconds": 600});

    let lost = old.with_issued_key(&old.ok("POST /keys/rotate", overlap.clone()).await);
    let issued = old.ok("POST /keys/rotate", overlap.clone()).await;
    let new = old.with_issued_key(&issued);
    assert!(!works(&lost).await);
    assert!(works(&new).await);

    for route in ["POST /keys/rotate", "POST /agents/me/rotate"] {
        let reply = old.call(route, overlap.clone()).await;
        reply.assert_refused(409, "key_replaced");
    }
    new.get("/agents/me").await;
    old.get("/agents/me").await;

    // Revoking the successor does not give the old key its right back.
    let revoke = format!("DELETE /keys/{}", text(&issued["key_id"]));
    muster.admin().ok(&revoke, Value::Null).await;
    let reply = old.call("POST /keys/rotate", overlap).await;
    reply.assert_refused(409, "key_replaced");
}
