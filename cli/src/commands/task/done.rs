//! `muster task done`, whose exit status can gate CI or a coding agent's stop hook.

use std::{
    collections::HashSet,
    fs,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::json;

use super::{
    checkout::{self, git},
    output::{self, Format},
};
use crate::{
    api::{
        client::{Client, Reply},
        credentials::ServerArgs,
        ids::{ReceiptId, VerificationId},
        tasks::{Assertion, Claim, Standing, Task, Verdict, Verification},
        trials::QueuePlace,
    },
    terminal::{print_notice, quote_later_lines, say},
};

/// How many uncommitted files are named.
const MAX_LISTED_FILES: usize = 20;
/// How long the server holds each request for a verification that is still running.
const LONG_POLL_SECONDS: u32 = 2;

pub const EXIT_STATUS_HELP: &str = "Exit status:
  0  the task stands as verified or accepted
  1  the command itself failed
  2  repair it: a check failed, or the work is not committed
  3  wait for a person
  4  not checked, or not yet
  5  a person rejected or cancelled the task";

/// What the caller should make of the task. The numbers are the exit statuses.
#[derive(Debug, PartialEq)]
enum Outcome {
    Done = 0,
    Repair = 2,
    WaitForPerson = 3,
    NotChecked = 4,
    Refused = 5,
}

impl From<&Standing> for Outcome {
    fn from(standing: &Standing) -> Self {
        match standing {
            Standing::Verified | Standing::Accepted => Outcome::Done,
            Standing::Returned => Outcome::Repair,
            Standing::NeedsDecision => Outcome::WaitForPerson,
            Standing::Rejected | Standing::Cancelled => Outcome::Refused,
            Standing::Open | Standing::NotChecked | Standing::Other(_) => Outcome::NotChecked,
        }
    }
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        ExitCode::from(outcome as u8)
    }
}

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
        }
    }
}

pub async fn run(server: &ServerArgs, args: Args, format: Format) -> Result<ExitCode> {
    let client = server.agent_client()?;
    let task_id = checkout::task_id(args.task.clone())?;
    let Reply { body: task, json } = client.task(&task_id).await?;

    if task.standing.is_closed() {
        match format {
            Format::Json => say!("{json}"),
            Format::Text => say!("{}", output::describe_task(&task)),
        }
        return Ok(Outcome::from(&task.standing).into());
    }

    let mut commit = None;
    if task.repo.is_some() {
        let head = git(&["rev-parse", "HEAD"])?;
        if let Some(problem) = why_head_is_not_the_work(&head, &task)? {
            print_not_committed(&problem, format);
            return Ok(Outcome::Repair.into());
        }
        commit = Some(head);
    }

    let claim = args.claim(commit);
    let verification_id = match task.verifications.last() {
        Some(latest) if answers(latest, &claim) => latest.verification_id.clone(),
        _ => client.claim_done(&task_id, &claim).await?.verification_id,
    };

    let timeout = Duration::from_secs(args.wait.into());
    let mut verification = wait_for_verdict(&client, &verification_id, timeout).await?;
    client.read_failures(&mut verification.body).await;
    print_verdict(&verification, format);

    // The verdict stands whether or not its receipt can be saved here.
    match save_receipt(&client, &verification.body.receipt_id).await {
        Ok(command) if format == Format::Text => say!("Check its receipt offline: {command}"),
        Ok(_) => {}
        Err(error) => print_notice(&format!("The receipt was not saved: {error:#}")),
    }
    Ok(Outcome::from(&verification.body.standing).into())
}

/// Reads `ID` or `ID=VALUE` as an obligation's id and what is said of it.
fn parse_assert(argument: &str) -> (String, Assertion) {
    match argument.split_once('=') {
        Some((id, value)) => (id.into(), Assertion::Text(value.into())),
        None => (argument.into(), Assertion::Holds(true)),
    }
}

fn why_head_is_not_the_work(head: &str, task: &Task) -> Result<Option<String>> {
    let status = git(&["status", "--porcelain", "--untracked-files=normal"])?;
    let files: Vec<_> = status.lines().take(MAX_LISTED_FILES).collect();

    if !files.is_empty() {
        return Ok(Some(format!(
            "Only a commit can be checked. Commit, remove or ignore these first:\n{}",
            files.join("\n")
        )));
    }
    if task.baseline_commit() == Some(head) {
        return Ok(Some(
            "HEAD is still the task's baseline. Do the work and commit it.".into(),
        ));
    }
    Ok(None)
}

