//! What waits for a person.

use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::tasks;
use crate::dashboard::{Page, RequestTrace, each, next_page, text};

pub async fn page(request_trace: RequestTrace) -> Page {
    let agents = request_trace.call(
        "GetInbox",
        json!({"page_size": 25, "page_token": request_trace.field("page_token")}),
    );
    let (inbox, tasks) = tokio::try_join!(
        agents,
        request_trace.call(
            "ListTasks",
            json!({"standing": "needs_decision", "with_latest": true, "page_size": 10})
        )
    )?;
    let with = |list: &'static str| {
        each(&inbox["entries"])
            .iter()
            .filter(move |entry| entry[list] != 0 && entry[list] != json!([]))
    };
    let name = |entry: &Value| html! { a href={"/agents/" (text(&entry["agent_id"]))} { (text(&entry["name"])) } };
    let body = html! {
        h1 { "Inbox" }
        h2 { "Checks that need a decision" }
        @if each(&tasks["tasks"]).is_empty() { p.card.soft { "None. A task appears here when a machine cannot settle it." } }
        @for task in each(&tasks["tasks"]) { section.card {
            h3 { a href={"/tasks/" (text(&task["task_id"]))} { (text(&task["title"])) } }
            p.soft { (text(&task["standing_reason"])) }
            @for verification in each(&task["verifications"]) { (tasks::checks(&request_trace, task, verification)) }
            (tasks::decision_form(&request_trace, task))
        } }
        @if tasks["next_page_token"] != "" { p { a href="/tasks?standing=needs_decision" { "More tasks need a decision" } } }
        h2 { "Removals to confirm" }
        @if with("removals").next().is_none() { p.card.soft { "None. A skill or tool appears here when the rules mark it for removal." } }
        @for entry in with("removals") { @for item in each(&entry["removals"]) { section.card {
            h3 { (text(&item["item_id"])) ", used by " (name(entry)) } p { (text(&item["reason"])) } (confirm_button(&request_trace, entry, item))
        } } }
        h2 { "Open asks" }
        @if with("open_ask_count").next().is_none() { p.card.soft { "None. An ask appears here when an agent reports that it is waiting on you." } }
        @for entry in with("open_ask_count") { section.card {
            h3 { (name(entry)) " is waiting for " (entry["open_ask_count"]) @if entry["open_ask_count"] == 1 { " answer" } @else { " answers" } }
            ul { @for ask in each(&entry["open_asks"]) { li { (ask["summary"].as_str().unwrap_or("No summary")) small { " (" (ask["age_hours"]) " h old when reported)" } } } }
            p.soft { "Answer it where you usually talk. Its next check-in clears this." }
        } }
        (next_page("/inbox", &request_trace.fields, &inbox))
    };
    request_trace.page("Inbox", "/inbox", body)
}

pub fn confirm_button(request_trace: &RequestTrace, agent: &Value, item: &Value) -> Markup {
    html! { form method="post" action="/inbox/confirm" {
        (request_trace.token()) input type="hidden" name="agent_id" value=(text(&agent["agent_id"])); input type="hidden" name="item_id" value=(text(&item["item_id"]));
        button aria-label={"Confirm removal of " (text(&item["item_id"]))} { "Confirm removal" }
    } }
}

pub async fn confirm(request_trace: RequestTrace) -> Page {
    request_trace
        .call(
            "ConfirmRemoval",
            json!({"agent_id": request_trace.field("agent_id"), "item_ids": [request_trace.field("item_id")]}),
        )
        .await?;
    Ok(Redirect::to("/inbox").into_response())
}
