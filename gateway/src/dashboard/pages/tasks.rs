//! Tasks, their checks and receipts, and the forms that decide them.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use http::StatusCode;
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::dashboard::{Page, RequestTrace, badge, each, next_page, text, when};

pub async fn list(request_trace: RequestTrace) -> Page {
    let standing = request_trace.field("standing");
    let page = request_trace
        .call(
            "ListTasks",
            json!({"standing": standing, "page_size": 50, "page_token": request_trace.field("page_token")}),
        )
        .await?;
    let body = html! {
        h1 { "Tasks" }
        nav.chips aria-label="Standing" { @for it in ["", "open", "needs_decision", "returned", "not_checked", "verified", "accepted"] {
            a href={"/tasks?standing=" (it)} aria-current=[(it == standing).then_some("true")] { @if it.is_empty() { "all" } (it.replace('_', " ")) }
        } }
        @if each(&page["tasks"]).is_empty() { p.card { "No task here. Start one in a repository with " code { "muster task init" } "; " a href="/docs/runner" { "the manual" } " has the steps." } } @else {
            ul.rows { @for task in each(&page["tasks"]) { li {
                (badge(&task["standing"]))
                div { a href={"/tasks/" (text(&task["task_id"]))} { (text(&task["title"])) } small { (when(&task["created_at"])) } }
                div { (text(&task["standing_reason"])) }
            } } }
        }
        (next_page("/tasks", &request_trace.fields, &page))
    };
    request_trace.page("Tasks", "/tasks", body)
}

pub async fn page(Path(id): Path<String>, request_trace: RequestTrace) -> Page {
    let task = request_trace
        .call("GetTask", json!({"task_id": id}))
        .await?;
    let body = html! {
        h1 { (text(&task["title"])) " " (badge(&task["standing"])) }
        p { (text(&task["standing_reason"])) @if let Some(agent) = task["agent_id"].as_str() { " " a href={"/agents/" (agent)} { "See its agent" } "." } }
        @for decided in each(&task["decisions"]) { p.soft { "Decided on " (when(&decided["at"])) ": " (text(&decided["decision"])) ", because " (text(&decided["reason"])) } }
        @if each(&task["verifications"]).is_empty() { ul.card { @for expected in each(&task["expectations"]) { li { (text(expected)) } } } }
        @for verification in each(&task["verifications"]).iter().rev() { section.card {
            h3 { (badge(&verification["verdict"])) " Claimed " (when(&verification["claimed_at"])) } (checks(&request_trace, &task, verification))
        } }
        (decision_form(&request_trace, &task))
        h2 { "Receipts" }
        @if each(&task["receipts"]).is_empty() { p.card.soft { "The first is issued when an agent claims the task." } } @else {
            ul.rows { @for receipt in each(&task["receipts"]).iter().rev() { li {
                (badge(&receipt["verdict"])) div { (text(&receipt["cause"])) small { (when(&receipt["issued_at"])) } }
                div { a href={"/receipts/" (text(&receipt["receipt_id"]))} download="receipt.json" { "Download " (text(&receipt["receipt_id"])) } }
            } } }
        }
    };
    request_trace.page(text(&task["title"]), "/tasks", body)
}

pub fn checks(request_trace: &RequestTrace, task: &Value, verification: &Value) -> Markup {
    let takes_a_person = |check: &Value| {
        let obligation = each(&task["obligations"])
            .iter()
            .find(|obligation| obligation["id"] == check["obligation_id"]);
        let is_ours = obligation.is_some_and(|it| {
            ["review", "judgment", "external"]
                .iter()
                .any(|kind| it[kind].is_object())
        });
        is_ours && verification["closed"] == false && check["verdict"] != "PASS"
    };
    html! {
        @if let Some(summary) = verification["claim"]["summary"].as_str() { p.soft { "The agent says, and this is no evidence: " q { (summary) } } }
        ul.rows { @for check in each(&verification["checks"]) { li {
            (badge(&check["verdict"])) strong { (text(&check["obligation_id"])) }
            div {
                (text(&check["expected"])) small { (text(&check["detail"])) }
                @if !check["observed"].is_null() { small { "Observed: " (check["observed"]) } }
                @for piece in each(&check["evidence"]) {
                    small { "Evidence from " (text(&piece["origin"])) }
                    @if let Some(excerpt) = piece["excerpt"].as_str() { pre tabindex="0" { (excerpt) } }
                }
                @if takes_a_person(check) { form method="post" action={"/tasks/" (text(&task["task_id"]))} {
                    (request_trace.token()) input type="hidden" name="verification_id" value=(text(&verification["verification_id"]));
                    input type="hidden" name="obligation_id" value=(text(&check["obligation_id"]));
                    (no_default()) label { "What you saw" input name="reason" required maxlength="2000"; }
                    button.main name="outcome" value="holds" { "It holds" } button name="outcome" value="violated" { "It does not" }
                } }
            }
        } } }
    }
}

/// Enter in a text field presses the first button, and must not decide anything.
fn no_default() -> Markup {
    html! { button disabled hidden {} }
}

pub fn decision_form(request_trace: &RequestTrace, task: &Value) -> Markup {
    let accused = each(&task["verifications"])
        .iter()
        .any(|verification| verification["verdict"] == "MISMATCH");
    html! { details { summary { "Decide the whole task" } form method="post" action={"/tasks/" (text(&task["task_id"]))} {
        (request_trace.token()) (no_default()) label { "Reason" input name="reason" required maxlength="2000"; }
        button name="decision" value="accept" { "Accept" } button name="decision" value="reject" { "Reject" } button name="decision" value="cancel" { "Cancel the task" }
        @if accused { button name="decision" value="dismiss_mismatch" { "Dismiss the mismatch" } }
    } } }
}

pub async fn decide(Path(id): Path<String>, request_trace: RequestTrace) -> Page {
    let reason = request_trace.field("reason");
    let task = if request_trace.field("outcome").is_empty() {
        request_trace
            .call(
                "DecideTask",
                json!({"task_id": id, "decision": request_trace.field("decision"), "reason": reason}),
            )
            .await?
    } else {
        let evidence = json!([{"id": "review", "type": "person", "origin": "the dashboard", "content": reason}]);
        let finding = json!({"obligation_id": request_trace.field("obligation_id"), "outcome": request_trace.field("outcome"), "evidence": evidence});
        request_trace
            .call(
                "PostFindings",
                json!({"verification_id": request_trace.field("verification_id"), "findings": [finding]}),
            )
            .await?
    };
    Ok(Redirect::to(&format!("/tasks/{}", text(&task["task_id"]))).into_response())
}

pub async fn receipt(Path(id): Path<String>, request_trace: RequestTrace) -> Page {
    Ok(crate::reply::json(
        StatusCode::OK,
        request_trace
            .call("GetReceipt", json!({"receipt_id": id}))
            .await?
            .to_string()
            .into(),
    ))
}
