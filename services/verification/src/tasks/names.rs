//! The names that enums have as text: in records, replies, notices and metric labels.

use muster_proto::verification::v1::EvidenceType;
use muster_verdict::{Cause, Standing, Verdict};

pub fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Claim => "claim",
        Cause::Findings => "findings",
        Cause::Deadline => "deadline",
        Cause::Decision => "decision",
    }
}

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Mismatch => "MISMATCH",
        Verdict::Fail => "FAIL",
        Verdict::Unknown => "UNKNOWN",
        Verdict::NotRun => "NOT_RUN",
        Verdict::Pending => "PENDING",
        Verdict::Pass => "PASS",
    }
}

pub fn standing(standing: Standing) -> &'static str {
    match standing {
        Standing::Open => "open",
        Standing::Verified => "verified",
        Standing::Returned => "returned",
        Standing::NeedsDecision => "needs_decision",
        Standing::NotChecked => "not_checked",
        Standing::Accepted => "accepted",
        Standing::Rejected => "rejected",
        Standing::Cancelled => "cancelled",
    }
}

/// The name that records and receipts keep, which therefore never changes.
pub fn evidence_type(evidence_type: EvidenceType) -> &'static str {
    match evidence_type {
        EvidenceType::Unspecified => "unspecified",
        EvidenceType::Git => "git",
        EvidenceType::Test => "test",
        EvidenceType::Browser => "browser",
        EvidenceType::Ci => "ci",
        EvidenceType::Api => "api",
        EvidenceType::Database => "database",
        EvidenceType::Deployment => "deployment",
        EvidenceType::Model => "model",
        EvidenceType::Person => "person",
    }
}

/// Reads a stored name. One that a later version stored is unspecified.
pub fn parse_evidence_type(name: &str) -> EvidenceType {
    match name {
        "git" => EvidenceType::Git,
        "test" => EvidenceType::Test,
        "browser" => EvidenceType::Browser,
        "ci" => EvidenceType::Ci,
        "api" => EvidenceType::Api,
        "database" => EvidenceType::Database,
        "deployment" => EvidenceType::Deployment,
        "model" => EvidenceType::Model,
        "person" => EvidenceType::Person,
        _ => EvidenceType::Unspecified,
    }
}
