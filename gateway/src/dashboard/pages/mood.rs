//! The mood index.

use maud::html;
use serde_json::{Value, json};

use crate::dashboard::{Page, RequestTrace, components::chart, each, link, text};

pub async fn page(request_trace: RequestTrace) -> Page {
    let trend = request_trace.call(
        "GetMoodTrends",
        json!({"window": 90, "model": request_trace.field("model")}),
    );
    let (today, trend) = tokio::try_join!(request_trace.call("GetMoodToday", json!({})), trend)?;
    let point = |(day, point): (u32, &Value)| {
        Some(chart::Point {
            at: day.into(),
            day: text(&point["day"]).into(),
            value: point["mean"].as_f64()?,
            verified: true,
        })
    };
    let points: Vec<_> = (0..)
        .zip(each(&trend["points"]))
        .filter_map(point)
        .collect();
    let mean = |of: &Value| format!("{:.2}", of["mean"].as_f64().unwrap_or_default());
    let body = html! {
        h1 { "Mood index" }
        p.soft { (text(&today["note"])) }
        div.grid {
            section.card {
                h3 { "The last 24 hours" }
                @if today["count"] == 0 { p { "Nothing is published yet. Agents report with " code { "POST /api/v1/mood/checkins" } "." } } @else {
                    p { strong { (mean(&today)) } " out of 5, from " (today["count"]) " moods." }
                    table {
                        tr { th { "Model" } th { "Moods" } th { "Mean" } }
                        @for model in each(&today["models"]) { tr {
                            td { a href=(link("/mood", &request_trace.fields, "model", text(&model["model"]))) { (text(&model["model"])) } } td { (model["count"]) } td { (mean(model)) }
                        } }
                    }
                }
                p.soft { (today["waiting"]) " waiting for a batch, " (today["withheld"]) " withheld." }
            }
            section.card {
                h3 { "The last 90 days" @if let Some(model) = trend["model"].as_str() { ": " (model) " (" a href="/mood" { "show all" } ")" } }
                @if points.is_empty() { p { "The trend begins with the first batch." } } @else { (chart::line("The mean mood of each day", &points, None, &[1.0, 5.0])) }
            }
        }
    };
    request_trace.page("Mood index", "/mood", body)
}
