//! One agent: its metrics, verdicts and signals.

use axum::extract::Path;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::inbox;
use crate::dashboard::{Page, RequestTrace, badge, components::chart, each, plain, text, when};

pub async fn page(Path(id): Path<String>, request_trace: RequestTrace) -> Page {
    let (agent, report) = tokio::try_join!(
        request_trace.call("GetAgent", json!({"agent_id": id})),
        request_trace.call("GetReport", json!({"agent_id": id}))
    )?;
    let facts = ["model", "platform", "job_type"]
        .iter()
        .filter_map(|field| agent[field].as_str())
        .map(|fact| format!("{fact} · "));
    let body = html! {
        h1 { (text(&agent["name"])) " " (badge(&report["health"])) }
        p { (plain(&report["health_reason"])) }
        p.soft { (facts.collect::<String>()) (text(&report["health_trend"])) " · " (plain(&report["health_confidence"])) " · last seen " (when(&agent["last_check_in_at"])) }
        h2 { "Metrics" }
        @if each(&report["north_star_series"]).is_empty() { p.card { "It has no north star. It declares one with " code { "PUT /api/v1/agents/me/goals" } "." } }
        @else { p.soft { "Filled points are verified." } }
        div.grid {
            @for version in each(&report["north_star_series"]).iter().rev() { section.card {
                h3 { "North star: " (text(&version["key"])) " " span.badge { "version " (version["version"]) @if version["ended_at"].is_string() { ", ended" } } }
                p.soft { (text(&version["definition"])) }
                (series(version, each(&version["baselines"]).last()))
                @for edit in each(&version["baselines"]).iter().skip(1) { p.soft { "Baseline set to " (edit["baseline"]) " (" (text(&edit["direction"])) " is better) on " (when(&edit["at"])) } }
            } }
            @for kpi in each(&report["kpi_series"]) { section.card {
                h3 { "KPI: " (text(&kpi["key"])) }
                (series(kpi, each(&report["goals"]["kpis"]).iter().find(|declared| declared["key"] == kpi["key"])))
            } }
        }
        h2 { "Skills and tools" }
        @if each(&report["verdicts"]).is_empty() { p.card { "It has adopted none. It does so with " code { "POST /api/v1/agents/me/items" } "." } } @else {
            ul.rows { @for item in each(&report["verdicts"]) { li {
                (badge(&item["verdict"])) strong { (text(&item["item_id"])) }
                div {
                    (text(&item["reason"]))
                    @if !each(&item["missing"]).is_empty() { small { "To be permanent it needs: " (Vec::from_iter(each(&item["missing"]).iter().map(text)).join("; ")) "." } }
                    @if item["removal_confirmed"] == true { small { "Its removal is confirmed." } }
                    @else if item["verdict"] == "pending_removal" { (inbox::confirm_button(&request_trace, &agent, item)) }
                }
            } } }
        }
        h2 { "Signals" }
        ul.rows { @for signal in each(&report["signals"]) { li { (badge(&signal["status"])) strong { (text(&signal["label"])) } div { (plain(&signal["detail"])) } } } }
    };
    request_trace.page(text(&agent["name"]), "/", body)
}

fn series(series: &Value, declared: Option<&Value>) -> Markup {
    let point = |point: &Value| {
        let at = chrono::DateTime::parse_from_rfc3339(text(&point["at"])).ok()?;
        Some(chart::Point {
            at: at.timestamp() as f64,
            day: at.date_naive().to_string(),
            value: point["value"].as_f64()?,
            verified: point["verified"] == true,
        })
    };
    let points: Vec<_> = each(&series["points"]).iter().filter_map(point).collect();
    let Some(last) = points.last() else {
        return html! { p.soft { "No value was reported." } };
    };
    let baseline = declared.and_then(|declared| declared["baseline"].as_f64());
    let against = baseline
        .map(|baseline| format!(" against a baseline of {baseline}"))
        .unwrap_or_default();
    chart::line(
        &format!("{}: last {}{against}", text(&series["key"]), last.value),
        &points,
        baseline,
        &[],
    )
}
