//! Keeps replies within the 4 MiB that a gRPC client takes by default.
//!
//! A reply that fits is never changed. From one that does not, the least useful parts go first.
//! A task's policy is always whole: its owner chose its size.

use muster_proto::verification::v1 as pb;
use prost::Message;

/// This leaves room for the fields around a task, a verification or a list.
const MAX_BYTES: usize = (4 << 20) - (4 << 10);

/// The most that a tag and a length add to an item of a list.
const ITEM_OVERHEAD_BYTES: usize = 6;

/// How much is kept of a text that is cut.
const KEPT_BYTES: usize = 200;

/// The ways to make a verification smaller, in the order in which they are tried.
const ABRIDGEMENTS: [fn(&mut pb::Verification); 4] =
    [drop_excerpts, cut_asides, cut_findings, drop_checks];

pub fn fit_verification(mut verification: pb::Verification) -> pb::Verification {
    abridge(&mut verification, MAX_BYTES);
    verification
}

pub fn fit_task(mut task: pb::Task) -> pb::Task {
    let earlier = task.verifications.len().saturating_sub(1);
    for index in 0..earlier {
        if excess(&task) == 0 {
            return task;
        }
        abridge(&mut task.verifications[index], 0);
    }

    for abridgement in [drop_trial_output, cut_expectations] {
        if excess(&task) == 0 {
            return task;
        }
        task.abridged = true;
        abridgement(&mut task);
    }

    let excess = excess(&task);
    if let Some(latest) = task.verifications.last_mut() {
        abridge(latest, latest.encoded_len().saturating_sub(excess));
    }
    task
}

/// Drops the items that do not fit in one reply, and says how many. The first always stays.
pub fn fit_list(items: &mut Vec<impl Message>) -> usize {
    let mut bytes = 0;
    let fitting = items.iter().take_while(|item| {
        bytes += item.encoded_len() + ITEM_OVERHEAD_BYTES;
        bytes <= MAX_BYTES
    });
    let kept = fitting.count().max(1);

    let left_out = items.len().saturating_sub(kept);
    items.truncate(kept);
    left_out
}

fn excess(message: &impl Message) -> usize {
    message.encoded_len().saturating_sub(MAX_BYTES)
}

fn abridge(verification: &mut pb::Verification, max_bytes: usize) {
    for abridgement in ABRIDGEMENTS {
        if verification.encoded_len() <= max_bytes {
            return;
        }
        verification.abridged = true;
        abridgement(verification);
    }
}

fn drop_excerpts(verification: &mut pb::Verification) {
    for piece in evidence_of(verification) {
        piece.excerpt = None;
    }
}

/// Cuts the texts on which no verdict rests.
fn cut_asides(verification: &mut pb::Verification) {
    for reason in &mut verification.broken_attempts {
        cut(reason);
    }
    for piece in evidence_of(verification) {
        cut(&mut piece.origin);
    }
}

fn cut_findings(verification: &mut pb::Verification) {
    for check in &mut verification.checks {
        cut(&mut check.expected);
        if let Some(detail) = &mut check.detail {
            cut(detail);
        }
    }
}

/// Leaves the verdict, the counts, the ids and the commit.
fn drop_checks(verification: &mut pb::Verification) {
    verification.checks.clear();
    verification.broken_attempts.clear();
    if let Some(claim) = &mut verification.claim {
        claim.asserts.clear();
    }
}

fn drop_trial_output(task: &mut pb::Task) {
    let Some(trial) = &mut task.trial else {
        return;
    };
    for result in &mut trial.results {
        result.output = None;
        cut(&mut result.summary);
        for warning in &mut result.warnings {
            cut(warning);
        }
    }
}

fn cut_expectations(task: &mut pb::Task) {
    for expectation in &mut task.expectations {
        cut(expectation);
    }
}

fn evidence_of(
    verification: &mut pb::Verification,
) -> impl Iterator<Item = &mut pb::EvidenceSummary> {
    let checks = verification.checks.iter_mut();
    checks.flat_map(|check| &mut check.evidence)
}

fn cut(text: &mut String) {
    if text.len() > KEPT_BYTES {
        text.truncate(text.floor_char_boundary(KEPT_BYTES));
        text.push('…');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Text of the widest characters.
    fn wide(chars: usize) -> String {
        "🙂".repeat(chars)
    }

    fn largest_verification() -> pb::Verification {
        let piece = pb::EvidenceSummary {
            id: wide(120),
            origin: wide(500),
            sha256: "0".repeat(64),
            excerpt: Some(wide(500)),
            ..pb::EvidenceSummary::default()
        };
        let check = pb::Check {
            expected: wide(10_000),
            observed: Some(wide(2000).into()),
            detail: Some(wide(2000)),
            evidence: vec![piece; 20],
            ..pb::Check::default()
        };
        pb::Verification {
            checks: vec![check; 50],
            broken_attempts: vec![wide(2000); 200],
            ..pb::Verification::default()
        }
    }

    #[test]
    fn the_largest_verification_fits_and_keeps_every_check() {
        let fitted = fit_verification(largest_verification());

        assert_eq!(excess(&fitted), 0);
        assert!(fitted.abridged);
        assert_eq!(fitted.checks.len(), 50);
    }

    #[test]
    fn the_largest_task_fits_and_keeps_its_policy_and_every_verification() {
        let policy = pb::Policy {
            setup: Some("x".repeat(2 << 20)),
            ..pb::Policy::default()
        };
        let result = pb::TrialResult {
            warnings: vec![wide(2000); 20],
            ..pb::TrialResult::default()
        };
        let task = pb::Task {
            policy: Some(policy.clone()),
            expectations: vec![wide(10_000); 50],
            verifications: vec![largest_verification(); 20],
            trial: Some(pb::Trial {
                results: vec![result; 50],
                ..pb::Trial::default()
            }),
            ..pb::Task::default()
        };

        let fitted = fit_task(task);

        assert_eq!(excess(&fitted), 0);
        assert_eq!(fitted.policy, Some(policy));
        assert_eq!(fitted.verifications.len(), 20);
    }

    #[test]
    fn a_task_that_fits_is_unchanged() {
        let mut verification = largest_verification();
        verification.checks.truncate(1);
        let task = pb::Task {
            verifications: vec![verification; 2],
            ..pb::Task::default()
        };

        assert!(fit_task(task.clone()) == task);
    }

    #[test]
    fn a_list_ends_before_the_item_that_would_not_fit() {
        let mut items = vec!["x".repeat(1 << 20); 6];

        assert_eq!(fit_list(&mut items), 3);
        assert_eq!(items.len(), 3);
    }
}
