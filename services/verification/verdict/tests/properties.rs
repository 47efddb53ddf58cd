//! What must hold of every verdict, whatever the findings.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use chrono::TimeDelta;
use muster_verdict::*;
use proptest::{
    bool::weighted, collection::vec, option, prelude::*, sample::select, test_runner::RngSeed,
};

/// Strictest first.
const VERDICTS: [Verdict; 6] = [
    Verdict::Mismatch,
    Verdict::Fail,
    Verdict::Unknown,
    Verdict::NotRun,
    Verdict::Pending,
    Verdict::Pass,
];
const ANYONE: [Authority; 5] = [
    Authority::Deterministic,
    Authority::Human,
    Authority::Semantic,
    Authority::Imported,
    Authority::Unknown,
];

#[test]
fn the_fold_gives_the_strictest_of_every_combination() {
    assert_eq!(Verdict::fold([]), Verdict::NotRun);
    for length in 1..=6 {
        for combination in 0..6usize.pow(length) {
            let ranks: Vec<_> = (0..length)
                .map(|place| combination / 6usize.pow(place) % 6)
                .collect();
            assert_eq!(
                Verdict::fold(ranks.iter().map(|rank| VERDICTS[*rank])),
                VERDICTS[*ranks.iter().min().unwrap()]
            );
        }
    }
}

fn start() -> Time {
    Time::default() + TimeDelta::days(20_000)
}

fn claimed() -> impl Strategy<Value = (Policy, Task)> {
    let kind = select(
        &[
            Kind::Judgment,
            Kind::Judgment,
            Kind::Review,
            Kind::External,
            Kind::External,
            Kind::Command,
        ][..],
    );
    let said = option::of(select(vec![Scalar::Bool(true), Scalar::Number(1.0)]));
    (vec((kind, weighted(0.2), said), 0..3), any::<bool>()).prop_map(
        |(obligations, high_consequence)| {
            let mut claim = Claim {
                at: start(),
                ..Claim::default()
            };
            let obligations =
                obligations
                    .into_iter()
                    .enumerate()
                    .map(|(index, (kind, strict, said))| {
                        let (id, floor) = (
                            index.to_string(),
                            if strict {
                                Authority::Deterministic
                            } else {
                                Authority::Human
                            },
                        );
                        claim.asserts.extend(said.map(|said| (id.clone(), said)));
                        Obligation {
                            id,
                            kind,
                            floor,
                            expected: String::new(),
                            tolerance: 0.0,
                            lower_bound: false,
                            before_and_after: false,
                            attests: None,
                        }
                    });
            let (policy, mut task) = (
                Policy {
                    obligations: obligations.collect(),
                    high_consequence,
                    ..Policy::default()
                },
                Task::default(),
            );
            task.take(&policy, "agent", "agent").unwrap();
            task.claim(&policy, "v".into(), "agent", "agent", claim)
                .unwrap();
            (policy, task)
        },
    )
}

