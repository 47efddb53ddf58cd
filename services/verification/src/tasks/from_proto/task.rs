//! A task's baseline, and the claims and decisions on it.

use muster_proto::verification::v1 as pb;
use muster_verdict::{Baseline, Claim, Decision, Time, Unfit, UnfitReason};

use crate::tasks::from_proto::scalar::scalar;

/// What a runner captured. The task decides whether that is enough to pin it.
pub fn baseline(captured: pb::TaskBaseline) -> Baseline {
    Baseline {
        pinned: false,
        commit: captured.commit,
        values: captured.values,
        problem: captured.problem,
        bundled_with: None,
    }
}

pub fn claim(sent: pb::Claim, at: Time) -> Claim {
    let asserts = sent
        .asserts
        .into_iter()
        .filter_map(|(obligation_id, value)| Some((obligation_id, scalar(&value)?)))
        .collect();

    Claim {
        at,
        commit: sent.commit.map(|commit| commit.to_ascii_lowercase()),
        summary: sent.summary,
        boundary: sent.boundary,
        asserts,
        candidate: sent.candidate,
        cost_usd: sent.cost_usd,
        unproved: sent.unproved,
        automatic: sent.automatic,
        bundle_sha256: None,
    }
}

pub fn unfit(sent: pb::Unfit) -> Unfit {
    let reason = match sent.reason() {
        pb::UnfitReason::StaleBase => UnfitReason::StaleBase,
        pb::UnfitReason::NothingNew => UnfitReason::NothingNew,
        pb::UnfitReason::BadBundle => UnfitReason::BadBundle,
        pb::UnfitReason::NotPushed | pb::UnfitReason::Unspecified => UnfitReason::NotPushed,
    };
    Unfit {
        reason,
        detail: sent.detail,
    }
}

pub fn decision(sent: pb::Decision) -> Decision {
    match sent {
        pb::Decision::Accept => Decision::Accept,
        pb::Decision::Reject => Decision::Reject,
        pb::Decision::DismissMismatch => Decision::DismissMismatch,
        pb::Decision::Cancel | pb::Decision::Unspecified => Decision::Cancel,
    }
}

#[cfg(test)]
mod tests {
    use muster_proto::scalar::Value;
    use muster_verdict::Scalar;

    use super::*;

    #[test]
    fn a_commit_is_kept_in_lower_case() {
        let sent = pb::Claim {
            commit: Some("ABC123".into()),
            ..pb::Claim::default()
        };
        let claim = claim(sent, Time::default());
        assert_eq!(claim.commit.as_deref(), Some("abc123"));
    }

    #[test]
    fn an_assertion_with_no_value_is_dropped() {
        let mut sent = pb::Claim::default();
        sent.asserts.insert("users".into(), 12.0.into());
        sent.asserts.insert("empty".into(), Value::default());

        let asserts = claim(sent, Time::default()).asserts;

        assert_eq!(asserts, [("users".into(), Scalar::Number(12.0))].into());
    }
}
