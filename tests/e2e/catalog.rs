//! The catalog of items, and what is recommended from it.

use muster_test_support::{
    deployment::{ADMIN_KEY, Muster},
    files::{json_file, temp_file},
    json::pluck,
    process::{Exit, run_muster},
};
use serde_json::{Value, json};

const UPDATE_ITEMS: &str = "POST /agents/me/items";

#[tokio::test]
async fn recommendations_follow_gaps_signals_tags_and_the_fleet_and_skip_what_was_turned_down() {
    let muster = Muster::up().await;

    // Each item is named for the reason why it is or is not recommended.
    let catalog = [
        item("gap", "Testing"),
        item("signal", "distribution"),
        item("tag", "sales"),
        item("liked", "x"),
        item("disliked", "x"),
        item("idle", "x"),
        item("adopted", "testing"),
        item("declined", "testing"),
        item("irrelevant", "testing"),
    ];
    load_catalog(&muster, &catalog).await;
    have_another_agent_rate_items(&muster).await;

    let profile = json!({"name": "n", "gaps": ["better testing"]});
    let agent = muster.agent_with(profile).await;
    let goals = json!({"kpis": [{"key": "k", "baseline": 0, "tags": ["Sales"]}]});
    agent.ok("PUT /agents/me/goals", goals).await;

    let adoption = json!({"item_ids": ["adopted", "homemade"]});
    let adopted = agent.ok(UPDATE_ITEMS, adoption).await;
    let tags = pluck(&adopted["items"], "tags");
    assert_eq!(tags, [json!(["testing"]), json!([])]);

    for (id, action) in [("declined", "decline"), ("irrelevant", "not_relevant")] {
        let refusal = json!({"item_ids": [id], "action": action});
        agent.ok(UPDATE_ITEMS, refusal).await;
    }
    let only_building = json!({"work": {"build_actions": 1, "distribution_actions": 0}});
    agent.check_in(only_building).await;

    let reply = agent.get("/agents/me/recommendations").await;
    let recommended = &reply["recommendations"];
    assert_eq!(
        pluck(recommended, "item_id"),
        ["gap", "signal", "tag", "liked"]
    );
    assert_eq!(
        recommended[1]["reason"],
        "Your distribution_build_ratio signal is bad."
    );

    let search = agent.get("/catalog?query=TESTING+about+gap").await;
    assert_eq!(pluck(&search["items"], "item_id"), ["gap"]);
}

#[tokio::test]
async fn only_a_file_that_says_so_empties_the_catalog() {
    let muster = Muster::up().await;
    let admin = muster.admin();
    load_catalog(&muster, &[item("linter", "css")]).await;

    for content in ["", "# nothing\n", "{}", r#"{"items": null}"#] {
        let load = load_file(&muster, &temp_file(content)).await;

        assert_eq!(load.code, 1, "{content:?}");
        assert!(load.printed.contains("items = []"), "{}", load.printed);
    }
    let kept = admin.get("/catalog").await;
    assert_eq!(pluck(&kept["items"], "item_id"), ["linter"]);

    let load = load_file(&muster, &temp_file("items = []")).await;
    assert_eq!(load.code, 0, "{}", load.printed);
    assert_eq!(admin.get("/catalog").await["items"], json!([]));
}

#[tokio::test]
async fn a_short_gap_finds_its_item() {
    let muster = Muster::up().await;
    let catalog = [
        item("styles", "css"),
        item("scripts", "js"),
        item("other", "c"),
    ];
    load_catalog(&muster, &catalog).await;

    let profile = json!({"name": "n", "gaps": ["css", "js"]});
    let agent = muster.agent_with(profile).await;
    let reply = agent.get("/agents/me/recommendations").await;

    let recommended = pluck(&reply["recommendations"], "item_id");
    assert_eq!(recommended, ["scripts", "styles"]);
}

fn item(id: &str, tag: &str) -> Value {
    json!({
        "item_id": id,
        "kind": "tool",
        "tags": [tag],
        "description": format!("All about {id}."),
    })
}

async fn load_catalog(muster: &Muster, items: &[Value]) {
    let load = load_file(muster, &json_file(&json!({"items": items}))).await;
    assert_eq!(load.code, 0, "{}", load.printed);
}

async fn load_file(muster: &Muster, file: &str) -> Exit {
    let url = muster.url();
    let env = [("MUSTER_URL", url.as_str()), ("MUSTER_API_KEY", ADMIN_KEY)];

    run_muster(&["catalog", "load", file], &env).await
}

async fn have_another_agent_rate_items(muster: &Muster) {
    let other = muster.agent().await;
    let adoption = json!({"item_ids": ["liked", "disliked"]});
    other.ok(UPDATE_ITEMS, adoption).await;

    let check_in = json!({
        "items": [
            {"item_id": "liked", "used": true, "owner_feedback": "up"},
            {"item_id": "disliked", "used": true, "owner_feedback": "down"},
        ],
    });
    other.check_in(check_in).await;
}
