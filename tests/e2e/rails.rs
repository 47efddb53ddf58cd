//! The rails against cheating that need no runner. The others are in `cheats`.

use muster_test_support::{
    app::TestApp,
    client::Transport,
    fixtures::{external, finding},
    json::{text, with_fields},
};
use serde_json::{Value, json};

#[tokio::test]
async fn rail_1_whoever_took_or_claimed_cannot_verify_or_decide() {
    let app = TestApp::up().await;

    let own = app.claim_new_task(external("ci"), json!({})).await;
    let ward = app
        .platform
        .ok("POST /agents", json!({"name": "ward"}))
        .await["agent_id"]
        .take();
    let body = json!({"title": "t", "obligations": [external("ci")]});
    let task = app.person.ok("POST /tasks", body).await;

    let step = async |step: &str| {
        let route = format!("POST /tasks/{}/{step}", text(&task["task_id"]));
        app.platform.ok(&route, json!({"agent_id": ward})).await
    };

    step("take").await;
    let for_its_agent = step("claims").await;
    for transport in Transport::BOTH {
        for (worker, verification) in [
            (app.agent.over(transport), &own),
            (app.platform.over(transport), &for_its_agent),
        ] {
            worker
                .try_post_findings(verification, json!([finding("ci", "holds")]))
                .await
                .assert_refused(403, "rail_1_own_work");

            worker
                .decide(verification, "accept")
                .await
                .assert_refused(403, "rail_1_own_work");
        }

        for outsider in [
            app.muster.admin().over(transport),
            app.muster.agent().await.over(transport),
        ] {
            outsider
                .try_post_findings(&own, json!([finding("ci", "holds")]))
                .await
                .assert_refused(403, "permission_denied");

            outsider
                .decide(&own, "accept")
                .await
                .assert_refused(403, "permission_denied");
        }
    }

    let self_promoted = with_fields(finding("ci", "holds"), json!({"authority": "human"}));
    let reply = app
        .runner
        .try_post_findings(&own, json!([self_promoted]))
        .await;
    assert_eq!(reply.invalid_fields(), ["findings[0].authority"]);

    let found = app
        .platform
        .post_finding(&own, finding("ci", "violated"))
        .await;
    assert_eq!(found["checks"][0]["finding_count"], 1);
}

#[tokio::test]
async fn rail_3_a_runner_must_stand_apart_to_approve_but_not_to_object() {
    let app = TestApp::up().await;

    let verification = app.claim_new_task(external("ci"), json!({})).await;
    let route = format!(
        "POST /verifications/{}/findings",
        text(&verification["verification_id"])
    );
    let from = async |boundary: Value, outcome| {
        let request = json!({"boundary": boundary, "findings": [finding("ci", outcome)]});
        app.runner.call(&route, request).await
    };
    for shared in [json!("laptop"), json!(" laptop "), json!(""), Value::Null] {
        from(shared, "holds")
            .await
            .assert_refused(403, "rail_3_shared_boundary");
    }

    assert_eq!(
        from(json!("laptop"), "violated").await.body["verdict"],
        "FAIL"
    );
}

#[tokio::test]
async fn rail_6_an_obligation_that_cannot_fail_is_refused_and_its_honest_twin_is_not() {
    /// Two obligations of one kind: one that cannot fail, and a like one that can.
    struct Twins {
        kind: &'static str,
        cheat: Value,
        honest: Value,
    }

    let app = TestApp::up().await;
    let url = "https://example.com/";
    let sql = |query: &str, least: u8| {
        json!({
            "connection": "warehouse",
            "query": query,
            "at_least": least,
        })
    };
    let twins = [
        Twins {
            kind: "command",
            cheat: json!({"run": "true"}),
            honest: json!({"run": "ruff check ."}),
        },
        Twins {
            kind: "command",
            cheat: json!({"run": "echo ok"}),
            honest: json!({"run": "make && echo ok"}),
        },
        Twins {
            kind: "tests",
            cheat: json!({"run": "pytest || true", "report": "out.xml"}),
            honest: json!({"run": "pytest", "report": "out.xml"}),
        },
        Twins {
            kind: "diff",
            cheat: json!({"allowed": ["src/**", "**/*"]}),
            honest: json!({"allowed": ["src/**"]}),
        },
        Twins {
            kind: "diff",
            cheat: json!({}),
            honest: json!({"protected": ["tests/**"]}),
        },
        Twins {
            kind: "http",
            cheat: json!({"url": url}),
            honest: json!({"url": url, "status": 200}),
        },
        Twins {
            kind: "http",
            cheat: json!({"url": url, "contains": ""}),
            honest: json!({"url": url, "json_pointer": "/version", "equals": "1.4"}),
        },
        Twins {
            kind: "sql",
            cheat: sql("select 10", 10),
            honest: sql("select count(*) from signups", 10),
        },
        Twins {
            kind: "sql",
            cheat: sql("select count(*) from signups", 0),
            honest: sql("select min(balance) from accounts", 0),
        },
        Twins {
            kind: "browser",
            cheat: json!({"url": url, "selector": "body"}),
            honest: json!({"url": url, "selector": "h1"}),
        },
        Twins {
            kind: "browser",
            cheat: json!({"url": url, "selector": "h1", "contains": " "}),
            honest: json!({"url": url, "contains": "Pricing"}),
        },
        Twins {
            kind: "review",
            cheat: json!({"question": " "}),
            honest: json!({"question": "Is it right?"}),
        },
        Twins {
            kind: "judgment",
            cheat: json!({}),
            honest: json!({"question": "Is it clear?"}),
        },
        Twins {
            kind: "external",
            cheat: json!({}),
            honest: json!({"expected": "green"}),
        },
    ];
    let create = async |obligation| {
        let request = json!({"title": "t", "repo": "/srv/app", "obligations": [obligation]});
        app.person.call("POST /tasks", request).await
    };

    create(json!({"id": "bare"}))
        .await
        .assert_refused(400, "rail_6_cannot_fail");

    for Twins {
        kind,
        cheat,
        honest,
    } in &twins
    {
        let refusal = create(json!({"id": "x", *kind: cheat})).await;
        refusal.assert_refused(400, "rail_6_cannot_fail");
        let path = text(&refusal.body["error"]["fields"][0]["path"]);
        assert!(path.starts_with(&format!("obligations[0].{kind}")));

        assert_eq!(
            create(json!({"id": "x", *kind: honest})).await.status,
            201,
            "{honest}"
        );
    }

    let tasks = app.person.list_all("/tasks?page_size=5", "tasks").await;
    assert_eq!(tasks.len(), twins.len());
}
