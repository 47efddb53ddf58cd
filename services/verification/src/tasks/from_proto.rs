//! Claims and findings, from their protobuf form. Evidence is hashed here.

use chrono::TimeDelta;
use muster_common::{Error, Result};
use muster_proto::{
    faults::{Faults, excerpt},
    scalar,
    time::datetime,
    verification::v1 as pb,
};
use muster_verdict::{Claim, Evidence, Kind, Outcome, Policy, Report, Said, Scalar, Stance, Time};
use sha2::{Digest, Sha256};

use crate::evidence::Content;

/// How far ahead of ours a verifier's clock may be.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);

pub fn scalar(value: &scalar::Value) -> Option<Scalar> {
    match value.kind.as_ref()? {
        scalar::Kind::BoolValue(value) => Some(Scalar::Bool(*value)),
        scalar::Kind::NumberValue(value) => Some(Scalar::Number(*value)),
        scalar::Kind::StringValue(text) => Some(Scalar::Text(text.clone())),
        _ => None,
    }
}

pub fn claim(sent: pb::Claim, policy: &Policy, at: Time) -> Result<Claim> {
    let asserts = sent
        .asserts
        .iter()
        .filter_map(|(id, value)| Some((id.clone(), scalar(value)?)))
        .collect();
    let commit = sent.commit.map(|commit| commit.to_ascii_lowercase());
    let claim = Claim {
        at,
        commit,
        summary: sent.summary,
        boundary: sent.boundary,
        asserts,
        candidate: sent.candidate,
        cost_usd: sent.cost_usd,
    };

    let mut faults = Faults::default();
    // An abbreviation or a branch could come to mean another commit.
    if policy.has_repo
        && !claim
            .commit
            .as_ref()
            .is_some_and(|commit| matches!(commit.len(), 40 | 64))
    {
        faults.add(
            "commit",
            "is required in full, as `git rev-parse HEAD` gives it, because the task has a repo",
        );
    }
    let asserts = muster_proto::faults::Path::Root.field("asserts");
    for (id, said) in &claim.asserts {
        match policy.obligation(id).map(|obligation| obligation.kind) {
            None => {
                let known: Vec<_> = policy
                    .obligations
                    .iter()
                    .take(8)
                    .map(|obligation| excerpt(&obligation.id))
                    .collect();
                faults.add(
                    asserts.field(id),
                    format_args!(
                        "is not an obligation of this task, which has {}",
                        known.join(", ")
                    ),
                );
            }
            Some(Kind::Command | Kind::Diff) if said.truth().is_none() => {
                faults.add(
                    asserts.field(id),
                    "can only be true or false: this check observes no value",
                );
            }
            Some(Kind::Tests) if said.truth().is_none() && said.number().is_none() => {
                faults.add(
                    asserts.field(id),
                    "can only be true, false, or the number of tests that pass",
                );
            }
            Some(_) => {}
        }
    }
    if faults.is_empty() {
        Ok(claim)
    } else {
        Err(faults.into())
    }
}

/// A judgment comes out uncited and uncalibrated: only the store can say otherwise.
pub fn reports(findings: &mut [pb::Finding], now: Time) -> Result<(Vec<Report>, Vec<Content>)> {
    let (mut reports, mut contents) = (Vec::new(), Vec::new());
    for (index, finding) in findings.iter_mut().enumerate() {
        let mut evidence = Vec::new();
        for (place, piece) in std::mem::take(&mut finding.evidence)
            .into_iter()
            .enumerate()
        {
            if piece.observed_at.map(datetime) > Some(now + CLOCK_SKEW) {
                return Err(Error::invalid(
                    format_args!("findings[{index}].evidence[{place}].observed_at"),
                    "is in the future",
                ));
            }
            let (piece, content) = hashed(piece, now);
            evidence.push(piece);
            contents.push(content);
        }
        reports.push(Report {
            obligation_id: finding.obligation_id.clone(),
            said: said(finding),
            observed: finding.observed.as_ref().and_then(scalar),
            detail: finding.detail.clone(),
            evidence,
        });
    }
    Ok((reports, contents))
}

fn said(finding: &pb::Finding) -> Said {
    match (&finding.judgment, finding.outcome()) {
        (Some(judgment), _) => {
            let stance = match judgment.stance() {
                pb::Stance::Supports => Stance::Supports,
                pb::Stance::Conflicts => Stance::Conflicts,
                pb::Stance::Unknown | pb::Stance::Unspecified => Stance::Unknown,
            };
            Said::Judgment {
                model: judgment.model.clone(),
                stance,
                calibrated: false,
                cited: Vec::new(),
            }
        }
        _ if finding.nothing_to_run => Said::NothingToRun,
        (_, pb::Outcome::Holds) => Said::Outcome(Outcome::Holds),
        (_, pb::Outcome::Violated) => Said::Outcome(Outcome::Violated),
        (_, pb::Outcome::Inconclusive | pb::Outcome::Unspecified) => {
            Said::Outcome(Outcome::Inconclusive)
        }
    }
}

pub fn hashed(piece: pb::Evidence, now: Time) -> (Evidence, Content) {
    use pb::EvidenceType::{Api, Browser, Database, Deployment};
    let (kind, is_text) = (piece.r#type(), piece.content.is_some());
    let bytes = piece
        .content
        .map(String::into_bytes)
        .or(piece.data)
        .unwrap_or_default();
    let sha256 = hex::encode(Sha256::digest(&bytes));
    let evidence = Evidence {
        id: piece.id,
        r#type: kind
            .as_str_name()
            .trim_start_matches("EVIDENCE_TYPE_")
            .to_lowercase(),
        origin: piece.origin,
        digest_matches: piece.sha256.is_none_or(|sent| {
            sent.trim_start_matches("sha256:")
                .eq_ignore_ascii_case(&sha256)
        }),
        sha256: sha256.clone(),
        changeable: matches!(kind, Api | Browser | Database | Deployment),
        observed_at: piece.observed_at.map_or(now, datetime),
    };
    (
        evidence,
        Content {
            sha256,
            is_text,
            bytes,
        },
    )
}