/// Whether an earlier verification answers this claim too.
///
/// A hook may call again and again. A new claim is made only if it says something else, or if
/// another look could change the result.
fn answers(earlier: &Verification, claim: &Claim) -> bool {
    let is_same_claim = earlier.claim.commit == claim.commit
        && earlier.claim.asserts == claim.asserts
        && earlier.claim.unproved == claim.unproved
        && earlier.claim.candidate == claim.candidate;
    let passed_or_may_yet =
        earlier.running || matches!(earlier.verdict, Verdict::Pass | Verdict::Pending);

    is_same_claim && passed_or_may_yet
}

/// Waits until the checks have run or the time is up, and shows their progress on standard error.
async fn wait_for_verdict(
    client: &Client,
    id: &VerificationId,
    timeout: Duration,
) -> Result<Reply<Verification>> {
    let started = Instant::now();
    let mut shown = HashSet::new();
    let mut verification = client.verification(id, 0).await?;

    // Every claim is first in the queue for a moment, which needs no explanation.
    let is_about_to_start = |queue: &mut QueuePlace| queue.running == 0 && !queue.no_runner;
    verification.body.queue.take_if(is_about_to_start);

    while verification.body.running && started.elapsed() < timeout {
        for line in progress_lines(&verification.body) {
            if shown.insert(line.clone()) {
                print_notice(&quote_later_lines(&line));
            }
        }
        verification = client.verification(id, LONG_POLL_SECONDS).await?;
    }
    Ok(verification)
}

fn progress_lines(verification: &Verification) -> Vec<String> {
    let mut lines = Vec::new();
    for reason in &verification.broken_attempts {
        lines.push(format!("Trying again, because {reason}"));
    }

    if let Some(queue) = &verification.queue {
        lines.push(output::describe_wait(queue));
        return lines;
    }

    let pending: Vec<_> = verification
        .checks
        .iter()
        .filter(|check| check.verdict == Verdict::Pending)
        .map(|check| check.obligation_id.as_str())
        .collect();
    lines.push(format!("Checking {}…", pending.join(", ")));
    lines
}

/// Saves a receipt and the log's keys, and returns the command that checks the one by the other.
async fn save_receipt(client: &Client, id: &ReceiptId) -> Result<String> {
    let receipt_file = checkout::state_file("receipt.json")?;
    let key_file = checkout::state_file("key.json")?;

    fs::write(&receipt_file, client.receipt(id).await?.to_string())?;
    fs::write(&key_file, client.log_keys().await?.json.to_string())?;

    Ok(format!(
        "muster receipt verify {} --key {}",
        receipt_file.display(),
        key_file.display()
    ))
}

fn print_not_committed(problem: &str, format: Format) {
    print_notice(problem);

    if format == Format::Json {
        let error = json!({
            "error": {
                "code": "not_committed",
                "message": problem,
            },
        });
        say!("{error}");
    }
}

fn print_verdict(verification: &Reply<Verification>, format: Format) {
    let Reply { body, json } = verification;

    match format {
        Format::Json => say!("{json}"),
        Format::Text => {
            say!("\n{}", output::describe_verification(body));
            say!(
                "\nThe task stands as {}. {}",
                body.standing,
                body.standing_reason
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim_of(commit: &str) -> Claim {
        Claim {
            commit: Some(commit.into()),
            ..Claim::default()
        }
    }

    fn verification_of(commit: &str, verdict: Verdict) -> Verification {
        Verification {
            verdict,
            claim: claim_of(commit),
            ..Verification::default()
        }
    }

    #[test]
    fn the_exit_status_follows_the_standing() {
        let status = |standing: &str| Outcome::from(&Standing::from(standing.to_owned())) as u8;

        assert_eq!(status("verified"), 0);
        assert_eq!(status("accepted"), 0);
        assert_eq!(status("returned"), 2);
        assert_eq!(status("needs_decision"), 3);
        assert_eq!(status("not_checked"), 4);
        assert_eq!(status("from_a_newer_server"), 4);
        assert_eq!(status("rejected"), 5);
        assert_eq!(status("cancelled"), 5);
    }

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

    #[test]
    fn a_pass_answers_only_the_same_commit() {
        let passed = verification_of("abc", Verdict::Pass);
        assert!(answers(&passed, &claim_of("abc")));
        assert!(!answers(&passed, &claim_of("def")));
    }

    #[test]
    fn a_failure_is_claimed_again_once_its_checks_have_ended() {
        let mut failed = verification_of("abc", Verdict::Fail);
        assert!(!answers(&failed, &claim_of("abc")));

        failed.running = true;
        assert!(answers(&failed, &claim_of("abc")));
    }
}
