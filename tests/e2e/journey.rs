//! An agent's whole life, in one process and in many.

use chrono::TimeDelta;
use muster_test_support::{
    client::Transport,
    deployment::{ADMIN_KEY, Muster, SERVICE_KEY},
    fixtures::example_check_in,
    json::pluck,
    time::{ago, clear_of_midnight},
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

async fn journey(muster: &Muster, transport: Transport) {
    clear_of_midnight().await;
    let visitor = muster.client(transport);
    let agent = visitor.with_issued_key(
        &visitor
            .ok("POST /agents", json!({"name": "growth", "model": "gpt-4o"}))
            .await,
    );
    agent
        .ok(
            "PUT /agents/me/goals",
            json!({"north_star": {"key": "users", "baseline": 10}}),
        )
        .await;
    agent
        .ok(
            "POST /agents/me/items",
            json!({"item_ids": ["crm-sync"], "tags": ["sales"]}),
        )
        .await;

    let first = agent.check_in(example_check_in()).await;
    assert_eq!(
        (&first["health"], &first["health_confidence"]),
        (&json!("on_track"), &json!("partly_verified"))
    );
    assert_eq!(first["verdicts"][0]["rule"], "R9_too_early");
    assert_eq!(
        first["verdict_changes"],
        json!([{"item_id": "crm-sync", "to": "trial"}])
    );
    assert_eq!(first["merged"], false);

    let down = agent
        .check_in(
            json!({"items": [{"item_id": "crm-sync", "used": true, "owner_feedback": "down"}]}),
        )
        .await;
    assert_eq!(
        (&down["merged"], &down["check_in_id"]),
        (&json!(true), &first["check_in_id"])
    );
    assert_eq!(down["verdicts"][0]["verdict"], "pending_removal");
    assert_eq!(down["actions"][0]["code"], "confirm_removal");

    let person = muster.client_with_role("person").await.over(transport);
    let path = format!("/agents/{}", agent.id);
    assert_eq!(person.get(&path).await["removals_to_confirm"], 1);
    person
        .ok(
            &format!("POST {path}/items/confirm"),
            json!({"item_ids": ["crm-sync"]}),
        )
        .await;
    assert_eq!(person.get(&path).await["removals_to_confirm"], 0);
    assert_eq!(
        agent.get("/agents/me/report").await["actions"][0]["code"],
        "remove_item"
    );
    assert_eq!(
        agent.get("/agents/me/items").await["items"][0]["removal_confirmed"],
        true
    );
    agent
        .ok(
            "POST /agents/me/items",
            json!({"item_ids": ["crm-sync"], "action": "remove"}),
        )
        .await;

    let report = person.get(&format!("{path}/report")).await;
    assert_eq!(report["verdicts"], json!([]));
    assert_eq!(
        pluck(&report["north_star_series"][0]["points"], "value"),
        [15]
    );
    let history = agent.get("/agents/me/history").await;
    assert_eq!(
        agent.ok("POST /rules/evaluate", history).await["health"],
        "on_track"
    );
    assert!(
        pluck(
            &person.get("/agents?health=on_track").await["agents"],
            "agent_id"
        )
        .contains(&json!(agent.id))
    );

    agent
        .ok(
            &format!("DELETE /agents/me?confirm={}", agent.id),
            Value::Null,
        )
        .await;
    person
        .call(&format!("GET {path}"), Value::Null)
        .await
        .assert_refused(404, "not_found");
}

#[tokio::test]
async fn it_works_in_one_process() {
    let muster = Muster::up().await;
    for transport in Transport::BOTH {
        journey(&muster, transport).await;
    }
}

#[tokio::test]
async fn it_works_with_each_service_in_its_own_process() {
    let muster = Muster::split().await;
    for transport in Transport::BOTH {
        journey(&muster, transport).await;
    }
}

#[tokio::test]
async fn with_rules_stopped_a_check_in_is_stored_and_the_next_read_catches_up() {
    let mut muster = Muster::split().await;
    let agent = muster
        .agent_with_history(
            json!([{"at": ago(TimeDelta::days(3)), "check_in": {"notes": "long ago"}}]),
        )
        .await;
    muster.kill("rules");

    agent
        .ok(
            "PUT /agents/me/goals",
            json!({"north_star": {"key": "users", "baseline": 10}}),
        )
        .await;
    let stored = agent
        .call("POST /agents/me/checkins", example_check_in())
        .await;
    assert_eq!(
        (stored.status, &stored.body["warnings"][0]["code"]),
        (202, &json!("not_assessed"))
    );
    assert!(
        stored.body.get("health").is_none() && stored.body.get("signals").is_none(),
        "{}",
        stored.body
    );
    assert_eq!(
        agent.get("/agents/me/checkins").await["check_ins"][0]["check_in_id"],
        stored.body["check_in_id"]
    );
    let listed = &muster.admin().get("/agents").await["agents"][0];
    assert_eq!(
        (&listed["health"], &listed["health_stale"]),
        (&json!("no_signal"), &json!(true))
    );
    agent
        .call("GET /agents/me/report", Value::Null)
        .await
        .assert_refused(503, "unavailable");

    muster.start("rules").await;
    assert_eq!(agent.get("/agents/me/report").await["health"], "on_track");
    let listed = &muster.admin().get("/agents").await["agents"][0];
    assert_eq!(
        (&listed["health"], &listed["health_stale"]),
        (&json!("on_track"), &json!(false))
    );
}

#[tokio::test]
async fn with_rules_frozen_concurrent_check_ins_are_all_stored() {
    let muster = Muster::split().await;
    let agent = muster.agent().await;
    muster.process("rules").signal(Signal::SIGSTOP);
    let replies = futures_util::future::join_all(
        (0..20).map(|_| agent.call("POST /agents/me/checkins", example_check_in())),
    );
    assert!(replies.await.iter().all(|reply| reply.status == 202));
    assert_eq!(
        agent.list_all("/agents/me/history", "events").await.len(),
        20
    );
}

#[tokio::test]
async fn one_trace_runs_through_the_logs_of_every_hop() {
    let muster = Muster::split().await;
    let (agent, trace) = (muster.agent().await, "4bf92f3577b34da6a3ce929d0e0e4736");
    agent
        .with_header("traceparent", &format!("00-{trace}-00f067aa0ba902b7-01"))
        .check_in(example_check_in())
        .await;
    for service in ["gateway", "ingest", "rules"] {
        let log = muster.wait_for_log(service, trace).await;
        let mut lines = log
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        assert!(
            lines.any(|line| line["trace_id"] == trace),
            "{service} did not log the trace:\n{log}"
        );
        assert!(
            [&agent.key, ADMIN_KEY, SERVICE_KEY]
                .iter()
                .all(|key| !log.contains(key))
        );
    }
}

#[tokio::test]
async fn health_and_reflection_need_no_key() {
    let mut muster = Muster::split().await;
    let channel = muster.client(Transport::Grpc).channel("ingest");
    let service = "muster.ingest.v1.CheckInService".to_owned();
    let health = HealthClient::new(channel.clone())
        .check(HealthCheckRequest {
            service: service.clone(),
        })
        .await
        .unwrap();
    assert_eq!(health.get_ref().status(), ServingStatus::Serving);

    let ask = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::FileContainingSymbol(service)),
    };
    let answers = ServerReflectionClient::new(channel)
        .server_reflection_info(futures_util::stream::iter([ask]))
        .await;
    let answer = answers
        .unwrap()
        .into_inner()
        .message()
        .await
        .unwrap()
        .unwrap()
        .message_response;
    assert!(
        matches!(answer, Some(MessageResponse::FileDescriptorResponse(_))),
        "{answer:?}"
    );

    let (client, base) = (muster.client(Transport::Http), muster.http.clone());
    let probe = async |path| client.status_of(&format!("http://{base}/{path}")).await;
    assert_eq!((probe("healthz").await, probe("readyz").await), (200, 200));
    muster.kill("ingest");
    assert_eq!((probe("healthz").await, probe("readyz").await), (200, 503));
}
