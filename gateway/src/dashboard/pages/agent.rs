//! One agent: its metrics, verdicts and signals.

use axum::extract::Path;
use maud::{Markup, Render, html};
use muster_proto::{
    ingest::v1::{
        Agent, Baseline, Cadence, GetAgentRequest, GetReportRequest, GetReportResponse,
        GetUsageRequest, KpiSeries, NorthStarSeries, Point,
    },
    rules::v1::{Assessment, Goals, ItemVerdict, Signal, Verdict},
    time::datetime,
};

use crate::dashboard::{
    components::{
        badge::badge,
        chart::{self, LineChart},
        form::{FormToken, confirm_removal_form},
        usage::observed_use,
    },
    format,
    layout::{Page, Section},
    problem::Problem,
    session::Session,
    spelling::Spelling,
};

pub async fn show(Path(agent_id): Path<String>, session: Session) -> Result<Page, Problem> {
    let get_agent = session.client.call(GetAgentRequest {
        agent_id: agent_id.clone(),
    });
    let get_report = session.client.call(GetReportRequest {
        agent_id: agent_id.clone(),
        ..GetReportRequest::default()
    });
    let get_usage = session.client.call(GetUsageRequest {
        agent_id,
        ..GetUsageRequest::default()
    });
    let (profile, mut report, usage) = tokio::try_join!(get_agent, get_report, get_usage)?;

    let agent = profile.agent.unwrap_or_default();
    let assessment = report.assessment.take().unwrap_or_default();
    let content = html! {
        (heading(&agent, &assessment))
        (metrics(&report))
        (items(&session.form_token, &agent, &assessment.verdicts))
        (observed_use(&usage))
        (signals(&assessment.signals))
    };
    Ok(session.page(Section::Fleet, &agent.name, content))
}

fn heading(agent: &Agent, assessment: &Assessment) -> Markup {
    let facts = [&agent.model, &agent.platform, &agent.job_type];

    html! {
        h1 { (agent.name) " " (badge(assessment.health())) }
        p { (format::words(&assessment.health_reason)) }
        p.soft {
            @for fact in facts.into_iter().flatten() {
                (fact) " · "
            }
            (assessment.health_trend().spelling()) " · "
            (format::words(assessment.health_confidence().spelling())) " · "
            @match agent.cadence() {
                Cadence::Weekdays => "works on weekdays · ",
                Cadence::OnDemand => "works on demand · ",
                Cadence::Daily | Cadence::Unspecified => {}
            }
            "last seen " (format::last_seen(agent))
        }
    }
}

fn metrics(report: &GetReportResponse) -> Markup {
    html! {
        h2 { "Metrics" }
        @if report.north_star_series.is_empty() {
            p.card {
                "It has no north star. It declares one with "
                code { "PUT /api/v1/agents/me/goals" }
                "."
            }
        } @else {
            p.soft { "Filled points are verified." }
        }
        div.grid {
            @for series in report.north_star_series.iter().rev() {
                (north_star_card(series))
            }
            @for series in &report.kpi_series {
                (kpi_card(series, report.goals.as_ref()))
            }
        }
    }
}

/// One version of the north star.
fn north_star_card(series: &NorthStarSeries) -> Markup {
    let baseline = series.baselines.last().map(|latest| latest.baseline);

    html! {
        section.card {
            h3 {
                "North star: " (series.key) " "
                span.badge {
                    "version " (series.version)
                    @if series.ended_at.is_some() {
                        ", ended"
                    }
                }
            }
            p.soft { (series.definition) }
            (metric_chart(&series.key, &series.points, baseline))
            // The first baseline came with the version, and so is no change.
            @for change in series.baselines.iter().skip(1) {
                (baseline_change(change))
            }
        }
    }
}

fn baseline_change(change: &Baseline) -> Markup {
    html! {
        p.soft {
            "Baseline set to " (format::number(change.baseline))
            " (" (change.direction().spelling()) " is better)"
            " on " (format::time(change.at))
        }
    }
}

fn kpi_card(series: &KpiSeries, goals: Option<&Goals>) -> Markup {
    html! {
        section.card {
            h3 { "KPI: " (series.key) }
            (metric_chart(&series.key, &series.points, kpi_baseline(&series.key, goals)))
        }
    }
}

