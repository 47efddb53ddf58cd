//! The fleet, worst first.

use maud::html;
use serde_json::json;

use crate::dashboard::{Page, RequestTrace, badge, each, link, next_page, text, when};

pub async fn page(request_trace: RequestTrace) -> Page {
    let (health, query) = (request_trace.field("health"), request_trace.field("query"));
    let asked = json!({"worst_first": true, "with_counts": true, "page_size": 50, "health": health, "query": query, "page_token": request_trace.field("page_token")});
    let fleet = request_trace.call("ListAgents", asked).await?;
    let total: i64 = each(&fleet["counts"])
        .iter()
        .filter_map(|state| state["count"].as_i64())
        .sum();
    let chip = |value: &str, label: String| html! { a href=(link("/", &request_trace.fields, "health", value)) aria-current=[(value == health).then_some("true")] { (label) } };
    let body = html! {
        h1 { "Fleet" }
        @if total == 0 {
            p.card { "No agent has registered yet. Point one at " a href="/skill.md" { "/skill.md" } ", or run " code { "muster demo" } " for a sample fleet." }
        } @else {
            nav.chips aria-label="Health" {
                (chip("", format!("all {total}")))
                @for state in each(&fleet["counts"]) { (chip(text(&state["health"]), format!("{} {}", text(&state["health"]).replace('_', " "), state["count"]))) }
            }
            form role="search" { input type="hidden" name="health" value=(health); label { "Name or id" input type="search" name="query" value=(query); } button { "Search" } }
            @if each(&fleet["agents"]).is_empty() { p.card { "No agent matches. " a href="/" { "Show them all" } "." } } @else {
                ul.rows { @for agent in each(&fleet["agents"]) { li {
                    (badge(&agent["health"]))
                    div { a href={"/agents/" (text(&agent["agent_id"]))} { (text(&agent["name"])) } small { "Last seen " (when(&agent["last_check_in_at"])) } }
                    div {
                        (crate::dashboard::plain(&agent["health_reason"]))
                        @if agent["health_stale"] == true { small { "This is the last health known." } }
                        @if agent["removals_to_confirm"] != 0 { small { a href="/inbox" { "Removals to confirm: " (agent["removals_to_confirm"]) } } }
                    }
                } } }
            }
            (next_page("/", &request_trace.fields, &fleet))
        }
    };
    request_trace.page("Fleet", "/", body)
}
