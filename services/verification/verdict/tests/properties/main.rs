//! What must hold of every verdict, whatever the findings.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod strategies;

use muster_verdict::{Authority, Integrity, Refusal, Standing, Time, Verdict, Verifier};
use proptest::{
    collection::vec,
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::strategies::{ClaimedTask, Posting, claimed_at, claimed_task, posting};

const STRICTEST_FIRST: [Verdict; 6] = [
    Verdict::Mismatch,
    Verdict::Fail,
    Verdict::Unknown,
    Verdict::NotRun,
    Verdict::Pending,
    Verdict::Pass,
];

const ANYONE: &[Authority] = &[
    Authority::Deterministic,
    Authority::Human,
    Authority::Semantic,
    Authority::Imported,
    Authority::Unknown,
];
const TRUSTED: &[Authority] = &[Authority::Deterministic, Authority::Human];
const UNTRUSTED: &[Authority] = &[Authority::Semantic, Authority::Imported, Authority::Unknown];

const INTACT: Integrity = Integrity {
    pieces_rehashed: 1,
    intact: true,
};

impl ClaimedTask {
    /// Posts as the service does, with evidence that is always intact, and stores the task.
    fn post(&mut self, posting: Posting, at: Time) -> Result<(), Refusal> {
        let ClaimedTask { policy, task } = self;
        let verifier = Verifier {
            id: "verifier".into(),
            authority: posting.authority,
            boundary: Some("elsewhere".into()),
            isolation: None,
        };

        let result = task.find(policy, &verifier, &[], vec![posting.report], at);
        if result.is_ok() {
            let integrity = task.needs_integrity(policy).then_some(INTACT);
            task.conclude(policy, integrity);
        }

        let stored = serde_json::to_vec(task).unwrap();
        *task = serde_json::from_slice(&stored).unwrap();
        result
    }

    /// Posts each in time, whether or not the task accepts it.
    fn post_all(&mut self, postings: impl IntoIterator<Item = Posting>) {
        for posting in postings {
            let _ = self.post(posting, claimed_at());
        }
    }

    fn verdict(&self) -> Verdict {
        self.task.latest().unwrap().verdict(&self.policy)
    }

    /// The verification's verdict, and then each check's.
    fn all_verdicts(&self) -> Vec<Verdict> {
        let checks = self.task.latest().unwrap().checks(&self.policy);

        let mut verdicts = vec![self.verdict()];
        verdicts.extend(checks.map(|check| check.verdict));
        verdicts
    }
}

fn seeded() -> Config {
    Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    }
}

#[test]
fn the_fold_of_nothing_is_not_run() {
    assert_eq!(Verdict::fold([]), Verdict::NotRun);
}

#[test]
fn the_fold_gives_the_strictest_of_every_combination() {
    let base = STRICTEST_FIRST.len();

    for length in 1..=6 {
        // Each digit of the combination's number, in base 6, chooses one verdict.
        for combination in 0..base.pow(length) {
            let ranks = (0..length).map(|place| combination / base.pow(place) % base);
            let strictest = STRICTEST_FIRST[ranks.clone().min().unwrap()];
            let verdicts = ranks.map(|rank| STRICTEST_FIRST[rank]);

            assert_eq!(Verdict::fold(verdicts), strictest);
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_set_of_model_or_imported_findings_passes(
        mut claimed in claimed_task(),
        postings in vec(posting(UNTRUSTED), 0..10),
    ) {
        for posting in postings {
            claimed.post_all([posting]);

            let verdicts = claimed.all_verdicts();
            prop_assert!(!verdicts.contains(&Verdict::Pass));
            prop_assert!(!verdicts.contains(&Verdict::Mismatch));
        }
    }

    #[test]
    fn a_judgment_never_makes_a_verdict_less_strict(
        mut claimed in claimed_task(),
        earlier in vec(posting(ANYONE), 0..6),
        judgment in posting(&[Authority::Semantic]),
    ) {
        claimed.post_all(earlier);
        let verdicts_before = claimed.all_verdicts();

        claimed.post_all([judgment]);

        for (after, before) in claimed.all_verdicts().into_iter().zip(verdicts_before) {
            prop_assert!(after <= before);
        }
    }

    #[test]
    fn no_deadline_ends_in_a_pass(
        mut claimed in claimed_task(),
        earlier in vec(posting(ANYONE), 0..6),
        late in posting(TRUSTED),
    ) {
        claimed.post_all(earlier);
        let passed_in_time = claimed.verdict() == Verdict::Pass;
        let deadline = claimed_at() + claimed.policy.time_allowed();

        prop_assert_eq!(claimed.post(late, deadline), Err(Refusal::Closed));
        prop_assert_eq!(claimed.task.expire(deadline), !passed_in_time);
        prop_assert_eq!(claimed.verdict() == Verdict::Pass, passed_in_time);
        prop_assert!(!claimed.all_verdicts().contains(&Verdict::Pending));
    }
}

#[test]
fn trusted_findings_do_pass_and_the_same_record_under_an_unknown_authority_does_not() {
    let mut runner = TestRunner::deterministic();
    let strategy = (claimed_task(), vec(posting(&[Authority::Human]), 4));
    let mut passes = 0;

    for _ in 0..300 {
        let (mut claimed, postings) = strategy.new_tree(&mut runner).unwrap().current();
        claimed.post_all(postings);
        if claimed.task.standing(&claimed.policy) != Standing::Verified {
            continue;
        }
        passes += 1;

        let stored = serde_json::to_string(&claimed.task).unwrap();
        let from_later_version = stored.replace(r#""human""#, r#""oracle""#);
        claimed.task = serde_json::from_str(&from_later_version).unwrap();

        assert_eq!(claimed.verdict(), Verdict::Unknown);
    }

    assert!(passes > 10, "only {passes} tasks passed");
}
