//! Tasks and verifications as the API shows them.

use std::collections::HashMap;

use muster_proto::{scalar, time::timestamp, verification::v1 as pb};
use muster_verdict::{Authority, Check, Evidence, Finding, Ground, Scalar, State, Verification};
use serde::Serialize;

use crate::tasks::update::StoredTask;

/// The end of each piece of text evidence, by its digest.
pub type Excerpts = HashMap<String, String>;

/// How a stored value is spelled in JSON.
pub fn spelling(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| Some(value.as_str()?.to_owned()))
        .unwrap_or_default()
}

/// The number of the protobuf value that is spelled as ours is.
macro_rules! twin {
    ($enum:ident, $prefix:literal, $ours:expr) => {
        pb::$enum::from_str_name(&format!("{}_{}", $prefix, spelling($ours).to_uppercase()))
            .map_or(0, i32::from)
    };
}

pub fn verdict(verdict: muster_verdict::Verdict) -> i32 {
    twin!(CheckVerdict, "CHECK_VERDICT", verdict)
}

impl StoredTask {
    pub fn standing_number(&self) -> i32 {
        twin!(Standing, "STANDING", self.standing())
    }

    /// Without its verifications, decisions and receipts.
    pub fn summary(&self) -> pb::Task {
        let baseline = &self.task.baseline;
        pb::Task {
            task_id: self.id.to_string(),
            standing: self.standing_number(),
            standing_reason: self.task.standing_reason(&self.policy).into(),
            policy: Some(self.stored_policy.clone()),
            policy_sha256: self.policy_sha256.clone(),
            created_by: self.created_by.to_string(),
            created_at: Some(timestamp(self.created_at)),
            agent_id: self.task.agent_id.clone(),
            baseline: self.policy.needs_baseline().then(|| pb::TaskBaseline {
                pinned: baseline.pinned,
                commit: baseline.commit.clone(),
                values: baseline.values.clone(),
                problem: baseline.problem.clone(),
            }),
            expectations: self
                .policy
                .obligations
                .iter()
                .map(|it| format!("{}: {}", it.id, it.expected))
                .collect(),
            ..pb::Task::default()
        }
    }

    pub fn whole(&self, excerpts: &Excerpts) -> pb::Task {
        let decisions = self.task.decisions.iter().map(|decided| pb::TaskDecision {
            decision: twin!(Decision, "DECISION", decided.decision),
            reason: decided.reason.clone(),
            person_id: decided.person_id.clone(),
            at: Some(timestamp(decided.at)),
        });
        let receipts = self.task.receipts.iter().map(|receipt| pb::ReceiptSummary {
            receipt_id: receipt.id.clone(),
            cause: spelling(receipt.cause),
            verification_id: receipt.verification_id.clone(),
            verdict: verdict(receipt.verdict),
            issued_at: Some(timestamp(receipt.issued_at)),
        });
        pb::Task {
            verifications: self
                .task
                .verifications
                .iter()
                .map(|it| self.verification(it, excerpts))
                .collect(),
            decisions: decisions.collect(),
            receipts: receipts.collect(),
            ..self.summary()
        }
    }

    pub fn verification(
        &self,
        verification: &Verification,
        excerpts: &Excerpts,
    ) -> pb::Verification {
        let (policy, claim) = (&self.policy, &verification.claim);
        let checks: Vec<_> = verification.checks(policy).collect();
        let count = |state| checks.iter().filter(|check| check.state() == state).count() as i32;
        pb::Verification {
            verification_id: verification.id.clone(),
            task_id: self.id.to_string(),
            verdict: verdict(verification.verdict(policy)),
            state: twin!(State, "STATE", verification.state(policy)),
            standing: self.standing_number(),
            standing_reason: self.task.standing_reason(policy).into(),
            receipt_id: self
                .task
                .last_receipt(verification)
                .map(|receipt| receipt.id.clone())
                .unwrap_or_default(),
            deadline: Some(timestamp(verification.deadline)),
            closed: verification.closed,
            running: verification.waits_for_machine(policy),
            counts: Some(pb::StateCounts {
                verified: count(State::Verified),
                returned: count(State::Returned),
                needs_decision: count(State::NeedsDecision),
                not_checked: count(State::NotChecked),
            }),
            checks: checks.iter().map(|it| check(it, excerpts)).collect(),
            claim: Some(pb::Claim {
                commit: claim.commit.clone(),
                summary: claim.summary.clone(),
                boundary: claim.boundary.clone(),
                candidate: claim.candidate.clone(),
                cost_usd: claim.cost_usd,
                asserts: claim
                    .asserts
                    .iter()
                    .map(|(id, said)| (id.clone(), value(said)))
                    .collect(),
            }),
            history_problem: verification.history_problem.clone(),
            broken_attempts: verification
                .broken_attempts
                .iter()
                .filter_map(|attempt| attempt.detail.clone())
                .collect(),
            claimed_at: Some(timestamp(claim.at)),
            disagrees_with: self
                .task
                .disagreement(policy, verification)
                .map(|receipt| receipt.id.clone()),
        }
    }
}

fn check(check: &Check<'_>, excerpts: &Excerpts) -> pb::Check {
    let undecided = pb::Check {
        obligation_id: check.obligation.id.clone(),
        verdict: verdict(check.verdict),
        state: twin!(State, "STATE", check.state()),
        expected: check.obligation.expected.clone(),
        next_action: check.next_action(),
        finding_count: check.findings.len() as i32,
        ..pb::Check::default()
    };
    let Some(finding) = check.deciding else {
        return undecided;
    };
    pb::Check {
        authority: twin!(Authority, "AUTHORITY", finding.verifier.authority),
        verifier_id: Some(finding.verifier.id.clone()),
        route: if let Ground::Model(route) = finding.ground {
            twin!(Route, "ROUTE", route)
        } else {
            0
        },
        observed: finding.report.observed.as_ref().map(value),
        isolation: finding.verifier.isolation.clone(),
        detail: finding.report.detail.clone(),
        evidence: finding
            .report
            .evidence
            .iter()
            .map(|piece| evidence(piece, finding, excerpts))
            .collect(),
        ..undecided
    }
}

fn evidence(piece: &Evidence, finding: &Finding, excerpts: &Excerpts) -> pb::EvidenceSummary {
    pb::EvidenceSummary {
        id: piece.id.clone(),
        r#type: twin!(EvidenceType, "EVIDENCE_TYPE", &piece.r#type),
        origin: piece.origin.clone(),
        sha256: piece.sha256.clone(),
        independence: Authority::independence(finding.verifier.authority).into(),
        changeable: piece.changeable,
        observed_at: Some(timestamp(piece.observed_at)),
        age_seconds: (finding.at - piece.observed_at).num_seconds().max(0),
        excerpt: excerpts.get(&piece.sha256).cloned(),
    }
}

fn value(said: &Scalar) -> scalar::Value {
    match said {
        Scalar::Bool(value) => (*value).into(),
        Scalar::Number(value) => (*value).into(),
        Scalar::Text(text) => text.as_str().into(),
    }
}
