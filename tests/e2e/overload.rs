//! More than a server can take, in number and in size.

use std::time::{Duration, Instant};

use futures_util::{
    StreamExt,
    future::join_all,
    stream::{self, FuturesUnordered},
};
use muster_common::auth::role_name;
use muster_proto::contract::{self, Kind, Message, Shape};
use muster_test_support::{
    client::Transport, deployment::Muster, fixtures::example_check_in, json::text,
};
use serde_json::{Value, json};

#[tokio::test]
async fn a_flood_on_a_stuck_database_is_refused_quickly_in_bounded_memory() {
    let muster = Muster::up_with(&[
        ("MUSTER_MAX_IN_FLIGHT", "16"),
        ("MUSTER_DATABASE_CONNECTIONS", "24"),
    ])
    .await;
    let (agent, db) = (muster.agent().await, muster.database().await);
    agent.check_in(example_check_in()).await;
    let before = muster.process("up").peak_megabytes();
    let mut stuck = db.begin().await.unwrap();
    sqlx::raw_sql("LOCK ingest.states")
        .execute(&mut *stuck)
        .await
        .unwrap();

    // Whichever request finds a free place keeps it, so of seventeen the one that comes back shows that none is left.
    let mut first = FuturesUnordered::from_iter(
        (0..17).map(|_| agent.call("POST /agents/me/checkins", example_check_in())),
    );
    first
        .next()
        .await
        .unwrap()
        .assert_refused(503, "overloaded");
    let admitted = first.collect::<Vec<_>>();
    let flood = async {
        let one = async |n: usize| {
            let (started, client) = (
                Instant::now(),
                agent.over(Transport::BOTH[usize::from(n >= 2000)]),
            );
            let reply = client
                .call("POST /agents/me/checkins", example_check_in())
                .await;
            assert_eq!(reply.assert_refused(503, "overloaded").retry_after(), 1);
            started.elapsed()
        };
        let mut waits: Vec<_> = stream::iter(0..4000)
            .map(one)
            .buffer_unordered(200)
            .collect()
            .await;
        waits.sort();
        println!(
            "refused in {:?} at the median, and {:?} at most",
            waits[2000], waits[3999]
        );
        assert!(waits[2000] < Duration::from_secs(2));
        stuck.rollback().await.unwrap();
    };
    let (admitted, ()) = tokio::join!(admitted, flood);
    assert!(admitted.iter().all(|reply| reply.status == 200));

    // 640 MB in all, each just inside the limit for one request.
    let (admin, route) = (muster.admin(), format!("POST /agents/{}/history", agent.id));
    let large = join_all((0..40).map(|_| admin.send_http(&route, vec![b'x'; 16_000_000]))).await;
    assert!(
        large
            .iter()
            .all(|reply| matches!(reply.status, 0 | 400 | 503))
            && large.iter().any(|it| it.status == 503)
    );
    if let Some((before, after)) = before.zip(muster.process("up").peak_megabytes()) {
        println!("memory rose from {before} MB to {after} MB");
        assert!(after - before < 250);
    }
    assert_eq!(
        agent.list_all("/agents/me/history", "events").await.len(),
        17
    );
}

/// For each limit that a field of `message` states: its path, and a body that goes just past it.
fn past_limits(message: &Message) -> Vec<(String, Value)> {
    let mut cases = Vec::new();
    for field in message.json_fields() {
        let (limits, name) = (&field.limits, &field.name);
        let mut past = Vec::new();
        match &field.kind {
            Kind::Message(inner) if inner.wrapped().is_none() => past.extend(
                past_limits(inner)
                    .into_iter()
                    .map(|(path, body)| (format!(".{path}"), body)),
            ),
            Kind::Text => past.extend(
                limits
                    .max_chars
                    .map(|max| (String::new(), "x".repeat(max as usize + 1).into())),
            ),
            Kind::Int32 | Kind::Int64 | Kind::Double => past.extend(
                limits
                    .max
                    .map(|max| (String::new(), json!(max * 2.0 + 1.0))),
            ),
            _ => {}
        }
        cases.extend(past.into_iter().map(|(path, value)| match field.shape {
            Shape::List => (format!("{name}[0]{path}"), json!({name: [value]})),
            Shape::Map => (name.clone(), json!({name: {"k": value}})),
            Shape::Plain | Shape::Optional => (format!("{name}{path}"), json!({name: value})),
        }));
        let entry = |n| {
            if matches!(field.kind, Kind::Message(_)) {
                json!({})
            } else {
                json!(format!("{n}"))
            }
        };
        cases.extend(limits.max_items.map(|max| match field.shape {
            Shape::Map => (
                name.clone(),
                json!({name: Value::from_iter((0..=max).map(|n| (format!("k{n}"), entry(n))))}),
            ),
            _ => (
                name.clone(),
                json!({name: Value::from_iter((0..=max).map(entry))}),
            ),
        }));
    }
    cases
}

#[tokio::test]
async fn input_past_each_limit_in_the_contract_is_refused_by_name() {
    let (muster, mut tried, mut missed) = (Muster::up().await, 0, Vec::new());
    for method in contract::methods()
        .iter()
        .filter(|method| method.route().is_some())
    {
        let client = match method.rules.roles().next().map(role_name).as_deref() {
            Some("agent") => muster.agent().await,
            Some(role) => muster.client_with_role(role).await,
            None => muster.admin(),
        };
        let (route, too_large) = (
            method.rules.route.replace(['{', '}'], ""),
            vec![b' '; method.max_request_bytes() + 1],
        );
        client
            .send_http(&route, too_large)
            .await
            .assert_refused(413, "payload_too_large");
        for (path, body) in past_limits(&method.input)
            .into_iter()
            .filter(|(path, _)| !method.rules.route.contains(&format!("{{{path}}}")))
        {
            let reply = client.call(&route, body).await;
            let named = reply.body["error"]["fields"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|it| text(&it["path"]).starts_with(&path));
            if !(reply.status == 400 && named || reply.status == 413) {
                missed.push(format!("{route} {path}: {:.300}", reply.body.to_string()));
            }
            tried += 1;
        }
    }
    println!("{tried} limits");
    assert!(tried > 200 && missed.is_empty(), "{missed:#?}");
}
