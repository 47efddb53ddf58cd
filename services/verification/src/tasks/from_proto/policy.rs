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