fn finding(authorities: &'static [Authority]) -> impl Strategy<Value = (Authority, Report)> {
    let outcome = select(
        &[
            Outcome::Holds,
            Outcome::Holds,
            Outcome::Holds,
            Outcome::Violated,
            Outcome::Inconclusive,
        ][..],
    );
    let judgment = (
        select(&[Stance::Supports, Stance::Conflicts, Stance::Unknown][..]),
        weighted(0.8),
        weighted(0.8),
    );
    (
        select(authorities),
        0..2,
        outcome,
        judgment,
        option::of(0..2),
        weighted(0.9),
    )
        .prop_map(
            |(
                authority,
                obligation,
                outcome,
                (stance, calibrated, cited),
                observed,
                has_evidence,
            )| {
                let cited = Vec::from_iter(cited.then(|| "e".to_owned()));
                let judgment = Said::Judgment {
                    model: "m".into(),
                    stance,
                    calibrated,
                    cited,
                };
                let (id, r#type, origin, sha256) = Default::default();
                let piece = Evidence {
                    id,
                    r#type,
                    origin,
                    sha256,
                    digest_matches: true,
                    changeable: false,
                    observed_at: start(),
                };
                let report = Report {
                    obligation_id: format!("{obligation}"),
                    said: if authority == Authority::Semantic {
                        judgment
                    } else {
                        Said::Outcome(outcome)
                    },
                    observed: observed.map(|n: i32| Scalar::Number(n.into())),
                    detail: None,
                    evidence: Vec::from_iter(has_evidence.then_some(piece)),
                };
                (authority, report)
            },
        )
}

/// Posts as the service does, with evidence that is always intact, and stores the task in between.
fn post(
    policy: &Policy,
    task: &mut Task,
    (authority, report): (Authority, Report),
    at: Time,
) -> bool {
    let verifier = Verifier {
        id: "verifier".into(),
        authority,
        boundary: Some("elsewhere".into()),
        isolation: None,
    };
    let accepted = task.find(policy, &verifier, &[], vec![report], at).is_ok();
    if accepted {
        task.conclude(
            policy,
            task.needs_integrity(policy).then_some(Integrity {
                pieces_rehashed: 1,
                intact: true,
            }),
        );
    }
    *task = serde_json::from_slice(&serde_json::to_vec(task).unwrap()).unwrap();
    accepted
}

/// The verification's verdict, then each check's.
fn verdicts(policy: &Policy, task: &Task) -> Vec<Verdict> {
    let latest = task.latest().unwrap();
    std::iter::once(latest.verdict(policy))
        .chain(latest.checks(policy).map(|check| check.verdict))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_set_of_model_or_imported_findings_passes((policy, mut task) in claimed(), findings in vec(finding(&ANYONE[2..]), 0..10)) {
        for finding in findings {
            post(&policy, &mut task, finding, start());
            let verdicts = verdicts(&policy, &task);
            prop_assert!(!verdicts.contains(&Verdict::Pass) && !verdicts.contains(&Verdict::Mismatch));
        }
    }

    #[test]
    fn a_judgment_never_makes_a_verdict_less_strict(
        (policy, mut task) in claimed(), earlier in vec(finding(&ANYONE), 0..6), judgment in finding(&ANYONE[2..3]),
    ) {
        earlier.into_iter().for_each(|finding| _ = post(&policy, &mut task, finding, start()));
        let before = verdicts(&policy, &task);
        post(&policy, &mut task, judgment, start());
        prop_assert!(verdicts(&policy, &task).iter().zip(&before).all(|(after, before)| after <= before));
    }

    #[test]
    fn no_deadline_ends_in_a_pass(
        (policy, mut task) in claimed(), earlier in vec(finding(&ANYONE), 0..6), late in finding(&ANYONE[..2]),
    ) {
        earlier.into_iter().for_each(|finding| _ = post(&policy, &mut task, finding, start()));
        let (passed, deadline) = (verdicts(&policy, &task)[0] == Verdict::Pass, start() + policy.time_allowed());
        prop_assert!(!post(&policy, &mut task, late, deadline));
        prop_assert_eq!(task.expire(deadline), !passed);
        prop_assert_eq!(verdicts(&policy, &task)[0] == Verdict::Pass, passed);
        prop_assert!(!verdicts(&policy, &task).contains(&Verdict::Pending));
    }
}

#[test]
fn trusted_findings_do_pass_and_the_same_record_under_an_unknown_authority_does_not() {
    use proptest::{strategy::ValueTree, test_runner::TestRunner};
    let (mut runner, mut passes) = (TestRunner::deterministic(), 0);
    for _ in 0..300 {
        let ((policy, mut task), findings) = (claimed(), vec(finding(&ANYONE[1..2]), 4))
            .new_tree(&mut runner)
            .unwrap()
            .current();
        findings
            .into_iter()
            .for_each(|finding| _ = post(&policy, &mut task, finding, start()));
        if task.standing(&policy) == Standing::Verified {
            passes += 1;
            let later = serde_json::to_string(&task)
                .unwrap()
                .replace("\"human\"", "\"oracle\"");
            assert_eq!(
                verdicts(&policy, &serde_json::from_str(&later).unwrap())[0],
                Verdict::Unknown
            );
        }
    }
    assert!(passes > 10, "{passes}");
}
