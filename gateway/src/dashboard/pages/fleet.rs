//! The fleet, worst first.

use maud::{Markup, html};
use muster_proto::{
    faults::Path,
    ingest::v1::{Agent, HealthCount, ListAgentsRequest, ListAgentsResponse},
};
use serde::Deserialize;

use crate::dashboard::{
    choice::Choice,
    components::{
        badge::badge,
        form::hidden_input,
        links::{Chip, PageUrl, agent_link, next_page_link},
    },
    extract::PageQuery,
    format,
    layout::{Page, Section},
    problem::Problem,
    session::Session,
    spelling::Spelling,
};

const PAGE_SIZE: i32 = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FleetQuery {
    health: String,
    #[serde(rename = "query")]
    search: String,
    page_token: String,
}

pub async fn show(
    session: Session,
    PageQuery(query): PageQuery<FleetQuery>,
) -> Result<Page, Problem> {
    let health = Choice::read::<ListAgentsRequest>(&Path::Root.field("health"), &query.health)?;
    let request = ListAgentsRequest {
        health: health.number,
        query: Some(query.search.clone()),
        page_size: PAGE_SIZE,
        page_token: query.page_token.clone(),
        worst_first: true,
        with_counts: true,
    };
    let fleet = session
        .client
        .call_with_faults(request, health.faults)
        .await?;

    Ok(session.page(Section::Fleet, "Fleet", content(&query, &fleet)))
}

fn content(query: &FleetQuery, fleet: &ListAgentsResponse) -> Markup {
    let total: i64 = fleet.counts.iter().map(|state| state.count).sum();
    let this_list = PageUrl::new("/")
        .keep("health", &query.health)
        .keep("query", &query.search);

    html! {
        h1 { "Fleet" }
        @if total == 0 {
            (empty_fleet())
        } @else {
            (health_filter(query, &fleet.counts, total))
            (search_form(query))
            (agent_list(&fleet.agents))
            (next_page_link(this_list, &fleet.next_page_token))
        }
    }
}

fn empty_fleet() -> Markup {
    html! {
        p.card {
            "No agent has registered yet. Point one at "
            a href="/skill.md" { "/skill.md" }
            ", or run "
            code { "muster demo" }
            " for a sample fleet."
        }
    }
}

fn health_filter(query: &FleetQuery, counts: &[HealthCount], total: i64) -> Markup {
    let chip = |health: &'static str, label: String| Chip {
        url: PageUrl::new("/")
            .keep("query", &query.search)
            .set("health", health),
        label,
        is_current: health == query.health,
    };

    html! {
        nav.chips aria-label="Health" {
            (chip("", format!("all {total}")))
            @for state in counts {
                @let health = state.health().spelling();
                (chip(health, format!("{} {}", format::words(health), state.count)))
            }
        }
    }
}

fn search_form(query: &FleetQuery) -> Markup {
    html! {
        form role="search" {
            (hidden_input("health", &query.health))
            label {
                "Name or id"
                input type="search" name="query" value=(query.search);
            }
            button { "Search" }
        }
    }
}

fn agent_list(agents: &[Agent]) -> Markup {
    html! {
        @if agents.is_empty() {
            p.card {
                "No agent matches. "
                a href="/" { "Show them all" }
                "."
            }
        } @else {
            ul.rows {
                @for agent in agents {
                    (agent_row(agent))
                }
            }
        }
    }
}

fn agent_row(agent: &Agent) -> Markup {
    html! {
        li {
            (badge(agent.health()))
            div {
                (agent_link(&agent.agent_id, &agent.name))
                small { "Last seen " (format::last_seen(agent)) }
            }
            div {
                (format::words(&agent.health_reason))
                @if agent.health_stale {
                    small { "This is the last health known." }
                }
                @if agent.removals_to_confirm != 0 {
                    small {
                        a href="/inbox" { "Removals to confirm: " (agent.removals_to_confirm) }
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_proto::rules::v1::Health;

    use super::*;

    #[test]
    fn an_empty_fleet_says_how_to_begin() {
        let html = content(&FleetQuery::default(), &ListAgentsResponse::default()).into_string();

        assert!(html.contains("No agent has registered yet."));
        assert!(!html.contains("<form"));
    }

    #[test]
    fn a_filtered_page_keeps_its_filters_in_its_links() {
        let query = FleetQuery {
            health: "at_risk".into(),
            search: "<b>".into(),
            page_token: "second".into(),
        };
        let agent = Agent {
            agent_id: "a1".into(),
            name: "<b>bot".into(),
            health: Health::AtRisk.into(),
            health_reason: "Bad: unsupported_claims.".into(),
            health_stale: true,
            removals_to_confirm: 2,
            ..Agent::default()
        };
        let fleet = ListAgentsResponse {
            agents: vec![agent],
            next_page_token: "third".into(),
            counts: vec![HealthCount {
                health: Health::AtRisk.into(),
                count: 120,
            }],
        };

        insta::assert_snapshot!(content(&query, &fleet).into_string().replace("><", ">\n<"));
    }
}
