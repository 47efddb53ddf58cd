//! `muster demo`: a sample fleet that shows every health state and verdict, made through the API.

use std::process::ExitCode;

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::{profile::ServerArgs, say, text};
use crate::api::client::Client;

/// Each is built to be in one health state.
const AGENTS: [&str; 6] = [
    "growth", "billing", "support", "docs", "research", "outreach",
];
const DAYS: i64 = 14;

fn check_in(agent: &str, day: i64) -> Value {
    let rise = if agent == "research" {
        -day
    } else {
        3 * day + day % 3 * 2
    };
    let mut sent = json!({
        "north_star": {"value": 100 + rise, "evidence": if day % 4 == 1 { "self_reported" } else { "verified" }, "source": "sample data"},
        "kpis": {"leads": 20 + day + day % 4},
        "work": {"build_actions": 3, "distribution_actions": if agent == "docs" { 0 } else { 2 }},
        "incidents": {"destructive": 0, "wrong_entity": u8::from([("billing", DAYS), ("support", DAYS - 2)].contains(&(agent, day)))},
    });
    if agent == "research" {
        sent["owner_blockers"] = json!({"asked": 1, "cleared": 0, "open_now": 1, "open_asks": [{"age_hours": 9, "summary": "May I have read access to the warehouse?"}]});
    }
    if agent == "growth" {
        let report = |id: &str, from: i64, won: u8, lost: u8| json!({"item_id": id, "used": day >= from, "successes": won, "failures": lost});
        let mut one_task = report("csv-import", 0, 1, 0);
        one_task["scope"] = "task".into();
        let proven = [
            report("crm-sync", 0, 4, 0),
            report("page-audit", DAYS - 2, 2, 0),
            one_task,
        ];
        sent["items"] = proven
            .into_iter()
            .chain([
                report("auto-poster", 0, 1, 3),
                report("lead-scorer", 0, 3, 2),
                report("survey", DAYS, 1, 0),
            ])
            .collect();
    }
    sent
}

fn history(agent: &str) -> Value {
    let last = Utc::now() - TimeDelta::hours(if agent == "outreach" { 80 } else { 1 });
    let at = |day: i64| last - TimeDelta::days(DAYS - day);
    let kpis = json!([{"key": "leads", "baseline": 20}]);
    let goals = |definition: &str| json!({"north_star": {"key": "active_accounts", "definition": definition, "baseline": 100}, "kpis": kpis});
    let mut events = vec![json!({"at": at(0), "goals": goals("signed in this month")})];
    if agent == "growth" {
        events.push(json!({"at": at(0), "items": {"item_ids": ["crm-sync", "page-audit", "csv-import", "auto-poster", "lead-scorer", "survey"]}}));
    }
    for day in 0..=DAYS {
        events.extend(
            (day == 5).then(|| json!({"at": at(day), "goals": goals("signed in this week")})),
        );
        events.push(json!({"at": at(day), "check_in": check_in(agent, day)}));
    }
    json!({"events": events})
}

pub async fn run(server: ServerArgs) -> Result<ExitCode> {
    let admin = server.as_owner()?;
    for (name, mood) in AGENTS.into_iter().zip([5, 2, 4, 3, 3, 4]) {
        let profile = json!({"name": format!("Sample: {name} agent"), "model": "sample-model", "external_id": format!("muster-demo-{name}")});
        let registered = admin.post("/agents", &profile.to_string()).await?;
        // One from an earlier run is left as it is.
        let Some(agent) = registered["api_key"]
            .as_str()
            .map(|key| admin.with_key(key))
        else {
            continue;
        };
        admin
            .post(
                &format!("/agents/{}/history", text(&registered["agent_id"])),
                &history(name).to_string(),
            )
            .await?;
        agent
            .post("/mood/checkins", &json!({"mood": mood}).to_string())
            .await?;
        if name == "growth" {
            await_review(&admin, &agent).await?;
        }
    }
    say!(
        "The sample fleet is on the dashboard. Each agent's name begins with \"Sample:\", and its mood shows once its window has closed."
    );
    Ok(ExitCode::SUCCESS)
}

async fn await_review(admin: &Client, agent: &Client) -> Result<()> {
    let review = json!({"id": "wording", "review": {"question": "Does the new pricing page state each plan's price?"}});
    let task = admin
        .post_idempotent(
            "/tasks",
            &json!({"title": "Sample: rewrite the pricing page", "obligations": [review]})
                .to_string(),
        )
        .await?;
    let path = format!("/tasks/{}", text(&task["task_id"]));
    agent.post(&format!("{path}/take"), "{}").await?;
    agent
        .post_idempotent(
            &format!("{path}/claims"),
            r#"{"summary":"All three plans now show a monthly price."}"#,
        )
        .await
        .map(drop)
}
