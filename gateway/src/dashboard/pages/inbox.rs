//! What waits for a person: decisions, removals and asks.

use axum::response::Redirect;
use maud::{Markup, html};
use muster_proto::{
    ingest::v1::{ConfirmRemovalRequest, GetInboxRequest, InboxEntry},
    rules::v1::{ItemVerdict, OpenAsk, RemovalConfirmation},
    verification::v1::{ListTasksRequest, ListTasksResponse, Standing, Task},
};
use serde::Deserialize;

use crate::dashboard::{
    components::{
        checks::{checks, decision_form},
        form::{FormToken, confirm_removal_form},
        links::{PageUrl, agent_link, next_page_link, task_link},
    },
    extract::PageQuery,
    format,
    layout::{Page, Section},
    problem::Problem,
    session::{Session, SessionForm},
};

const AGENTS_PER_PAGE: i32 = 25;
/// The inbox shows no more tasks than this, and links to the rest.
const MAX_TASKS: i32 = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct InboxQuery {
    page_token: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RemovalForm {
    agent_id: String,
    item_id: String,
}

pub async fn show(
    session: Session,
    PageQuery(query): PageQuery<InboxQuery>,
) -> Result<Page, Problem> {
    let get_inbox = session.client.call(GetInboxRequest {
        page_size: AGENTS_PER_PAGE,
        page_token: query.page_token,
    });
    let list_tasks = session.client.call(ListTasksRequest {
        standing: Standing::NeedsDecision.into(),
        page_size: MAX_TASKS,
        with_latest: true,
        ..ListTasksRequest::default()
    });
    let (inbox, undecided) = tokio::try_join!(get_inbox, list_tasks)?;

    let content = html! {
        h1 { "Inbox" }
        (decisions(&session.form_token, &undecided))
        (removals(&session.form_token, &inbox.entries))
        (open_asks(&inbox.entries))
        (next_page_link(PageUrl::new("/inbox"), &inbox.next_page_token))
    };
    Ok(session.page(Section::Inbox, "Inbox", content))
}

pub async fn confirm_removal(
    SessionForm { session, form }: SessionForm<RemovalForm>,
) -> Result<Redirect, Problem> {
    let request = ConfirmRemovalRequest {
        agent_id: form.agent_id,
        confirmation: Some(RemovalConfirmation {
            item_ids: vec![form.item_id],
        }),
    };
    session.client.call(request).await?;

    Ok(Redirect::to("/inbox"))
}

fn decisions(token: &FormToken, undecided: &ListTasksResponse) -> Markup {
    html! {
        h2 { "Checks that need a decision" }
        @if undecided.tasks.is_empty() {
            p.card.soft { "None. A task appears here when a machine cannot settle it." }
        }
        @for task in &undecided.tasks {
            (task_card(token, task))
        }
        @if !undecided.next_page_token.is_empty() {
            p {
                a href="/tasks?standing=needs_decision" { "More tasks need a decision" }
            }
        }
    }
}

fn task_card(token: &FormToken, task: &Task) -> Markup {
    html! {
        section.card {
            h3 { (task_link(task)) }
            p.soft { (task.standing_reason) }
            @for verification in &task.verifications {
                (checks(token, task, verification))
            }
            (decision_form(token, task))
        }
    }
}

fn removals(token: &FormToken, agents: &[InboxEntry]) -> Markup {
    html! {
        h2 { "Removals to confirm" }
        @if agents.iter().all(|agent| agent.removals.is_empty()) {
            p.card.soft { "None. A skill or tool appears here when the rules mark it for removal." }
        }
        @for agent in agents {
            @for item in &agent.removals {
                (removal_card(token, agent, item))
            }
        }
    }
}

fn removal_card(token: &FormToken, agent: &InboxEntry, item: &ItemVerdict) -> Markup {
    html! {
        section.card {
            h3 { (item.item_id) ", used by " (agent_link(&agent.agent_id, &agent.name)) }
            p { (item.reason) }
            (confirm_removal_form(token, &agent.agent_id, &item.item_id))
        }
    }
}

fn open_asks(agents: &[InboxEntry]) -> Markup {
    let waiting: Vec<&InboxEntry> = agents
        .iter()
        .filter(|agent| agent.open_ask_count != 0)
        .collect();

    html! {
        h2 { "Open asks" }
        @if waiting.is_empty() {
            p.card.soft {
                "None. An ask appears here when an agent reports that it is waiting on you."
            }
        }
        @for agent in waiting {
            (asks_card(agent))
        }
    }
}

fn asks_card(agent: &InboxEntry) -> Markup {
    let answers = if agent.open_ask_count == 1 {
        "answer"
    } else {
        "answers"
    };

    html! {
        section.card {
            h3 {
                (agent_link(&agent.agent_id, &agent.name))
                " is waiting for " (agent.open_ask_count) " " (answers)
            }
            ul {
                @for ask in &agent.open_asks {
                    (ask_row(ask))
                }
            }
            p.soft { "Answer it where you usually talk. Its next check-in clears this." }
        }
    }
}

fn ask_row(ask: &OpenAsk) -> Markup {
    html! {
        li {
            (ask.summary.as_deref().unwrap_or("No summary"))
            small { " (" (format::number(ask.age_hours())) " h old when reported)" }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent_with_asks(open_ask_count: i32) -> InboxEntry {
        InboxEntry {
            open_ask_count,
            ..InboxEntry::default()
        }
    }

    #[test]
    fn an_agent_that_waits_for_nothing_has_no_card() {
        let html = open_asks(&[agent_with_asks(0)]).into_string();

        assert!(html.contains("None."));
        assert!(!html.contains("<section"));
    }

    #[test]
    fn answers_are_counted_in_the_singular_or_the_plural() {
        let html = open_asks(&[agent_with_asks(1), agent_with_asks(2)]).into_string();

        assert!(html.contains("is waiting for 1 answer<"));
        assert!(html.contains("is waiting for 2 answers<"));
    }

    #[test]
    fn an_ask_without_a_summary_still_shows_its_age() {
        let html = ask_row(&OpenAsk {
            age_hours: Some(30.0),
            summary: None,
        })
        .into_string();
        assert_eq!(
            html,
            "<li>No summary<small> (30 h old when reported)</small></li>"
        );
    }
}
