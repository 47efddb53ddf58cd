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
    /// When it is set, the list is of the tasks that only a stop hook has claimed.
    hooks: String,
    page_token: String,
}

impl TasksQuery {
    /// A hook opens a task for every few turns, so its tasks are listed apart, unless they need a
    /// person.
    fn automatic(&self) -> Option<bool> {
        if self.standing == Standing::NeedsDecision.spelling() {
            return None;
        }
        Some(!self.hooks.is_empty())
    }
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
        page_token: query.page_token.clone(),
        automatic: query.automatic(),
        ..ListTasksRequest::default()
    };
    let list = session
        .client
        .call_with_faults(request, standing.faults)
        .await?;

    let this_list = PageUrl::new("/tasks")
        .keep("standing", &query.standing)
        .keep("hooks", &query.hooks);
    let content = html! {
        h1 { "Tasks" }
        (filters(&query))
        (task_list(&list.tasks))
        (next_page_link(this_list, &list.next_page_token))
    };
    Ok(session.page(Section::Tasks, "Tasks", content))
}

fn filters(query: &TasksQuery) -> Markup {
    let chip = |standing: &'static str, label: String| Chip {
        url: PageUrl::new("/tasks").set("standing", standing),
        label,
        is_current: standing == query.standing && query.hooks.is_empty(),
    };
    let from_hooks = Chip {
        url: PageUrl::new("/tasks").set("hooks", "only"),
        label: "from stop hooks".into(),
        is_current: !query.hooks.is_empty(),
    };

    html! {
        nav.chips aria-label="Standing" {
            (chip("", "all".into()))
            @for standing in FILTERS {
                (chip(standing.spelling(), format::words(standing.spelling())))
            }
            (from_hooks)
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
    let policy = task.policy.as_ref();
    let branch = policy.and_then(|policy| policy.branch.as_ref());

    html! {
        li {
            (badge(task.standing()))
            div {
                (task_link(task))
                small {
                    (format::time(task.created_at))
                    @if let Some(branch) = branch {
                        " · " (branch)
                    }
                }
            }
            div { (task.standing_reason) }
        }
    }
}
