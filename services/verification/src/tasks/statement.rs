//! What a receipt says: an in-toto Statement. `docs/receipts.md` describes this format, so add to it and never rename.

use muster_receipt::{PREDICATE_TYPE, STATEMENT_TYPE};
use muster_verdict::{Cause, Check, Finding, Receipt, Verification};
use serde_json::{Value, json};

use crate::tasks::update::StoredTask;

/// For a receipt that `case` does not list yet.
pub fn write(case: &StoredTask, receipt: &Receipt) -> Vec<u8> {
    let (task, latest) = (&case.task, case.task.latest());
    let mut subjects = vec![
        json!({"name": format!("task:{}", case.id), "digest": {"sha256": case.policy_sha256}}),
    ];
    if let Some(commit) = latest.and_then(|latest| latest.claim.commit.as_ref()) {
        subjects.push(
            json!({"name": case.stored_policy.repo.as_deref().unwrap_or("commit"), "digest": {"gitCommit": commit}}),
        );
    }
    let predicate = json!({
        "receipt_id": receipt.id,
        "previous_receipt_id": task.receipts.last().map(|previous| &previous.id),
        "issued_at": receipt.issued_at,
        "cause": receipt.cause,
        "task": {
            "id": case.id.to_string(),
            "title": case.stored_policy.title,
            "policy_sha256": case.policy_sha256,
            "baseline_commit": task.baseline.commit,
            "standing": case.standing(),
        },
        "verification_id": receipt.verification_id,
        "verdict": receipt.verdict,
        "claim": latest.map(|latest| claim(case, latest)),
        "checks": Vec::from_iter(latest.iter().flat_map(|latest| latest.checks(&case.policy)).map(check)),
        "broken_attempts": latest.map(|latest| &latest.broken_attempts).filter(|attempts| !attempts.is_empty()),
        "integrity": latest.and_then(|latest| latest.integrity),
        "disagrees_with": latest.and_then(|latest| task.disagreement(&case.policy, latest)).map(|earlier| &earlier.id),
        "decision": task.decisions.last().filter(|_| receipt.cause == Cause::Decision),
    });
    let mut statement = json!({"_type": STATEMENT_TYPE, "subject": subjects, "predicateType": PREDICATE_TYPE, "predicate": predicate});
    drop_nulls(&mut statement);
    statement.to_string().into_bytes()
}

fn claim(case: &StoredTask, verification: &Verification) -> Value {
    let claim = &verification.claim;
    json!({
        "agent_id": case.task.agent_id,
        "at": claim.at,
        "commit": claim.commit,
        "tree": verification.history.as_ref().map(|history| &history.tree),
        "diff_sha256": verification.history.as_ref().and_then(|history| history.diff.as_ref()).map(|diff| &diff.sha256),
        "history_problem": verification.history_problem,
        "candidate": claim.candidate,
        "summary": claim.summary,
        "asserts": claim.asserts,
        "boundary": claim.boundary,
        "boundary_source": if claim.boundary.is_some() { "claimant" } else { "not_given" },
    })
}

fn check(check: Check<'_>) -> Value {
    let verifier = check.deciding.map(|finding| &finding.verifier);
    json!({
        "obligation_id": check.obligation.id,
        "kind": check.obligation.kind,
        "expected": check.obligation.expected,
        "verdict": check.verdict,
        "authority": verifier.map(|verifier| verifier.authority),
        "verifier_id": verifier.map(|verifier| &verifier.id),
        "isolation": verifier.map(|verifier| &verifier.isolation),
        "findings": Vec::from_iter(check.findings.into_iter().map(finding)),
    })
}

fn finding(finding: &Finding) -> Value {
    let evidence = finding.report.evidence.iter().map(|piece| {
        json!({"id": piece.id, "type": piece.r#type, "origin": piece.origin, "sha256": piece.sha256, "observed_at": piece.observed_at})
    });
    json!({
        "at": finding.at,
        "verifier": finding.verifier,
        "said": finding.report.said,
        "observed": finding.report.observed,
        "verdict": finding.verdict(),
        "ground": finding.ground,
        "evidence": Vec::from_iter(evidence),
    })
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(values) => values.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
