//! Taking, claiming, expiring and deciding a task.

use super::{
    model::{Accusation, Baseline, Decided, Decision, Task},
    refusal::{MAX_CLAIMS, MAX_DECISIONS, Refusal},
};
use crate::{claim::Claim, policy::Policy, time::Time, verification::Verification};

impl Task {
    /// Records a captured baseline, unless the task is already taken.
    ///
    /// A capture that lacks only a value still lets the work start; that check is then UNKNOWN.
    pub fn pin(&mut self, policy: &Policy, captured: Baseline) {
        if self.agent_id.is_some() {
            return;
        }

        self.baseline = Baseline {
            pinned: captured.commit.is_some() || !policy.has_repo,
            ..captured
        };
    }

    /// Gives the task to `agent`. `by` is the caller: the agent, or a platform that acts for it.
    ///
    /// An agent may take its own task again.
    pub fn take(&mut self, policy: &Policy, agent: &str, by: &str) -> Result<(), Refusal> {
        self.check_can_take(policy, agent, by)?;

        self.agent_id = Some(agent.into());
        self.workers.insert(agent.into());
        self.workers.insert(by.into());
        Ok(())
    }

    fn check_can_take(&self, policy: &Policy, agent: &str, by: &str) -> Result<(), Refusal> {
        if let Some(assignee) = &policy.assignee
            && assignee != agent
        {
            return Err(Refusal::NotAssignee);
        }
        if self.is_taken_by_another(agent) {
            return Err(Refusal::Taken);
        }

        // An agent cannot choose a held-out task for itself.
        let is_unassigned = self.agent_id.is_none() && policy.assignee.is_none();
        if policy.held_out && is_unassigned && agent == by {
            return Err(Refusal::NotAssignee);
        }

        if self.decided_standing().is_some() {
            return Err(Refusal::Decided);
        }
        if self.awaits_baseline(policy) {
            return Err(Refusal::BaselinePending);
        }
        Ok(())
    }

    /// Opens the verification `id` of a claim, and closes the one before.
    ///
    /// `by` is the caller: the agent, or a platform that acts for it.
    pub fn claim(
        &mut self,
        policy: &Policy,
        id: String,
        agent: &str,
        by: &str,
        claim: Claim,
    ) -> Result<(), Refusal> {
        self.check_can_claim(policy, agent)?;

        self.close_latest();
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

    fn check_can_claim(&self, policy: &Policy, agent: &str) -> Result<(), Refusal> {
        if self.agent_id.is_none() {
            return Err(Refusal::NotTaken);
        }
        if self.is_taken_by_another(agent) {
            return Err(Refusal::Taken);
        }
        if self.decided_standing().is_some() {
            return Err(Refusal::Decided);
        }
        if let Some(latest) = self.latest()
            && latest.awaits_runner(policy)
        {
            return Err(Refusal::StillRunning);
        }
        if self.verifications.len() >= MAX_CLAIMS {
            return Err(Refusal::TooManyClaims);
        }
        Ok(())
    }

    /// Refuses an actor who took or claimed the task.
    ///
    /// This is rail 1, which comes before any question of role.
    pub fn outsider(&self, actor: &str) -> Result<(), Refusal> {
        if self.workers.contains(actor) {
            return Err(Refusal::OwnWork);
        }
        Ok(())
    }

    /// Closes the latest verification if its deadline has come, and says whether it did.
    pub fn expire(&mut self, now: Time) -> bool {
        let is_due = self.deadline().is_some_and(|deadline| deadline <= now);
        if is_due {
            self.close_latest();
        }
        is_due
    }

    /// Records a person's decision, and returns what the agent's history must be told.
    pub fn decide(&mut self, decided: Decided) -> Result<Option<Accusation>, Refusal> {
        self.outsider(&decided.person_id)?;
        if self.decisions.len() >= MAX_DECISIONS {
            return Err(Refusal::TooManyDecisions);
        }

        let accusation = match decided.decision {
            Decision::Accept | Decision::Reject | Decision::Cancel => {
                self.close_latest();
                None
            }
            Decision::DismissMismatch if self.accused.is_empty() => {
                return Err(Refusal::NoMismatch);
            }
            Decision::DismissMismatch => {
                self.accused.clear();
                Some(Accusation::Cleared)
            }
        };

        self.decisions.push(decided);
        Ok(accusation)
    }

    fn is_taken_by_another(&self, agent: &str) -> bool {
        self.agent_id.as_deref().is_some_and(|taker| taker != agent)
    }

    fn close_latest(&mut self) {
        if let Some(latest) = self.verifications.last_mut() {
            latest.closed = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{policy::Kind, test_records::policy};

    fn taken(policy: &Policy) -> Task {
        let mut task = Task::default();
        task.take(policy, "agent", "agent").unwrap();
        task
    }

    fn claim(task: &mut Task, policy: &Policy) -> Result<(), Refusal> {
        task.claim(policy, "id".into(), "agent", "agent", Claim::default())
    }

    fn decision(decision: Decision) -> Decided {
        Decided {
            decision,
            reason: String::new(),
            person_id: "person".into(),
            at: Time::default(),
        }
    }

    #[test]
    fn only_its_own_agent_can_take_a_task_again() {
        let policy = Policy::default();
        let mut task = taken(&policy);

        assert_eq!(task.take(&policy, "agent", "agent"), Ok(()));
        assert_eq!(task.take(&policy, "other", "other"), Err(Refusal::Taken));
    }

    #[test]
    fn a_held_out_task_must_be_handed_to_its_agent() {
        let policy = Policy {
            held_out: true,
            ..Policy::default()
        };
        let mut task = Task::default();

        assert_eq!(
            task.take(&policy, "agent", "agent"),
            Err(Refusal::NotAssignee)
        );
        assert_eq!(task.take(&policy, "agent", "platform"), Ok(()));
    }

    #[test]
    fn a_task_with_a_repo_waits_for_its_commit() {
        let policy = Policy {
            has_repo: true,
            ..Policy::default()
        };
        let mut task = Task::default();

        task.pin(&policy, Baseline::default());
        assert_eq!(
            task.take(&policy, "agent", "agent"),
            Err(Refusal::BaselinePending)
        );

        task.pin(
            &policy,
            Baseline {
                commit: Some("abc".into()),
                ..Baseline::default()
            },
        );
        assert_eq!(task.take(&policy, "agent", "agent"), Ok(()));
    }

    #[test]
    fn a_claim_waits_for_the_runner_of_the_last_one() {
        let policy = policy(Kind::Tests);
        let mut task = taken(&policy);
        claim(&mut task, &policy).unwrap();

        assert_eq!(claim(&mut task, &policy), Err(Refusal::StillRunning));
    }

    #[test]
    fn a_task_takes_only_so_many_claims() {
        let policy = policy(Kind::Review);
        let mut task = taken(&policy);
        for _ in 0..MAX_CLAIMS {
            claim(&mut task, &policy).unwrap();
        }

        assert_eq!(claim(&mut task, &policy), Err(Refusal::TooManyClaims));
    }

    #[test]
    fn a_decided_task_takes_no_claim() {
        let policy = Policy::default();
        let mut task = taken(&policy);
        task.decide(decision(Decision::Cancel)).unwrap();

        assert_eq!(claim(&mut task, &policy), Err(Refusal::Decided));
    }

    #[test]
    fn a_dismissal_needs_a_mismatch() {
        let result = Task::default().decide(decision(Decision::DismissMismatch));

        assert_eq!(result, Err(Refusal::NoMismatch));
    }
}
