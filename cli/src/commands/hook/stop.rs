//! Decides whether an agent may end its turn. `docs/stop-hook.md` has the table.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::time::timeout;

use super::{
    reply::{self, Reply},
    session::Sessions,
    target::{Target, Terms},
};
use crate::{
    api::{credentials::ServerArgs, tasks::Claim},
    checkout::{self, snapshot::Snapshot},
    claiming::{
        outcome::Outcome,
        submit::{Answer, Submission},
        templates::{self, About},
        work::{self, Work},
    },
};

/// How many times in a row an agent is sent back.
const MAX_BLOCKS: u32 = 3;

/// How long the server has for its first answers, so that one which is down delays nobody.
const CONTACT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the last requests may take, once the wait for a verdict is over.
const GRACE: Duration = Duration::from_secs(5);

const STILL_RETURNED: &str = "Muster: the agent stopped, and its task stands as returned.";

#[derive(clap::Args)]
pub struct Args {
    /// Send the agent back when a template's checks fail, as it is for a task that it took
    #[arg(long)]
    enforce: bool,
    /// Default: the one for this repository
    #[arg(long, value_name = "NAME")]
    template: Option<String>,
    /// How many seconds to wait for the verdict. Keep it well under the client's timeout
    #[arg(long, default_value_t = 540, value_name = "SECONDS")]
    wait: u32,
}

pub async fn run(
    server: &ServerArgs,
    args: &Args,
    session_id: &str,
    snapshot: &Snapshot,
) -> Result<Reply> {
    // This is saved first, so that whatever goes wrong below is not tried again on the same files.
    let before = Sessions::update(session_id, |session| {
        session.end_turn(snapshot.tree.clone())
    })?;

    if before.tree.as_ref() == Some(&snapshot.tree) {
        return Ok(match before.blocks {
            0 => Reply::Silent,
            _ => Reply::Tell(STILL_RETURNED.into()),
        });
    }

    let finding = timeout(
        CONTACT_TIMEOUT,
        Target::find(server, args.template.as_deref()),
    );
    let Some(target) = finding.await.context("the server did not answer")?? else {
        return Ok(Reply::Silent);
    };

    let work = Work::of_snapshot(snapshot)?;
    if target.starts_from(&work) {
        return Ok(Reply::Silent);
    }

    let wait = Duration::from_secs(args.wait.into());
    let answer = timeout(wait + GRACE, claim(&target, &work, wait))
        .await
        .context("the server stopped answering")??;

    let page = format!(
        "{}/tasks/{}",
        target.client.server_url(),
        answer.verification.body.task_id
    );

    // An unfit claim is for the user to mend: a merge is no thing to send an agent to do unasked.
    if answer.outcome() != Outcome::Repair || answer.verification.body.unfit.is_some() {
        return Ok(Reply::Tell(reply::describe_ending(&answer, &page)));
    }

    let is_enforced = args.enforce || matches!(target.terms, Terms::Taken(_));
    let is_from_earlier_turn = before.tree_at_prompt.as_ref() == Some(&snapshot.tree);
    if !is_enforced || is_from_earlier_turn {
        return Ok(Reply::Tell(reply::describe_failure(&answer, &page)));
    }
    if before.blocks >= MAX_BLOCKS {
        return Ok(Reply::Tell(format!("{STILL_RETURNED} {page}")));
    }

    Sessions::update(session_id, |session| session.blocks = before.blocks + 1)?;
    let left_out = work::describe_left_out(snapshot);
    Ok(Reply::Block(reply::instructions(
        &answer,
        left_out.as_deref(),
    )))
}

async fn claim(target: &Target, work: &Work, wait: Duration) -> Result<Answer> {
    let submission = Submission {
        client: &target.client,
        work: Some(work),
        claim: Claim {
            commit: Some(work.commit.clone()),
            boundary: Some(muster_runner::boundary()),
            automatic: true,
            ..Claim::default()
        },
        again: false,
        deadline: Instant::now() + wait,
    };

    match &target.terms {
        Terms::Taken(task) => submission.run(task).await,
        Terms::Template(template) => {
            let branch = checkout::branch();
            let title = format!("Work in {}", template.name);
            let about = About {
                title: Some(&title),
                description: None,
                branch: branch.as_deref(),
            };
            templates::submit(&submission, work, template, &about).await
        }
    }
}
