//! Refuses a claim that does not fit its task's policy.

use muster_common::{Error, Result};
use muster_proto::{
    contract::MAX_BUNDLE_BYTES,
    faults::{Faults, Path, excerpt},
    verification::v1 as pb,
};
use muster_verdict::{Claim, Kind, Policy, Scalar};

const SHA1_HEX_LENGTH: usize = 40;
const SHA256_HEX_LENGTH: usize = 64;
/// How many of a task's obligations a message lists.
const MAX_LISTED_OBLIGATIONS: usize = 8;

const COMMIT_REQUIRED: &str =
    "is required in full, as `git rev-parse HEAD` gives it, because the task has a repo";

/// Reports all of the claim's faults at once.
pub fn claim(claim: &Claim, policy: &Policy) -> Result<()> {
    let mut faults = Faults::default();

    // An abbreviation or a branch could come to mean another commit.
    if policy.has_repo && !claim.commit.as_deref().is_some_and(is_full_commit) {
        faults.add("commit", COMMIT_REQUIRED);
    }

    if !policy.has_repo && claim.bundle_sha256.is_some() {
        faults.add("bundle", "needs the task to have a repo");
    }

    let asserts = Path::Root.field("asserts");
    for (obligation_id, asserted) in &claim.asserts {
        if let Some(problem) = assertion_problem(policy, obligation_id, asserted) {
            faults.add(asserts.field(obligation_id), problem);
        }
    }

    if faults.is_empty() {
        Ok(())
    } else {
        Err(faults.into())
    }
}

/// Nobody stands behind an automatic claim, so it can neither assert nor be an attempt at a suite.
pub fn automatic_claim(claim: &Claim, policy: &pb::Policy) -> Result<()> {
    if !claim.automatic {
        return Ok(());
    }
    if !claim.asserts.is_empty() || claim.candidate.is_some() {
        return Err(Error::invalid(
            "automatic",
            "cannot come with asserts or a candidate",
        ));
    }
    if policy.suite.is_some() {
        let problem = "is not for a task of a suite, where only the first claim counts";
        return Err(Error::invalid("automatic", problem));
    }
    Ok(())
}

pub fn bundle(bundle: &[u8]) -> Result<()> {
    if bundle.len() > MAX_BUNDLE_BYTES {
        let mebibytes = MAX_BUNDLE_BYTES >> 20;
        let problem = format!("must be at most {mebibytes} MiB; push the commit instead");
        return Err(Error::invalid("bundle", problem));
    }
    Ok(())
}

pub fn is_full_commit(commit: &str) -> bool {
    matches!(commit.len(), SHA1_HEX_LENGTH | SHA256_HEX_LENGTH)
        && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn assertion_problem(policy: &Policy, obligation_id: &str, asserted: &Scalar) -> Option<String> {
    let Some(obligation) = policy.obligation(obligation_id) else {
        let known = list_obligations(policy);
        return Some(format!(
            "is not an obligation of this task, which has {known}"
        ));
    };
    if asserted.truth().is_some() {
        return None;
    }

    match obligation.kind {
        Kind::Command | Kind::Diff => {
            Some("can only be true or false: this check observes no value".into())
        }
        Kind::Tests if asserted.number().is_none() => {
            Some("can only be true, false, or the number of tests that pass".into())
        }
        _ => None,
    }
}

fn list_obligations(policy: &Policy) -> String {
    let ids: Vec<_> = policy
        .obligations
        .iter()
        .take(MAX_LISTED_OBLIGATIONS)
        .map(|obligation| excerpt(&obligation.id))
        .collect();
    ids.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::samples;

    fn policy_with(kind: Kind) -> Policy {
        Policy {
            obligations: vec![samples::obligation("check", kind)],
            ..Policy::default()
        }
    }

    fn accepts(kind: Kind, asserted: Scalar) -> bool {
        assertion_problem(&policy_with(kind), "check", &asserted).is_none()
    }

    #[test]
    fn a_task_with_a_repo_needs_a_full_commit() {
        let policy = Policy {
            has_repo: true,
            ..Policy::default()
        };
        let accepts_commit = |commit| {
            let sent = Claim {
                commit,
                ..Claim::default()
            };
            claim(&sent, &policy).is_ok()
        };

        assert!(accepts_commit(Some("a".repeat(40))));
        assert!(accepts_commit(Some("a".repeat(64))));
        assert!(!accepts_commit(Some("a".repeat(7))));
        assert!(!accepts_commit(None));
    }

    #[test]
    fn an_unknown_obligation_is_refused_with_the_known_ones() {
        let mut sent = Claim::default();
        sent.asserts.insert("other".into(), Scalar::Bool(true));

        let error = claim(&sent, &policy_with(Kind::Command)).unwrap_err();

        assert_eq!(error.fields[0].path, "asserts.other");
        assert_eq!(
            error.fields[0].problem,
            r#"is not an obligation of this task, which has "check""#
        );
    }

    #[test]
    fn a_check_that_observes_no_value_takes_only_true_or_false() {
        assert!(accepts(Kind::Command, Scalar::Text("true".into())));
        assert!(!accepts(Kind::Command, Scalar::Number(0.0)));
        assert!(!accepts(Kind::Diff, Scalar::Text("small".into())));
    }

    #[test]
    fn a_test_suite_also_takes_a_number() {
        assert!(accepts(Kind::Tests, Scalar::Bool(false)));
        assert!(accepts(Kind::Tests, Scalar::Number(12.0)));
        assert!(!accepts(Kind::Tests, Scalar::Text("most".into())));
    }

    #[test]
    fn a_check_that_observes_a_value_takes_any() {
        assert!(accepts(Kind::Http, Scalar::Text("1.2.0".into())));
    }
}
