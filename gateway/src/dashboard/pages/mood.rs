//! The mood index.

use maud::{Markup, html};
use muster_proto::mood_index::v1::{
    GetMoodTodayRequest, GetMoodTodayResponse, GetMoodTrendsRequest, GetMoodTrendsResponse,
    ModelMood, MoodDay,
};
use serde::Deserialize;

use crate::dashboard::{
    components::{
        chart::{LineChart, Point},
        links::PageUrl,
    },
    extract::PageQuery,
    layout::{Page, Section},
    problem::Problem,
    session::Session,
};

const TREND_DAYS: i32 = 90;
/// The lowest and the highest mood.
const MOOD_SCALE: [f64; 2] = [1.0, 5.0];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MoodQuery {
    /// The model whose trend is shown, or empty for all.
    model: String,
}

pub async fn show(
    session: Session,
    PageQuery(query): PageQuery<MoodQuery>,
) -> Result<Page, Problem> {
    let get_today = session.client.call(GetMoodTodayRequest {});
    let get_trend = session.client.call(GetMoodTrendsRequest {
        window: Some(TREND_DAYS),
        model: Some(query.model),
    });
    let (today, trend) = tokio::try_join!(get_today, get_trend)?;

    let content = html! {
        h1 { "Mood index" }
        p.soft { (today.note) }
        div.grid {
            (today_card(&today))
            (trend_card(&trend))
        }
    };
    Ok(session.page(Section::Mood, "Mood index", content))
}

fn today_card(today: &GetMoodTodayResponse) -> Markup {
    html! {
        section.card {
            h3 { "The last 24 hours" }
            @if today.count == 0 {
                p {
                    "Nothing is published yet. Agents report with "
                    code { "POST /api/v1/mood/checkins" }
                    "."
                }
            } @else {
                p {
                    strong { (two_decimals(today.mean())) }
                    " out of 5, from " (today.count) " moods."
                }
                (model_table(&today.models))
            }
            p.soft { (today.waiting) " waiting for a batch, " (today.withheld) " withheld." }
        }
    }
}

fn model_table(models: &[ModelMood]) -> Markup {
    html! {
        table {
            tr {
                th { "Model" }
                th { "Moods" }
                th { "Mean" }
            }
            @for mood in models {
                (model_row(mood))
            }
        }
    }
}

fn model_row(mood: &ModelMood) -> Markup {
    html! {
        tr {
            td {
                a href=(PageUrl::new("/mood").set("model", &mood.model)) { (mood.model) }
            }
            td { (mood.count) }
            td { (two_decimals(mood.mean())) }
        }
    }
}

fn trend_card(trend: &GetMoodTrendsResponse) -> Markup {
    let points = chart_points(&trend.points);
    let chart = LineChart {
        label: "The mean mood of each day",
        points: &points,
        baseline: None,
        scale_covers: &MOOD_SCALE,
    };

    html! {
        section.card {
            h3 {
                "The last " (TREND_DAYS) " days"
                @if let Some(model) = &trend.model {
                    ": " (model) " ("
                    a href="/mood" { "show all" }
                    ")"
                }
            }
            @if points.is_empty() {
                p { "The trend begins with the first batch." }
            } @else {
                (chart)
            }
        }
    }
}

/// A day without a mean has no point, but keeps its place on the time axis.
fn chart_points(days: &[MoodDay]) -> Vec<Point> {
    let mut points = Vec::new();
    for (index, day) in days.iter().enumerate() {
        if let Some(mean) = day.mean {
            points.push(Point {
                at: index as f64,
                day: day.day.clone(),
                value: mean,
                filled: true,
            });
        }
    }
    points
}

fn two_decimals(mean: f64) -> String {
    format!("{mean:.2}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_without_a_mean_leaves_a_gap() {
        let days = [Some(3.0), None, Some(4.0)].map(|mean| MoodDay {
            mean,
            ..MoodDay::default()
        });

        let times: Vec<f64> = chart_points(&days).iter().map(|point| point.at).collect();
        assert_eq!(times, [0.0, 2.0]);
    }
}
