//! Claims a task, unless its latest claim already gives the answer, and waits for the verdict.

use std::{collections::HashSet, time::Instant};

use anyhow::Result;

use super::{outcome::Outcome, output, work::Work};
use crate::{
    api::{
        client::{Client, Reply},
        error::code_of,
        ids::VerificationId,
        tasks::{Claim, Policy, Standing, Task, Verdict, Verification},
        trials::QueuePlace,
    },
    terminal::{print_notice, quote_later_lines},
};

/// How long the server holds each request for a verification that is still running.
const LONG_POLL_SECONDS: u32 = 2;

pub struct Submission<'a> {
    pub client: &'a Client,
    /// `None` for a task with no repository.
    pub work: Option<&'a Work>,
    pub claim: Claim,
    /// Have checks that failed on these very files run again.
    pub again: bool,
    /// When to stop waiting.
    pub deadline: Instant,
}

/// What came of a claim.
pub struct Answer {
    pub verification: Reply<Verification>,
    /// The task has been claimed again since, so its standing is about other work.
    pub is_superseded: bool,
}

impl Answer {
    pub fn outcome(&self) -> Outcome {
        let verification = &self.verification.body;
        if !self.is_superseded {
            Outcome::from(&verification.standing)
        } else if verification.verdict.is_failure() {
            Outcome::Repair
        } else {
            Outcome::NotChecked
        }
    }
}

impl Submission<'_> {
    pub async fn run(&self, task: &Task) -> Result<Answer> {
        let id = match task.verifications.last() {
            Some(latest) if self.is_answered_by(latest, task) => latest.verification_id.clone(),
            _ => self.claim_in_turn(task).await?,
        };
        self.answer(task, &id).await
    }

    /// Waits for one of the task's verifications.
    pub async fn answer(&self, task: &Task, id: &VerificationId) -> Result<Answer> {
        let mut verification = self.wait_for_verdict(id).await?;
        self.client.read_failures(&mut verification.body).await;

        // Read after the verification, so that a later claim cannot slip in unseen.
        let task = self.client.task(&task.task_id).await?.body;
        let latest = task.verifications.last();
        Ok(Answer {
            verification,
            is_superseded: latest.is_some_and(|latest| latest.verification_id != *id),
        })
    }

    /// Whether a verification is about this work. With no repository, there is only one.
    pub fn is_about(&self, verification: &Verification, policy: &Policy) -> bool {
        self.work
            .is_none_or(|work| work.is_subject_of(verification, policy))
    }

    /// A new claim is made only if it says something else, or if another look could tell more.
    fn is_answered_by(&self, earlier: &Verification, task: &Task) -> bool {
        if task.standing == Standing::Open || !self.is_about(earlier, &task.policy) {
            return false;
        }
        if task.takes_no_more_claims() {
            return true;
        }
        if self.claim.automatic {
            return earlier.unfit.is_none();
        }

        let says_the_same = earlier.claim.asserts == self.claim.asserts
            && earlier.claim.unproved == self.claim.unproved
            && earlier.claim.candidate == self.claim.candidate;
        let passed_or_may_yet =
            earlier.running || matches!(earlier.verdict, Verdict::Pass | Verdict::Pending);
        let would_fail_again = !self.again
            && self
                .work
                .is_some_and(|work| !work.has_moved_base(earlier, &task.policy))
            && failed_for_its_files(earlier, &task.policy);

        says_the_same && (passed_or_may_yet || would_fail_again)
    }

    /// Makes the claim, after waiting for any earlier one that a runner is still checking.
    async fn claim_in_turn(&self, task: &Task) -> Result<VerificationId> {
        let bundle = match self.work {
            Some(work) => work.bundle(task)?,
            None => None,
        };

        loop {
            let claimed = self
                .client
                .claim_done(&task.task_id, &self.claim, bundle.as_deref());
            let refusal = match claimed.await {
                Ok(verification) => return Ok(verification.verification_id),
                Err(refusal) => refusal,
            };
            if code_of(&refusal) != Some("verification_running") {
                return Err(refusal);
            }

            let current = self.client.task(&task.task_id).await?.body;
            let Some(earlier) = current.verifications.last() else {
                return Err(refusal);
            };
            if self.is_answered_by(earlier, &current) {
                return Ok(earlier.verification_id.clone());
            }
            let waited = self.wait_for_verdict(&earlier.verification_id).await?;
            if waited.body.running {
                return Err(refusal);
            }
        }
    }

    /// Waits until the checks have run or the time is up, and shows how they go on standard error.
    async fn wait_for_verdict(&self, id: &VerificationId) -> Result<Reply<Verification>> {
        let mut shown = HashSet::new();
        let mut verification = self.client.verification(id, 0).await?;

        // Every claim is first in the queue for a moment, which needs no explanation.
        let is_about_to_start = |queue: &mut QueuePlace| queue.running == 0 && !queue.no_runner;
        verification.body.queue.take_if(is_about_to_start);

        while verification.body.running && Instant::now() < self.deadline {
            if self.claim.automatic {
                // A hook keeps its user waiting, so it says nothing and gives up early.
                let queue = verification.body.queue.as_ref();
                if queue.is_some_and(|queue| queue.no_runner) {
                    break;
                }
            } else {
                show_progress(&verification.body, &mut shown);
            }
            verification = self.client.verification(id, LONG_POLL_SECONDS).await?;
        }
        Ok(verification)
    }
}

/// Whether checks failed, and only such as give the same result on the same files.
fn failed_for_its_files(verification: &Verification, policy: &Policy) -> bool {
    let mut failed = verification
        .checks
        .iter()
        .filter(|check| check.verdict.is_failure());

    verification.verdict.is_failure()
        && failed.all(|check| policy.depends_on_files_alone(&check.obligation_id))
}

/// Prints each line that is not among those already `shown`.
fn show_progress(verification: &Verification, shown: &mut HashSet<String>) {
    for line in progress_lines(verification) {
        if shown.insert(line.clone()) {
            print_notice(&quote_later_lines(&line));
        }
    }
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

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    fn repeats_failure_of(obligation_id: &str) -> bool {
        let policy = Policy::deserialize(json!({
            "obligations": [{"id": "unit", "tests": {}}, {"id": "live", "http": {}}],
        }));
        let verification = Verification::deserialize(json!({
            "verdict": "FAIL",
            "checks": [{"obligation_id": obligation_id, "verdict": "FAIL"}],
        }));
        failed_for_its_files(&verification.unwrap(), &policy.unwrap())
    }

    #[test]
    fn a_live_system_may_answer_otherwise_on_the_same_files() {
        assert!(repeats_failure_of("unit"));
        assert!(!repeats_failure_of("live"));
    }
}
