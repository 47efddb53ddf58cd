//! The list of tasks.

use maud::{Markup, html};
use muster_proto::{
    faults::Path,
    verification::v1::{ListTasksRequest, Standing, Task},
};
use serde::Deserialize;

use crate::dashboard::{
    choice::Choice,
    components::{
        badge::badge,
        links::{Chip, PageUrl, next_page_link, task_link},
    },
    extract::PageQuery,
    format,
    layout::{Page, Section},
    problem::Problem,
    session::Session,
    spelling::Spelling,
};

const PAGE_SIZE: i32 = 50;

/// The standings by which a person can filter the list.
const FILTERS: [Standing; 6] = [
    Standing::Open,
    Standing::NeedsDecision,
    Standing::Returned,
    Standing::NotChecked,
    Standing::Verified,
    Standing::Accepted,
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TasksQuery {
    standing: String,
    page_token: String,
}

pub async fn show(
    session: Session,
    PageQuery(query): PageQuery<TasksQuery>,
) -> Result<Page, Problem> {
    let standing =
        Choice::read::<ListTasksRequest>(&Path::Root.field("standing"), &query.standing)?;
    let request = ListTasksRequest {
        standing: standing.number,
        page_size: PAGE_SIZE,
        page_token: query.page_token,
        ..ListTasksRequest::default()
    };
    let list = session
        .client
        .call_with_faults(request, standing.faults)
        .await?;

    let this_list = PageUrl::new("/tasks").keep("standing", &query.standing);
    let content = html! {
        h1 { "Tasks" }
        (standing_filter(&query.standing))
        (task_list(&list.tasks))
        (next_page_link(this_list, &list.next_page_token))
    };
    Ok(session.page(Section::Tasks, "Tasks", content))
}

fn standing_filter(current: &str) -> Markup {
    let chip = |standing: &'static str, label: String| Chip {
        url: PageUrl::new("/tasks").set("standing", standing),
        label,
        is_current: standing == current,
    };

    html! {
        nav.chips aria-label="Standing" {
            (chip("", "all".into()))
            @for standing in FILTERS {
                (chip(standing.spelling(), format::words(standing.spelling())))
            }
        }
    }
}

fn task_list(tasks: &[Task]) -> Markup {
    html! {
        @if tasks.is_empty() {
            p.card {
                "No task here. Start one in a repository with "
                code { "muster task init" }
                "; "
                a href="/docs/runner" { "the manual" }
                " has the steps."
            }
        } @else {
            ul.rows {
                @for task in tasks {
                    (task_row(task))
                }
            }
        }
    }
}

fn task_row(task: &Task) -> Markup {
    html! {
        li {
            (badge(task.standing()))
            div {
                (task_link(task))
                small { (format::time(task.created_at)) }
            }
            div { (task.standing_reason) }
        }
    }
}
