//! Walks every RPC in the descriptors with every kind of caller.

use muster_proto::contract::{self, Method};
use muster_test_support::{
    client::{Client, Transport},
    deployment::{Muster, SERVICE_KEY},
    json::pluck,
    reply::Reply,
};
use serde_json::json;

const ROLES: [&str; 6] = ["agent", "platform", "person", "runner", "judge", "admin"];

/// Who may call each method, written apart from the annotations so that a slip in one of them shows.
fn allowed(method: &Method) -> &'static str {
    match method.name.as_str() {
        "ReconsiderMood" => "nobody service unknown agent platform person runner judge admin",
        "ReportMood" => "agent",
        "RateDay" => "person",
        "GetMoodPolicy" | "GetLogKey" | "GetCheckpoint" | "GetConsistency" | "GetRules"
        | "RegisterAgent" | "OfferMood" | "AnswerChallenge" => {
            "nobody agent platform person runner judge admin"
        }
        // Who may decide and who may find depends on the task, so `verdicts` tests those.
        "DecideTask" | "PostFindings" | "ListTasks" | "GetTask" | "GetVerification"
        | "GetEvidence" | "GetReceipt" | "SearchCatalog" | "Evaluate" | "RotateKey"
        | "GetMoodToday" | "GetMoodTrends" | "GetRatings" => {
            "agent platform person runner judge admin"
        }
        "TellNews" | "Advance" | "Authenticate" | "DescribeActor" => "service",
        "PutCatalog" | "CreateWebhook" | "ListWebhooks" | "DeleteWebhook" | "ListDeliveries"
        | "ResendDelivery" | "RecordCalibration" | "RotateLogKey" | "CreateKey" | "ListKeys"
        | "RevokeKey" | "ImportHistory" => "admin",
        "ListCalibrations" | "ListLogEntries" => "person admin",
        "CaptureBaseline" | "Compare" | "CreateTask" | "ListAgents" => "platform person admin",
        "GetRecommendations" | "GetAgent" | "ListItems" | "ListCheckIns" | "GetReport"
        | "ExportHistory" => "agent platform person admin",
        "TakeTask" | "ClaimDone" | "UpdateAgent" | "SetGoals" | "UpdateItems" | "SubmitCheckIn" => {
            "agent platform"
        }
        "DeleteAgent" | "RotateAgentKey" => "agent platform admin",
        "ConfirmRemoval" | "GetInbox" => "person",
        "LeaseJob" | "RenewLease" | "ReportJob" => "runner judge",
        other => panic!("say who may call {other}"),
    }
}

/// A valid request about `agent`, so that only access can be the reason for a refusal.
async fn attempt(client: &Client, method: &'static Method, agent: &str) -> Reply {
    let body = match method.name.as_str() {
        "UpdateItems" | "ConfirmRemoval" => json!({"item_ids": ["a"]}),
        "SubmitCheckIn" => json!({"notes": "n"}),
        "DeleteAgent" => json!({"confirm": agent}),
        _ => json!({}),
    };
    match method.route() {
        Some(_) => {
            client
                .call(
                    &method
                        .rules
                        .route
                        .replace("{agent_id}", agent)
                        .replace(['{', '}'], ""),
                    body,
                )
                .await
        }
        None => client.send_grpc(method, Vec::new()).await,
    }
}

#[tokio::test]
async fn every_rpc_admits_exactly_the_callers_that_it_should() {
    let muster = Muster::split().await;
    let admin = muster.admin();
    let issue = async |role| {
        admin.with_issued_key(
            &admin
                .ok("POST /keys", json!({"name": "n", "role": role}))
                .await,
        )
    };
    for (method, transport) in contract::methods()
        .iter()
        .flat_map(|method| Transport::BOTH.map(|transport| (method, transport)))
    {
        for caller in ROLES.into_iter().chain(["nobody", "service", "unknown"]) {
            // New each time: a call that is let in may delete the agent or replace the key.
            let platform = issue("platform").await;
            let agent =
                admin.with_issued_key(&platform.ok("POST /agents", json!({"name": "n"})).await);
            let client = match caller {
                "nobody" => admin.without_key(),
                "service" => admin.with_key(SERVICE_KEY),
                "unknown" => admin.with_key("muster_agent_0000"),
                "agent" => agent.clone(),
                "platform" => platform,
                role => issue(role).await,
            };
            let reply = attempt(&client.over(transport), method, &agent.id).await;
            let context = format!(
                "{caller} calling {} over {transport:?}: {} {}",
                method.name, reply.status, reply.body
            );
            match allowed(method).split(' ').any(|role| role == caller) {
                true => assert!(
                    matches!(reply.status, 200 | 201 | 400 | 404 | 409),
                    "{context}"
                ),
                false => assert_eq!(
                    reply.status,
                    if ROLES.contains(&caller) { 403 } else { 401 },
                    "{context}"
                ),
            }
        }
    }
}

#[tokio::test]
async fn no_rpc_lets_another_agent_or_platform_near_an_agent() {
    let muster = Muster::up().await;
    let owner = muster.client_with_role("platform").await;
    let agent = owner.with_issued_key(&owner.ok("POST /agents", json!({"name": "n"})).await);
    let strangers = [
        muster.agent().await,
        muster.client_with_role("platform").await,
    ];
    let about_an_agent: Vec<_> = contract::methods()
        .iter()
        .filter(|it| it.rules.route.contains("{agent_id}"))
        .collect();
    assert!(about_an_agent.len() >= 13);
    for method in about_an_agent {
        for stranger in strangers
            .iter()
            .flat_map(|stranger| Transport::BOTH.map(|transport| stranger.over(transport)))
        {
            attempt(&stranger, method, &agent.id)
                .await
                .assert_refused(403, "permission_denied");
        }
    }
    assert_eq!(strangers[1].get("/agents").await["agents"], json!([]));
    assert_eq!(
        pluck(&owner.get("/agents").await["agents"], "agent_id"),
        [json!(agent.id)]
    );
    assert_eq!(agent.get("/agents/me/history").await["events"], json!([]));
}

#[test]
fn a_method_for_services_has_no_route() {
    let internal: Vec<_> = contract::methods()
        .iter()
        .filter(|method| method.rules.services)
        .collect();
    assert!(!internal.is_empty() && internal.iter().all(|method| method.route().is_none()));
}

#[tokio::test]
async fn closed_registration_takes_an_admin_a_person_or_a_platform() {
    let muster = Muster::up_with(&[("MUSTER_REGISTRATION", "closed")]).await;
    for transport in Transport::BOTH {
        let register = async |client: Client| {
            client
                .over(transport)
                .call("POST /agents", json!({"name": "n"}))
                .await
        };
        register(muster.client(transport))
            .await
            .assert_refused(401, "unauthenticated");
        register(muster.agent().await)
            .await
            .assert_refused(403, "permission_denied");
        register(muster.client_with_role("runner").await)
            .await
            .assert_refused(403, "permission_denied");
        for role in ["admin", "person", "platform"] {
            assert!(
                register(muster.client_with_role(role).await).await.body["api_key"].is_string()
            );
        }
    }
}

#[tokio::test]
async fn a_page_of_another_origin_is_refused() {
    let muster = Muster::up().await;
    let register = async |origin: &str| {
        muster
            .client(Transport::Http)
            .with_header("origin", origin)
            .send_http("POST /agents", r#"{"name":"n"}"#)
            .await
    };
    register("https://example.com")
        .await
        .assert_refused(403, "cross_origin");
    register("null").await.assert_refused(403, "cross_origin");
    assert_eq!(
        register(&format!("http://{}", muster.http)).await.status,
        201
    );
}
