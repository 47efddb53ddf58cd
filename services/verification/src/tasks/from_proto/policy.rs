//! What a verdict needs to know of a policy.

use chrono::TimeDelta;
use muster_proto::verification::v1 as pb;
use muster_verdict::{Authority, Kind, Obligation, Policy};

use crate::tasks::{check::CheckSpec, from_proto::expectation};

pub fn policy(policy: &pb::Policy) -> Policy {
    Policy {
        obligations: policy.obligations.iter().map(obligation).collect(),
        has_repo: policy.repo.is_some(),
        assignee: policy.assignee.clone(),
        held_out: policy.held_out,
        high_consequence: policy.high_consequence,
        deadline: policy
            .deadline_seconds
            .map(|seconds| TimeDelta::seconds(seconds.into())),
        from_template: policy.template.is_some(),
    }
}

fn obligation(sent: &pb::Obligation) -> Obligation {
    let check = CheckSpec::of(sent);
    let sql = sent.sql.as_ref();
    let http = sent.http.as_ref();

    let expects_rise = sql.is_some_and(|sql| sql.increases_by.is_some());
    let expects_minimum = sql.is_some_and(|sql| sql.at_least.is_some())
        || http.is_some_and(|http| http.at_least.is_some());

    Obligation {
        id: sent.id.clone(),
        kind: check.kind(),
        expected: expectation::describe(check),
        floor: floor(sent, check.kind()),
        tolerance: sent.tolerance(),
        lower_bound: expects_rise || expects_minimum,
        before_and_after: expects_rise,
        attests: sent.attests.clone(),
    }
}

/// The least authority that can pass the obligation.
fn floor(sent: &pb::Obligation, kind: Kind) -> Authority {
    let requested = sent.external.as_ref().map(pb::ExternalCheck::floor);
    if kind.is_job() || requested == Some(pb::Authority::Deterministic) {
        Authority::Deterministic
    } else {
        Authority::Human
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sql(check: pb::SqlCheck) -> Obligation {
        obligation(&pb::Obligation {
            sql: Some(check),
            ..pb::Obligation::default()
        })
    }

    fn external(floor: pb::Authority) -> Obligation {
        obligation(&pb::Obligation {
            external: Some(pb::ExternalCheck {
                expected: "it is live".into(),
                floor: floor.into(),
            }),
            ..pb::Obligation::default()
        })
    }

    #[test]
    fn an_external_check_can_raise_its_floor_but_not_lower_it() {
        let raised = external(pb::Authority::Deterministic);
        assert_eq!(raised.floor, Authority::Deterministic);
        assert_eq!(external(pb::Authority::Semantic).floor, Authority::Human);
        assert_eq!(external(pb::Authority::Unspecified).floor, Authority::Human);
    }

    #[test]
    fn a_rise_is_a_lower_bound_that_needs_a_baseline() {
        let rise = sql(pb::SqlCheck {
            increases_by: Some(3.0),
            ..pb::SqlCheck::default()
        });
        assert!(rise.lower_bound);
        assert!(rise.before_and_after);
    }

    #[test]
    fn a_minimum_is_a_lower_bound_that_needs_no_baseline() {
        let minimum = sql(pb::SqlCheck {
            at_least: Some(3.0),
            ..pb::SqlCheck::default()
        });
        assert!(minimum.lower_bound);
        assert!(!minimum.before_and_after);
    }

    #[test]
    fn only_a_runner_can_pass_a_kind_from_a_later_version() {
        let unknown = obligation(&pb::Obligation::default());
        assert_eq!(unknown.kind, Kind::Command);
        assert_eq!(unknown.floor, Authority::Deterministic);
    }
}
