//! A task's life: taken, claimed, checked, decided. A refusal changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    Authority, Claim, Finding, Integrity, Outcome, Policy, Report, Said, State, Time, Verdict,
    Verification, Verifier, finding::Setting,
};

const MAX_CLAIMS: usize = 20;
const MAX_DECISIONS: usize = 20;
const MAX_JUDGMENTS: usize = 2;
/// For each authority apart, so that a chatty platform cannot shut a person out.
const MAX_FINDINGS: usize = 10;
/// After this many returned claims, a pass may be luck.
const DOUBTFUL_RETURNS: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub baseline: Baseline,
    pub agent_id: Option<String>,
    /// Everyone who took or claimed it: the agent, and a platform that acted for it.
    pub workers: BTreeSet<String>,
    pub verifications: Vec<Verification>,
    pub decisions: Vec<Decided>,
    pub receipts: Vec<Receipt>,
    /// The obligations with a MISMATCH that is not cleared.
    accused: BTreeSet<String>,
    /// Those of the latest verification that were ever accused, so that a dismissal lasts.
    accused_in_latest: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub pinned: bool,
    pub commit: Option<String>,
    pub values: BTreeMap<String, f64>,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decided {
    pub decision: Decision,
    pub reason: String,
    pub person_id: String,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Accept,
    Reject,
    Cancel,
    DismissMismatch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub id: String,
    pub cause: Cause,
    pub verification_id: Option<String>,
    pub verdict: Verdict,
    pub issued_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Claim,
    Findings,
    Deadline,
    Decision,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Open,
    Verified,
    Returned,
    NeedsDecision,
    NotChecked,
    Accepted,
    Rejected,
    Cancelled,
}

/// What the agent's history must be told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accusation {
    Made,
    Cleared,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("whoever took or claimed a task cannot verify or decide it")]
    OwnWork,
    #[error("a verifier who wrote part of the change cannot say that it holds")]
    OwnCode,
    #[error(
        "a runner must give its boundary to say that something holds, and it must differ from the claim's"
    )]
    SharedBoundary,
    #[error("a runner has not yet pinned the baseline")]
    BaselinePending,
    #[error("a runner has not yet read who wrote the change, so nobody can say that it holds")]
    HistoryPending,
    #[error("the task is not assigned to this agent")]
    NotAssignee,
    #[error("another agent has taken the task")]
    Taken,
    #[error("take the task before claiming it")]
    NotTaken,
    #[error("a runner is still checking the last claim")]
    StillRunning,
    #[error("a person has decided the task")]
    Decided,
    #[error("the verification is closed; a new claim opens another")]
    Closed,
    #[error("a task takes {MAX_CLAIMS} claims; a person must decide it")]
    TooManyClaims,
    #[error("a task takes {MAX_DECISIONS} decisions")]
    TooManyDecisions,
    #[error("a check takes {MAX_JUDGMENTS} judgments")]
    TooManyJudgments,
    #[error("a check takes {MAX_FINDINGS} findings of one authority")]
    TooManyFindings,
    #[error("the task has no MISMATCH to dismiss")]
    NoMismatch,
    /// With the index of the finding.
    #[error("is not an obligation of this task")]
    NoSuchObligation(usize),
    #[error("is a kind of obligation on which this role cannot post findings")]
    WrongAuthority(usize),
    #[error(
        "must have a judgment from a judge and an outcome from anyone else; only a runner can find nothing to run"
    )]
    WrongForm(usize),
}

impl Task {
    pub fn latest(&self) -> Option<&Verification> {
        self.verifications.last()
    }

    /// Records a capture. One that lacks only a value still lets the work start; that check is then UNKNOWN.
    pub fn pin(&mut self, policy: &Policy, captured: Baseline) {
        if self.agent_id.is_none() {
            self.baseline = Baseline {
                pinned: captured.commit.is_some() || !policy.has_repo,
                ..captured
            };
        }
    }

    /// Taking it again changes nothing.
    pub fn take(&mut self, policy: &Policy, agent: &str, by: &str) -> Result<(), Refusal> {
        match (&self.agent_id, &policy.assignee) {
            (_, Some(assignee)) if assignee != agent => return Err(Refusal::NotAssignee),
            (Some(taker), _) if taker != agent => return Err(Refusal::Taken),
            (None, None) if policy.held_out && agent == by => return Err(Refusal::NotAssignee),
            _ if self.decided().is_some() => return Err(Refusal::Decided),
            _ if policy.needs_baseline() && !self.baseline.pinned => {
                return Err(Refusal::BaselinePending);
            }
            _ => {}
        }
        self.agent_id = Some(agent.into());
        self.workers.extend([agent.into(), by.into()]);
        Ok(())
    }

