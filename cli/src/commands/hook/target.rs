//! Finds what the work in this repository is to be checked against.

use anyhow::Result;

use crate::{
    api::{client::Client, credentials::ServerArgs, tasks::Task, templates::Template},
    checkout::{self, remotes},
    claiming::{templates, work::Work},
};

pub struct Target {
    /// The agent whose work it is.
    pub client: Client,
    pub terms: Terms,
}

pub enum Terms {
    /// A task that the agent has taken.
    Taken(Box<Task>),
    Template(Box<Template>),
}

impl Target {
    /// A task that was taken comes first, and then the repository's template.
    pub async fn find(server: &ServerArgs, template: Option<&str>) -> Result<Option<Target>> {
        // `muster task take` uses the profile `agent`, whichever one the hook has.
        if let Ok(client) = server.default_agent_client()
            && let Some(task) = remembered_task(&client).await
        {
            let terms = Terms::Taken(Box::new(task));
            return Ok(Some(Target { client, terms }));
        }

        let client = server.agent_client()?;
        let terms = match taken_task(&client).await? {
            Some(task) => Some(Terms::Taken(Box::new(task))),
            None => {
                let template = templates::find(&client, template).await?;
                template.map(Box::new).map(Terms::Template)
            }
        };
        Ok(terms.map(|terms| Target { client, terms }))
    }

    /// Whether the files are those that the work starts from, as after a pull or an undo.
    pub fn starts_from(&self, work: &Work) -> bool {
        let start = match &self.terms {
            Terms::Taken(task) => {
                let baseline = task.baseline_commit().map(String::from);
                work.base(&task.policy).or(baseline)
            }
            Terms::Template(template) => match &template.pin {
                Some(pin) if pin.tree.is_some() => return pin.tree.as_ref() == Some(&work.tree),
                Some(pin) => Some(pin.commit.clone()),
                None => work.base(&template.policy),
            },
        };
        start.is_some_and(|commit| checkout::tree_of(&commit).is_ok_and(|tree| tree == work.tree))
    }
}

/// The task last taken here with the command, if it is this agent's and is under way.
async fn remembered_task(client: &Client) -> Option<Task> {
    let id = checkout::task_id(None).ok()?;
    let task = client.task(&id).await.ok()?.body;
    is_under_way(&task).then_some(task)
}

/// The agent's newest task for this repository, however it was taken.
async fn taken_task(client: &Client) -> Result<Option<Task>> {
    if let Some(task) = remembered_task(client).await {
        return Ok(Some(task));
    }

    let filters = [("assignee", "me"), ("automatic", "false")];
    let tasks = client.list_tasks(&filters).await?.body.tasks;
    let is_here = |task: &Task| task.policy.repo.as_deref().is_some_and(remotes::is_related);

    match tasks
        .iter()
        .find(|task| is_under_way(task) && is_here(task))
    {
        Some(task) => Ok(Some(client.task(&task.task_id).await?.body)),
        None => Ok(None),
    }
}

/// A template's task is found by its branch instead, and a suite's takes no automatic claim.
fn is_under_way(task: &Task) -> bool {
    let policy = &task.policy;

    task.agent_id.is_some()
        && !task.standing.is_finished()
        && policy.repo.is_some()
        && policy.template.is_none()
        && policy.suite.is_none()
}