/// The baseline of a KPI, if the agent's goals declare it.
fn kpi_baseline(key: &str, goals: Option<&Goals>) -> Option<f64> {
    let declared = goals?.kpis.iter().find(|kpi| kpi.key == key)?;
    // Adding zero turns -0, which would be printed with its sign, into 0.
    Some(declared.baseline? + 0.0)
}

fn metric_chart(key: &str, points: &[Point], baseline: Option<f64>) -> Markup {
    let points: Vec<chart::Point> = points.iter().filter_map(chart_point).collect();
    let Some(last) = points.last() else {
        return html! {
            p.soft { "No value was reported." }
        };
    };

    let label = match baseline {
        Some(baseline) => format!(
            "{key}: last {} against a baseline of {baseline}",
            last.value
        ),
        None => format!("{key}: last {}", last.value),
    };
    let chart = LineChart {
        label: &label,
        points: &points,
        baseline,
        scale_covers: &[],
    };
    chart.render()
}

fn chart_point(point: &Point) -> Option<chart::Point> {
    let at = datetime(point.at?);
    Some(chart::Point {
        at: at.timestamp() as f64,
        day: at.date_naive().to_string(),
        value: point.value,
        filled: point.verified,
    })
}

fn items(token: &FormToken, agent: &Agent, items: &[ItemVerdict]) -> Markup {
    html! {
        h2 { "Skills and tools" }
        @if items.is_empty() {
            p.card {
                "It has adopted none. It does so with "
                code { "POST /api/v1/agents/me/items" }
                "."
            }
        } @else {
            ul.rows {
                @for item in items {
                    (item_row(token, agent, item))
                }
            }
        }
    }
}

fn item_row(token: &FormToken, agent: &Agent, item: &ItemVerdict) -> Markup {
    html! {
        li {
            (badge(item.verdict()))
            strong { (item.item_id) }
            div {
                (item.reason)
                @if !item.missing.is_empty() {
                    small { "To be permanent it needs: " (item.missing.join("; ")) "." }
                }
                @if item.removal_confirmed {
                    small { "Its removal is confirmed." }
                } @else if item.verdict() == Verdict::PendingRemoval {
                    (confirm_removal_form(token, &agent.agent_id, &item.item_id))
                }
            }
        }
    }
}

fn signals(signals: &[Signal]) -> Markup {
    html! {
        h2 { "Signals" }
        ul.rows {
            @for signal in signals {
                (signal_row(signal))
            }
        }
    }
}

fn signal_row(signal: &Signal) -> Markup {
    html! {
        li {
            (badge(signal.status()))
            strong { (signal.label) }
            div { (format::words(&signal.detail)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_proto::{rules::v1::Direction, time::Timestamp};

    use super::*;

    #[test]
    fn a_north_star_is_charted_against_its_latest_baseline_and_lists_each_change() {
        let at = Some(Timestamp::default());
        let baseline = |baseline| Baseline {
            at,
            baseline,
            direction: Direction::Up.into(),
        };
        let series = NorthStarSeries {
            key: "users".into(),
            baselines: vec![baseline(10.0), baseline(12.5)],
            points: vec![Point {
                at,
                value: 15.0,
                verified: true,
            }],
            ..NorthStarSeries::default()
        };

        let html = north_star_card(&series).into_string();
        assert!(html.contains("users: last 15 against a baseline of 12.5"));
        assert!(html.contains("Baseline set to 12.5 (up is better) on 1970-01-01 00:00 UTC"));
        assert!(!html.contains("Baseline set to 10"));
    }

    #[test]
    fn a_metric_without_values_has_no_chart() {
        let html = metric_chart("users", &[], Some(10.0)).into_string();
        assert_eq!(html, r#"<p class="soft">No value was reported.</p>"#);
    }

    #[test]
    fn a_removal_can_be_confirmed_only_once() {
        let has_form = |removal_confirmed| {
            let item = ItemVerdict {
                verdict: Verdict::PendingRemoval.into(),
                removal_confirmed,
                ..ItemVerdict::default()
            };
            let row = item_row(&FormToken::new("token".into()), &Agent::default(), &item);
            row.into_string().contains("<form")
        };

        assert!(has_form(false));
        assert!(!has_form(true));
    }
}
