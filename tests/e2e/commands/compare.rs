//! Comparing two candidates on a suite, over the API and with `muster compare`.

use muster_test_support::{
    app::TestApp,
    fixtures::{external, finding},
    json::pluck,
    repo::Repo,
    terminal::Terminal,
};
use serde_json::{Value, json};

/// How a candidate's first attempt at a task ends.
enum FirstAttempt {
    Passes,
    Fails,
    NotChecked,
}

#[tokio::test]
async fn a_comparison_names_the_task_that_the_better_candidate_breaks() {
    let app = TestApp::up().await;
    for task in 0..12 {
        let old = match task {
            0 | 1 => FirstAttempt::Passes,
            _ => FirstAttempt::Fails,
        };
        let new = match task {
            0 => FirstAttempt::Fails,
            11 => FirstAttempt::NotChecked,
            _ => FirstAttempt::Passes,
        };

        attempt_twice(
            &app,
            task,
            json!({"candidate": "old", "cost_usd": 0.5}),
            old,
        )
        .await;
        attempt_twice(
            &app,
            task,
            json!({"candidate": "new", "cost_usd": 1.0}),
            new,
        )
        .await;
    }

    let path = "/comparisons?suite=s&baseline=old&candidate=new";
    let found = app.person.get(path).await;
    assert_eq!(found["answer"], "promote");
    assert_eq!(found["tasks"], 12);
    assert_eq!(found["improved"], 9);
    assert_eq!(found["candidate"]["not_checked"], 1);
    assert_eq!(pluck(&found["regressions"], "title"), ["task 0"]);

    // The p-value is two times (1 + 10) in 1024. The bounds are Wilson's for 2 and for 10 of 12,
    // from the textbook formula.
    for (pointer, expected) in [
        ("/p_value", 22.0 / 1024.0),
        ("/baseline/pass_rate_low", 0.046_965_142),
        ("/baseline/pass_rate_high", 0.448_030_862),
        ("/candidate/pass_rate_low", 0.551_969_138),
        ("/candidate/pass_rate_high", 0.953_034_858),
        ("/baseline/cost_per_pass_usd", 3.0),
        ("/candidate/cost_per_pass_usd", 1.2),
    ] {
        let figure = found.pointer(pointer).unwrap().as_f64().unwrap();
        assert!((figure - expected).abs() < 1e-8, "{pointer} of {found}");
    }

    let terminal = Terminal::new(&app, &Repo::new(&[]));
    let printed = terminal.run("muster compare s old new", 0).await;
    assert!(printed.contains("regressed: task 0 (FAIL"));

    let misspelled = "GET /comparisons?suite=s&baseline=old&candidate=nwe";
    let reply = app.person.call(misspelled, Value::Null).await;
    assert_eq!(reply.invalid_fields(), ["candidate"]);

    // An agent cannot see a held-out task that is not assigned to it.
    let policy = json!({"suite": "s", "held_out": true});
    let unassigned = app.create_task("secret", policy).await;
    for route in [
        format!("GET {unassigned}"),
        format!("POST {unassigned}/take"),
    ] {
        let reply = app.agent.call(&route, Value::Null).await;
        reply.assert_refused(403, "permission_denied");
    }
    assert_eq!(app.agent.list_all("/tasks", "tasks").await.len(), 24);
}

/// Starts a task of the suite, and sends the claim twice. Only the first attempt counts, so the
/// second passes whenever it is checked.
async fn attempt_twice(app: &TestApp, number: u32, claim: Value, first: FirstAttempt) {
    let policy = json!({
        "title": format!("task {number}"),
        "suite": "s",
        "held_out": true,
        "assignee": app.agent.id,
        "obligations": [external("ci")],
    });
    let claims = format!("POST {}/claims", app.start_task(policy).await);

    let outcomes = match first {
        FirstAttempt::Passes => [Some("holds"), Some("holds")],
        FirstAttempt::Fails => [Some("violated"), Some("holds")],
        FirstAttempt::NotChecked => [None, None],
    };
    for outcome in outcomes {
        let claimed = app.agent.ok(&claims, claim.clone()).await;

        if let Some(outcome) = outcome {
            app.runner
                .post_finding(&claimed, finding("ci", outcome))
                .await;
        }
    }
}
