//! Observations and verified tasks in a history, and an agent with hundreds of items.

use chrono::TimeDelta;
use muster_rulebook::{CAPS, VERIFIED_TASKS_KEY};
use muster_test_support::{client::Transport, deployment::Muster, json::pluck, time::ago};
use serde_json::{Value, json};

const CHECK_IN: &str = "POST /agents/me/checkins";

#[tokio::test]
async fn a_faulty_observation_task_or_adoption_is_refused_at_its_field() {
    let muster = Muster::up().await;
    let uses = |uses: Value| json!({"day": "2026-03-09", "uses": uses});
    let too_many = (0..1002).map(|number| json!({"name": format!("tool:{number}")}));

    let cases = [
        ("observed.day", json!({"day": "2026-03-01"})),
        ("observed.day", json!({"day": "2026-03-10"})),
        ("observed.day", json!({"day": "2026-3-9"})),
        ("observed.day", json!({"day": "2026-02-30"})),
        ("observed.day", json!({"model_requests": 1})),
        ("observed.uses", uses(too_many.collect())),
        (
            "observed.uses[1].name",
            uses(json!([{"name": "mcp:a"}, {"name": "mcp:a"}])),
        ),
        (
            "observed.uses[0].calls",
            uses(json!([{"name": "mcp:a", "calls": -1}])),
        ),
        ("verified_task.task_id", json!({"tree": "a"})),
        (
            "verified_task.verified_at",
            json!({"task_id": "t", "verified_at": "2026-03-09T09:00:01Z"}),
        ),
        (
            "items.observes[0]",
            json!({"item_ids": ["a"], "observes": ["builtin:Bash"]}),
        ),
        (
            "items.observes",
            json!({"item_ids": ["a"], "action": "remove", "observes": ["mcp:a"]}),
        ),
        (
            "items.observed_only",
            json!({"item_ids": ["a"], "action": "decline", "observed_only": false}),
        ),
    ];

    for transport in Transport::BOTH {
        let client = muster.admin().over(transport);
        for (field, body) in &cases {
            let (kind, _) = field.split_once('.').unwrap();
            let events = json!([{"at": "2026-03-09T09:00:00Z", kind: body}]);

            let reply = client
                .call("POST /rules/evaluate", json!({"events": events}))
                .await;

            assert_eq!(reply.invalid_fields(), [format!("events[0].{field}")]);
        }
    }
}

#[tokio::test]
async fn the_report_shows_verified_tasks_and_never_the_agents_own_count() {
    let muster = Muster::up().await;
    let at = ago(TimeDelta::days(30));
    let north_star = json!({"key": VERIFIED_TASKS_KEY, "baseline": 0});
    let history = json!([
        {"at": at, "goals": {"north_star": north_star}},
        {"at": at, "verified_task": {"task_id": "t", "tree": "a"}},
    ]);
    let agent = muster.agent_with_history(history).await;

    let report = agent.get("/agents/me/report").await;
    let values = pluck(&report["north_star_series"][0]["points"], "value");
    assert_eq!(values, [1, 1, 1, 1, 1, 1, 1, 0, 0]);

    let own_count = json!({"north_star": 50, "kpis": {VERIFIED_TASKS_KEY: 50}, "notes": "n"});
    let reply = agent.check_in(own_count).await;
    assert_eq!(
        pluck(&reply["warnings"], "code"),
        ["verified_tasks_ignored"]
    );

    let events = agent.list_all("/agents/me/history", "events").await;
    let stored = &events[2]["check_in"];
    assert_eq!(stored["notes"], "n");
    assert!(!stored.to_string().contains("50"), "{stored}");
}

#[tokio::test]
async fn all_the_items_of_an_agent_fit_in_each_call() {
    let muster = Muster::up().await;
    let ids: Vec<_> = (0..CAPS.adopted_items)
        .map(|number| format!("{number:x>120}"))
        .collect();
    let report = |id| {
        json!({
            "item_id": id,
            "used": true,
            "uses": 1_000_000,
            "successes": 1,
            "failures": 999_999,
            "minutes_saved": 100,
            "helped": "yes",
            "scope": "ongoing",
            "owner_feedback": "down",
        })
    };
    let person = muster.client_with_role("person").await;
    let reports: Vec<_> = ids.iter().map(report).collect();

    for transport in Transport::BOTH {
        let registered = muster.agent().await;
        let agent = registered.over(transport);

        let adopted = agent
            .ok("POST /agents/me/items", json!({"item_ids": ids}))
            .await;
        assert_eq!(pluck(&adopted["items"], "item_id").len(), ids.len());

        let reply = agent.ok(CHECK_IN, json!({"items": reports})).await;
        assert_eq!(
            pluck(&reply["verdicts"], "rule"),
            vec!["R1_owner_down"; ids.len()]
        );

        let route = format!("POST /agents/{}/items/confirm", registered.id);
        let confirmed = person
            .over(transport)
            .ok(&route, json!({"item_ids": ids}))
            .await;
        assert_eq!(
            pluck(&confirmed["items"], "removal_confirmed"),
            vec![true; ids.len()]
        );

        let removal = json!({"item_ids": ids, "action": "remove"});
        let removed = agent.ok("POST /agents/me/items", removal).await;
        assert_eq!(removed["items"], json!([]));
    }
}
