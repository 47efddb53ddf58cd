//! The catalog.

use muster_test_support::{
    deployment::{ADMIN_KEY, Muster},
    files::json_file,
    json::pluck,
    process::run_muster,
};
use serde_json::json;

#[tokio::test]
async fn recommendations_follow_gaps_signals_tags_and_the_fleet_and_skip_what_was_turned_down() {
    let muster = Muster::up().await;
    let item = |id: &str, tag: &str| json!({"item_id": id, "kind": "tool", "tags": [tag], "description": format!("All about {id}.")});
    let tagged = [
        ("gap", "Testing"),
        ("signal", "distribution"),
        ("tag", "sales"),
        ("liked", "x"),
        ("disliked", "x"),
        ("idle", "x"),
    ];
    let items = tagged
        .into_iter()
        .chain(["adopted", "declined", "irrelevant"].map(|id| (id, "testing")))
        .map(|(id, tag)| item(id, tag));
    let env = [
        ("MUSTER_URL", &*format!("http://{}", muster.http)),
        ("MUSTER_API_KEY", ADMIN_KEY),
    ];
    assert_eq!(
        run_muster(
            &[
                "catalog",
                "load",
                &json_file(&json!({"items": Vec::from_iter(items)}))
            ],
            &env
        )
        .await
        .code,
        0
    );

    let other = muster.agent().await;
    other
        .ok(
            "POST /agents/me/items",
            json!({"item_ids": ["liked", "disliked"]}),
        )
        .await;
    let opinion = |id, thumb| json!({"item_id": id, "used": true, "owner_feedback": thumb});
    other
        .check_in(json!({"items": [opinion("liked", "up"), opinion("disliked", "down")]}))
        .await;

    let agent = muster
        .agent_with(json!({"name": "n", "gaps": ["better testing"]}))
        .await;
    agent
        .ok(
            "PUT /agents/me/goals",
            json!({"kpis": [{"key": "k", "baseline": 0, "tags": ["Sales"]}]}),
        )
        .await;
    let adopted = agent
        .ok(
            "POST /agents/me/items",
            json!({"item_ids": ["adopted", "homemade"]}),
        )
        .await;
    assert_eq!(
        pluck(&adopted["items"], "tags"),
        [json!(["testing"]), json!([])]
    );
    for (id, action) in [("declined", "decline"), ("irrelevant", "not_relevant")] {
        agent
            .ok(
                "POST /agents/me/items",
                json!({"item_ids": [id], "action": action}),
            )
            .await;
    }
    agent
        .check_in(json!({"work": {"build_actions": 1, "distribution_actions": 0}}))
        .await;
    let found = agent.get("/agents/me/recommendations").await["recommendations"].take();
    assert_eq!(pluck(&found, "item_id"), ["gap", "signal", "tag", "liked"]);
    assert_eq!(
        found[1]["reason"],
        "Your distribution_build_ratio signal is bad."
    );
    assert_eq!(
        pluck(
            &agent.get("/catalog?query=TESTING+about+gap").await["items"],
            "item_id"
        ),
        ["gap"]
    );
}
