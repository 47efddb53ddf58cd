//! Random claimed tasks, and random findings to post on them.
//!
//! A choice that is listed more than once is that much more likely.

use chrono::TimeDelta;
use muster_verdict::{
    Authority, Claim, Evidence, Kind, Obligation, Outcome, Policy, Report, Said, Scalar, Stance,
    Task, Time,
};
use proptest::{bool::weighted, collection::vec, option, prelude::*, sample::select};

const KINDS: &[Kind] = &[
    Kind::Judgment,
    Kind::Judgment,
    Kind::Review,
    Kind::External,
    Kind::External,
    Kind::Command,
];

const OUTCOMES: &[Outcome] = &[
    Outcome::Holds,
    Outcome::Holds,
    Outcome::Holds,
    Outcome::Violated,
    Outcome::Inconclusive,
];

const STANCES: &[Stance] = &[Stance::Supports, Stance::Conflicts, Stance::Unknown];

/// A task that an agent has taken and claimed.
#[derive(Debug)]
pub struct ClaimedTask {
    pub policy: Policy,
    pub task: Task,
}

/// A report, with the authority that posts it.
#[derive(Debug)]
pub struct Posting {
    pub authority: Authority,
    pub report: Report,
}

/// The time of every claim.
pub fn claimed_at() -> Time {
    Time::default() + TimeDelta::days(20_000)
}

prop_compose! {
    /// An obligation that is still to be given its id.
    fn obligation()(kind in select(KINDS), needs_runner in weighted(0.2)) -> Obligation {
        let floor = if needs_runner { Authority::Deterministic } else { Authority::Human };

        Obligation {
            id: String::new(),
            kind,
            floor,
            expected: String::new(),
            tolerance: 0.0,
            lower_bound: false,
            before_and_after: false,
            attests: None,
        }
    }
}

fn assertion() -> impl Strategy<Value = Option<Scalar>> {
    option::of(select(vec![Scalar::Bool(true), Scalar::Number(1.0)]))
}

prop_compose! {
    /// A task whose obligations have their indices as their ids.
    pub fn claimed_task()(
        obligations in vec((obligation(), assertion()), 0..3),
        high_consequence in any::<bool>(),
    ) -> ClaimedTask {
        let mut policy = Policy { high_consequence, ..Policy::default() };
        let mut claim = Claim { at: claimed_at(), ..Claim::default() };

        for (index, (obligation, assertion)) in obligations.into_iter().enumerate() {
            let id = index.to_string();
            if let Some(assertion) = assertion {
                claim.asserts.insert(id.clone(), assertion);
            }
            policy.obligations.push(Obligation { id, ..obligation });
        }

        let mut task = Task::default();
        task.take(&policy, "agent", "agent").unwrap();
        task.claim(&policy, "v".into(), "agent", "agent", claim).unwrap();

        ClaimedTask { policy, task }
    }
}

prop_compose! {
    fn judgment()(
        stance in select(STANCES),
        calibrated in weighted(0.8),
        cites_evidence in weighted(0.8),
    ) -> Said {
        let cited = if cites_evidence { vec!["e".into()] } else { Vec::new() };

        Said::Judgment { model: "m".into(), stance, calibrated, cited }
    }
}

prop_compose! {
    /// A posting by one of `authorities`, which the task may well refuse.
    pub fn posting(authorities: &'static [Authority])(
        authority in select(authorities),
        obligation_index in 0..2i32,
        outcome in select(OUTCOMES),
        judgment in judgment(),
        observed in option::of(0..2i32),
        has_evidence in weighted(0.9),
    ) -> Posting {
        let said = match authority {
            Authority::Semantic => judgment,
            _ => Said::Outcome(outcome),
        };
        let evidence = if has_evidence { vec![sound_evidence()] } else { Vec::new() };

        let report = Report {
            obligation_id: obligation_index.to_string(),
            said,
            observed: observed.map(|number| Scalar::Number(number.into())),
            detail: None,
            shown: None,
            proved: false,
            evidence,
        };
        Posting { authority, report }
    }
}

fn sound_evidence() -> Evidence {
    Evidence {
        id: String::new(),
        r#type: String::new(),
        origin: String::new(),
        sha256: String::new(),
        digest_matches: true,
        sealed: false,
        changeable: false,
        observed_at: claimed_at(),
    }
}
