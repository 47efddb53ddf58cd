//! Walks every RPC in the descriptors with every kind of caller.

use muster_proto::contract::{self, Method};
use muster_test_support::{
    client::{Client, Transport},
    deployment::{Muster, SERVICE_KEY},
    json::pluck,
    reply::Reply,
};
use serde_json::json;

const ROLES: &[&str] = &["agent", "platform", "person", "runner", "judge", "admin"];

/// The callers that hold no role: with no key, with the services' key, and with a made-up key.
const OTHER_CALLERS: &[&str] = &["nobody", "service", "unknown"];

/// Who may call each method. This is written apart from the annotations, so that a slip in one of
/// them shows.
fn allowed_callers(method: &Method) -> Vec<&'static str> {
    match method.name.as_str() {
        "ReconsiderMood" => [ROLES, OTHER_CALLERS].concat(),
        "ReportMood" => vec!["agent"],
        "RateDay" => vec!["person"],
        "GetMoodPolicy" | "GetLogKey" | "GetCheckpoint" | "GetConsistency" | "GetRules"
        | "RegisterAgent" | "OfferMood" | "AnswerChallenge" => [ROLES, &["nobody"]].concat(),
        // Who may decide and who may find depends on the task, so `verdicts` tests those.
        "DecideTask" | "PostFindings" | "ListTasks" | "GetTask" | "GetVerification"
        | "GetEvidence" | "GetReceipt" | "SearchCatalog" | "Evaluate" | "RotateKey"
        | "GetMoodToday" | "GetMoodTrends" | "GetRatings" | "ListPrices" => ROLES.to_vec(),
        "TellNews" | "Advance" | "Authenticate" | "DescribeActor" => vec!["service"],
        "PutCatalog" | "CreateWebhook" | "ListWebhooks" | "DeleteWebhook" | "ListDeliveries"
        | "ResendDelivery" | "RecordCalibration" | "RotateLogKey" | "CreateKey" | "ListKeys"
        | "RevokeKey" | "ImportHistory" | "PutPrices" => vec!["admin"],
        "ListCalibrations" | "ListLogEntries" => vec!["person", "admin"],
        "CaptureBaseline" | "TryBaseline" | "Compare" | "CreateTask" | "ListAgents"
        | "SetCadence" => {
            vec!["platform", "person", "admin"]
        }
        "GetRecommendations" | "GetAgent" | "ListItems" | "ListCheckIns" | "GetReport"
        | "ExportHistory" | "GetUsage" => vec!["agent", "platform", "person", "admin"],
        "TakeTask" | "ClaimDone" | "UpdateAgent" | "SetGoals" | "UpdateItems" | "SubmitCheckIn" => {
            vec!["agent", "platform"]
        }
        "DeleteAgent" | "RotateAgentKey" => vec!["agent", "platform", "admin"],
        "PutTemplate" | "DeleteTemplate" => vec!["person", "admin"],
        "GetTemplate" | "ListTemplates" => ROLES.to_vec(),
        "OpenTask" => vec!["agent", "platform"],
        "ReleaseTask" => vec!["agent", "platform", "person", "admin"],
        "ConfirmRemoval" | "GetInbox" => vec!["person"],
        "LeaseJob" | "RenewLease" | "ReportJob" => vec!["runner", "judge"],
        other => panic!("say who may call {other}"),
    }
}

/// Issues a key with this role, and returns a client that holds it.
async fn issue_key(admin: &Client, role: &str) -> Client {
    let issued = admin
        .ok("POST /keys", json!({"name": "n", "role": role}))
        .await;

    admin.with_issued_key(&issued)
}

/// Registers an agent that belongs to the platform, and returns its client.
async fn register_agent(platform: &Client) -> Client {
    let registered = platform.ok("POST /agents", json!({"name": "n"})).await;
    platform.with_issued_key(&registered)
}

/// A valid request about `agent`, so that only access can be the reason for a refusal.
async fn attempt(client: &Client, method: &'static Method, agent: &str) -> Reply {
    if method.route().is_none() {
        return client.send_grpc(method, Vec::new()).await;
    }

    let route = method
        .rules
        .route
        .replace("{agent_id}", agent)
        .replace(['{', '}'], "");
    let body = match method.name.as_str() {
        "UpdateItems" | "ConfirmRemoval" => json!({"item_ids": ["a"]}),
        "SubmitCheckIn" => json!({"notes": "n"}),
        "SetCadence" => json!({"cadence": "daily"}),
        "DeleteAgent" => json!({"confirm": agent}),
        _ => json!({}),
    };

    client.call(&route, body).await
}

/// Calls the method as `caller`, and asserts that it is admitted or refused as it should be.
async fn assert_access(
    admin: &Client,
    method: &'static Method,
    transport: Transport,
    caller: &str,
) {
    // These are new each time: a call that is let in may delete the agent or replace the key.
    let platform = issue_key(admin, "platform").await;
    let agent = register_agent(&platform).await;
    let client = match caller {
        "nobody" => admin.without_key(),
        "service" => admin.with_key(SERVICE_KEY),
        "unknown" => admin.with_key("muster_agent_0000"),
        "agent" => agent.clone(),
        "platform" => platform,
        role => issue_key(admin, role).await,
    };

    let reply = attempt(&client.over(transport), method, &agent.id).await;

    let context = format!(
        "{caller} calling {} over {transport:?}: {} {}",
        method.name, reply.status, reply.body
    );
    if allowed_callers(method).contains(&caller) {
        assert!(
            matches!(reply.status, 200 | 201 | 400 | 404 | 409),
            "{context}"
        );
    } else if ROLES.contains(&caller) {
        assert_eq!(reply.status, 403, "{context}");
    } else {
        assert_eq!(reply.status, 401, "{context}");
    }
}

#[tokio::test]
async fn every_rpc_admits_exactly_the_callers_that_it_should() {
    let muster = Muster::split().await;
    let admin = muster.admin();

    for method in contract::methods() {
        for transport in Transport::BOTH {
            for caller in ROLES.iter().chain(OTHER_CALLERS) {
                assert_access(&admin, method, transport, caller).await;
            }
        }
    }
}

#[tokio::test]
async fn no_rpc_lets_another_agent_or_platform_near_an_agent() {
    let muster = Muster::up().await;
    let owner = muster.client_with_role("platform").await;

    let agent = register_agent(&owner).await;
    let strangers = [
        muster.agent().await,
        muster.client_with_role("platform").await,
    ];
    let about_an_agent: Vec<_> = contract::methods()
        .iter()
        .filter(|method| method.rules.route.contains("{agent_id}"))
        .collect();
    assert!(about_an_agent.len() >= 13);

    for method in about_an_agent {
        for stranger in &strangers {
            for transport in Transport::BOTH {
                attempt(&stranger.over(transport), method, &agent.id)
                    .await
                    .assert_refused(403, "permission_denied");
            }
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
    assert!(!internal.is_empty());
    assert!(internal.iter().all(|method| method.route().is_none()));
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
            let reply = register(muster.client_with_role(role).await).await;
            assert!(reply.body["api_key"].is_string());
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