    pub fn claim(
        &mut self,
        policy: &Policy,
        id: String,
        agent: &str,
        by: &str,
        claim: Claim,
    ) -> Result<(), Refusal> {
        match &self.agent_id {
            None => return Err(Refusal::NotTaken),
            Some(taker) if taker != agent => return Err(Refusal::Taken),
            _ if self.decided().is_some() => return Err(Refusal::Decided),
            _ if self
                .latest()
                .is_some_and(|latest| latest.awaits_runner(policy)) =>
            {
                return Err(Refusal::StillRunning);
            }
            _ if self.verifications.len() >= MAX_CLAIMS => return Err(Refusal::TooManyClaims),
            _ => {}
        }
        self.close();
        self.workers.insert(by.into());
        self.accused_in_latest.clear();
        let deadline = claim.at + policy.time_allowed();
        self.verifications.push(Verification {
            id,
            claim,
            deadline,
            ..Verification::default()
        });
        Ok(())
    }

    /// Rail 1, which comes before any question of role.
    pub fn outsider(&self, actor: &str) -> Result<(), Refusal> {
        if self.workers.contains(actor) {
            Err(Refusal::OwnWork)
        } else {
            Ok(())
        }
    }

    /// Adds all the reports to the latest verification, or none. Call [`Task::conclude`] next.
    pub fn find(
        &mut self,
        policy: &Policy,
        verifier: &Verifier,
        emails: &[String],
        reports: Vec<Report>,
        at: Time,
    ) -> Result<(), Refusal> {
        self.outsider(&verifier.id)?;
        let open = self
            .verifications
            .last_mut()
            .filter(|latest| !latest.closed && at < latest.deadline);
        let verification = open.ok_or(Refusal::Closed)?;
        let (authority, mut findings) = (verifier.authority, Vec::new());
        for (index, report) in reports.into_iter().enumerate() {
            let obligation = policy
                .obligation(&report.obligation_id)
                .ok_or(Refusal::NoSuchObligation(index))?;
            if !obligation.kind.admits(authority) {
                return Err(Refusal::WrongAuthority(index));
            }
            let well_formed = match report.said {
                Said::Judgment { .. } => authority == Authority::Semantic,
                Said::NothingToRun => authority == Authority::Deterministic,
                Said::Outcome(_) => authority != Authority::Semantic,
            };
            if !well_formed {
                return Err(Refusal::WrongForm(index));
            }
            // Only `holds` is refused: an agent must not be able to disqualify its critic.
            if report.said == Said::Outcome(Outcome::Holds) {
                may_approve(
                    verification,
                    policy,
                    verifier,
                    verification.written_by(emails),
                )?;
            }
            let alike = |it: &&Finding| {
                it.verifier.authority == authority && it.report.obligation_id == obligation.id
            };
            match verification
                .findings
                .iter()
                .chain(&findings)
                .filter(alike)
                .count()
            {
                MAX_JUDGMENTS.. if authority == Authority::Semantic => {
                    return Err(Refusal::TooManyJudgments);
                }
                MAX_FINDINGS.. => return Err(Refusal::TooManyFindings),
                _ => {}
            }
            let setting = Setting {
                obligation,
                claim: &verification.claim,
                has_baseline: self.baseline.values.contains_key(&obligation.id),
                high_consequence: policy.high_consequence,
            };
            findings.push(Finding {
                verifier: verifier.clone(),
                at,
                ground: setting.ground(&report, authority),
                report,
            });
        }
        verification.findings.extend(findings);
        Ok(())
    }

    /// Whether the latest verification would pass if its evidence is intact.
    pub fn needs_integrity(&self, policy: &Policy) -> bool {
        self.latest().is_some_and(|latest| {
            !latest.closed && latest.verdict_of_checks(policy) == Verdict::Pass
        })
    }

    /// Draws the consequences of new findings. `integrity` is the proof that [`Task::needs_integrity`] asked for.
    pub fn conclude(
        &mut self,
        policy: &Policy,
        integrity: Option<Integrity>,
    ) -> Option<Accusation> {
        let latest = self.verifications.last_mut()?;
        latest.integrity = integrity.or(latest.integrity);
        if latest.verdict(policy) == Verdict::Pass {
            latest.closed = true;
            // Keeping quiet about what one was caught on clears nothing.
            let asserted_again = |id: &String| {
                latest
                    .claim
                    .asserts
                    .get(id)
                    .is_some_and(|said| said.truth() != Some(false))
            };
            let was_accused = !self.accused.is_empty();
            self.accused.retain(|id| !asserted_again(id));
            return (was_accused && self.accused.is_empty()).then_some(Accusation::Cleared);
        }
        let mismatches = latest
            .checks(policy)
            .filter(|check| check.verdict == Verdict::Mismatch);
        let new: Vec<_> = mismatches
            .map(|it| it.obligation.id.clone())
            .filter(|id| self.accused_in_latest.insert(id.clone()))
            .collect();
        self.accused.extend(new.iter().cloned());
        (!new.is_empty()).then_some(Accusation::Made)
    }

