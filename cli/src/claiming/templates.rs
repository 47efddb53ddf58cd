//! Finds the template for the repository that a command is run in, and claims work under it.

use anyhow::{Result, bail, ensure};

use super::{
    submit::{Answer, Submission},
    work::Work,
};
use crate::{
    api::{
        client::Client,
        error::code_of,
        templates::{Opening, Template, WorkIds},
    },
    checkout::{git, remotes},
};

const MAX_TITLE_CHARS: usize = 200;

/// The refusals which mean that the task ended between its opening and the claim.
const TASK_ENDED: &[&str] = &["task_finished", "task_decided", "template_changed"];
const MAX_OPENINGS: usize = 3;

/// What is said of the task that is opened.
pub struct About<'a> {
    pub title: Option<&'a str>,
    pub description: Option<&'a str>,
    pub branch: Option<&'a str>,
}

/// The template that was named, or else the one for this repository, if there is one.
pub async fn find(client: &Client, named: Option<&str>) -> Result<Option<Template>> {
    if let Some(name) = named {
        return Ok(Some(client.template(name).await?.body));
    }

    let mut templates = client.templates().await?.body;
    templates.retain(|template| {
        template
            .policy
            .repo
            .as_deref()
            .is_some_and(remotes::is_related)
    });
    if templates.len() <= 1 {
        return Ok(templates.pop());
    }

    // A repository with several projects may have a template for each.
    let here = git(&["rev-parse", "--show-prefix"])?;
    let names: Vec<_> = templates.iter().map(|one| one.name.clone()).collect();
    templates.retain(|template| {
        let dir = template.policy.dir.as_deref().unwrap_or_default();
        dir.trim_end_matches('/') == here.trim_end_matches('/')
    });
    if templates.len() != 1 {
        bail!(
            "this repository has the templates {}; choose one with --template",
            names.join(", ")
        );
    }
    Ok(templates.pop())
}

/// Opens a task for the work, or finds the one that it belongs to, and claims that.
pub async fn submit(
    submission: &Submission<'_>,
    work: &Work,
    template: &Template,
    about: &About<'_>,
) -> Result<Answer> {
    let opening = Opening {
        title: about
            .title
            .map(|title| title.chars().take(MAX_TITLE_CHARS).collect()),
        description: about.description,
        branch: about.branch,
        work: WorkIds {
            commit: &work.commit,
            tree: &work.tree,
            base: work.base(&template.policy),
        },
    };

    let mut openings = 0;
    loop {
        let task = submission
            .client
            .open_task(&template.name, &opening)
            .await?
            .body;
        openings += 1;

        // The server gives a finished task only for this very work.
        if task.standing.is_finished()
            && let Some(latest) = task.verifications.last()
        {
            ensure!(
                latest.tree.as_ref() == Some(&work.tree),
                "the server answered with the task {}, which is about other files; run this again",
                task.task_id
            );
            return submission.answer(&task, &latest.verification_id).await;
        }

        match submission.run(&task).await {
            Err(error) if has_ended(&error) && openings < MAX_OPENINGS => {}
            answer => return answer,
        }
    }
}

fn has_ended(error: &anyhow::Error) -> bool {
    code_of(error).is_some_and(|code| TASK_ENDED.contains(&code))
}
