//! `muster task done`, whose exit status can gate CI.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::{
    api::{
        client::Reply,
        credentials::ServerArgs,
        tasks::{Assertion, Claim, Standing, Task},
    },
    checkout,
    claiming::{
        outcome::Outcome,
        output::{self, Format},
        report,
        submit::Submission,
        work::{self, Work},
    },
    terminal::say,
};

const STILL_THE_BASELINE: &str = "HEAD is still the task's baseline. Do the work and commit it.";
const OTHER_FILES: &str = "\
    The task was finished on other files than these, and takes no more claims. These need a new \
    task, which `muster check` opens from a template.";

#[derive(clap::Args)]
pub struct Args {
    /// Default: the task last taken here
    task: Option<String>,
    /// Say that an obligation holds (ID), or what its value is (ID=VALUE). One that is
    /// contradicted is a MISMATCH
    #[arg(long = "assert", value_name = "ID[=VALUE]")]
    asserts: Vec<String>,
    /// What was done
    #[arg(long)]
    summary: Option<String>,
    /// Why no test can show the change. Where proof is asked for, a person then decides
    #[arg(long, value_name = "REASON")]
    unproved: Option<String>,
    /// The name of this agent's configuration, for comparisons
    #[arg(long)]
    candidate: Option<String>,
    /// What the work cost
    #[arg(long)]
    cost_usd: Option<f64>,
    /// Claim the files as they are, whether or not they are committed and pushed
    #[arg(long)]
    worktree: bool,
    /// Run the checks again, although they have failed on these very files
    #[arg(long)]
    again: bool,
    /// How many seconds to wait for the verdict
    #[arg(long, default_value_t = 1800, value_name = "SECONDS")]
    wait: u32,
}

impl Args {
    fn claim(&self, commit: Option<String>) -> Claim {
        Claim {
            commit,
            asserts: self.asserts.iter().map(|text| parse_assert(text)).collect(),
            boundary: Some(muster_runner::boundary()),
            summary: self.summary.clone(),
            candidate: self.candidate.clone(),
            cost_usd: self.cost_usd,
            unproved: self.unproved.clone(),
            automatic: false,
        }
    }
}

pub async fn run(server: &ServerArgs, args: Args, format: Format) -> Result<Outcome> {
    let client = server.agent_client()?;
    let task_id = checkout::task_id(args.task.clone())?;
    let reply = client.task(&task_id).await?;
    let task = &reply.body;

    if Outcome::from(&task.standing) == Outcome::Refused {
        return Ok(report_decision(&reply, format));
    }

    let mut work = None;
    if task.policy.repo.is_some() {
        if !args.worktree
            && let Some(problem) = why_head_is_not_the_work(task)?
        {
            report::no_claim("not_committed", &problem, format);
            return Ok(Outcome::Repair);
        }
        work = Some(if args.worktree {
            Work::of_worktree()?
        } else {
            Work::at("HEAD")?
        });
    }

    let submission = Submission {
        client: &client,
        work: work.as_ref(),
        claim: args.claim(work.as_ref().map(|work| work.commit.clone())),
        again: args.again,
        deadline: Instant::now() + Duration::from_secs(args.wait.into()),
    };

    let is_same_work = match task.verifications.last() {
        Some(latest) => submission.is_about(latest, &task.policy),
        None => work.is_none(),
    };
    if task.takes_no_more_claims() && !is_same_work {
        report::no_claim("other_files", OTHER_FILES, format);
        return Ok(Outcome::NotChecked);
    }
    if task.standing == Standing::Accepted {
        return Ok(report_decision(&reply, format));
    }

    let answer = submission.run(task).await?;
    Ok(report::verdict(&client, &answer, format).await)
}

fn report_decision(task: &Reply<Task>, format: Format) -> Outcome {
    match format {
        Format::Json => say!("{}", task.json),
        Format::Text => say!("{}", output::describe_task(&task.body)),
    }
    Outcome::from(&task.body.standing)
}

/// Reads `ID` or `ID=VALUE` as an obligation's id and what is said of it.
fn parse_assert(argument: &str) -> (String, Assertion) {
    match argument.split_once('=') {
        Some((id, value)) => (id.into(), Assertion::Text(value.into())),
        None => (argument.into(), Assertion::Holds(true)),
    }
}

fn why_head_is_not_the_work(task: &Task) -> Result<Option<String>> {
    if let Some(problem) = work::uncommitted_files()? {
        return Ok(Some(problem));
    }
    let head = checkout::commit_of("HEAD")?;
    let is_baseline = task.baseline_commit() == Some(&head);
    Ok(is_baseline.then(|| STILL_THE_BASELINE.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assert_without_a_value_says_that_the_obligation_holds() {
        assert_eq!(
            parse_assert("tests"),
            ("tests".into(), Assertion::Holds(true))
        );
    }

    #[test]
    fn an_assert_is_split_at_its_first_equals_sign() {
        let value = Assertion::Text("a=b".into());
        assert_eq!(parse_assert("query=a=b"), ("query".into(), value));
    }
}