    /// Closes the latest verification if its deadline has come, and says whether it did.
    pub fn expire(&mut self, now: Time) -> bool {
        let due = self.deadline().is_some_and(|deadline| deadline <= now);
        if due {
            self.close();
        }
        due
    }

    /// That of the open verification, if there is one.
    pub fn deadline(&self) -> Option<Time> {
        self.latest()
            .filter(|latest| !latest.closed)
            .map(|latest| latest.deadline)
    }

    pub fn decide(&mut self, decided: Decided) -> Result<Option<Accusation>, Refusal> {
        self.outsider(&decided.person_id)?;
        let dismisses = decided.decision == Decision::DismissMismatch;
        match dismisses {
            _ if self.decisions.len() >= MAX_DECISIONS => return Err(Refusal::TooManyDecisions),
            true if self.accused.is_empty() => return Err(Refusal::NoMismatch),
            true => self.accused.clear(),
            false => self.close(),
        }
        self.decisions.push(decided);
        Ok(dismisses.then_some(Accusation::Cleared))
    }

    fn close(&mut self) {
        self.verifications
            .last_mut()
            .into_iter()
            .for_each(|latest| latest.closed = true);
    }

    fn decided(&self) -> Option<Standing> {
        self.decisions
            .iter()
            .rev()
            .find_map(|decided| match decided.decision {
                Decision::Accept => Some(Standing::Accepted),
                Decision::Reject => Some(Standing::Rejected),
                Decision::Cancel => Some(Standing::Cancelled),
                Decision::DismissMismatch => None,
            })
    }

    pub fn standing(&self, policy: &Policy) -> Standing {
        let Some(latest) = self.latest() else {
            return self.decided().unwrap_or(Standing::Open);
        };
        self.decided()
            .unwrap_or_else(|| match latest.state(policy) {
                State::Verified
                    if self.disagreement(policy, latest).is_some()
                        || self.often_returned(policy) =>
                {
                    Standing::NeedsDecision
                }
                State::Verified => Standing::Verified,
                State::Returned => Standing::Returned,
                State::NeedsDecision => Standing::NeedsDecision,
                State::NotChecked => Standing::NotChecked,
            })
    }

    pub(crate) fn often_returned(&self, policy: &Policy) -> bool {
        self.verifications
            .iter()
            .filter(|it| it.state(policy) == State::Returned)
            .count()
            >= DOUBTFUL_RETURNS
    }

    /// The last receipt of an earlier run that failed, on the same files, a check that `later` passed.
    pub fn disagreement(&self, policy: &Policy, later: &Verification) -> Option<&Receipt> {
        let tree = |verification: &Verification| {
            verification
                .history
                .as_ref()
                .map(|history| history.tree.clone())
        };
        let flipped = |earlier: &&Verification| {
            let mut pairs = earlier.checks(policy).zip(later.checks(policy));
            pairs.any(|(then, now)| {
                now.obligation.kind.is_repeatable()
                    && then.verdict.is_failure()
                    && now.verdict == Verdict::Pass
            })
        };
        let earlier = self
            .verifications
            .iter()
            .take_while(|earlier| earlier.id != later.id);
        self.last_receipt(
            earlier
                .filter(|earlier| tree(earlier) == tree(later))
                .filter(flipped)
                .last()?,
        )
    }

    pub fn last_receipt(&self, verification: &Verification) -> Option<&Receipt> {
        self.receipts
            .iter()
            .rfind(|receipt| receipt.verification_id.as_ref() == Some(&verification.id))
    }
}

/// Rails 2 and 3.
fn may_approve(
    verification: &Verification,
    policy: &Policy,
    verifier: &Verifier,
    wrote_it: bool,
) -> Result<(), Refusal> {
    let apart = verifier.boundary.is_some() && verifier.boundary != verification.claim.boundary;
    match verifier.authority {
        _ if wrote_it => Err(Refusal::OwnCode),
        Authority::Deterministic if !apart => Err(Refusal::SharedBoundary),
        _ if verification.lacks_history(policy) => Err(Refusal::HistoryPending),
        _ => Ok(()),
    }
}
