//! Findings and their evidence. Evidence is hashed here, and parted from its content.

use std::mem;

use muster_proto::{time::datetime, verification::v1 as pb};
use muster_verdict::{Evidence, Outcome, Report, Said, Stance, Time};
use sha2::{Digest, Sha256};

use crate::{
    evidence::Content,
    tasks::{from_proto::scalar::scalar, names},
};

/// A finding's report, and the content of its evidence, which is moved out of the finding.
///
/// A judgment comes out uncited and uncalibrated, because only the database can say otherwise.
pub fn report(finding: &mut pb::Finding, now: Time) -> (Report, Vec<Content>) {
    let (pieces, contents) = mem::take(&mut finding.evidence)
        .into_iter()
        .map(|piece| evidence(piece, now))
        .unzip();

    let report = Report {
        obligation_id: finding.obligation_id.clone(),
        said: said(finding),
        observed: finding.observed.as_ref().and_then(scalar),
        detail: finding.detail.clone(),
        shown: finding.shown.clone(),
        proved: finding.proved,
        evidence: pieces,
    };
    (report, contents)
}

/// What the task's record keeps of a piece of evidence, and the content that is stored apart.
pub fn evidence(sent: pb::Evidence, now: Time) -> (Evidence, Content) {
    let evidence_type = sent.r#type();
    let is_text = sent.content.is_some();
    let bytes = match sent.content {
        Some(text) => text.into_bytes(),
        None => sent.data.unwrap_or_default(),
    };

    let sha256 = hex::encode(Sha256::digest(&bytes));
    let digest_matches = sent.sha256.is_none_or(|declared| {
        let declared = declared.trim_start_matches("sha256:");
        declared.eq_ignore_ascii_case(&sha256)
    });

    let piece = Evidence {
        id: sent.id,
        r#type: names::evidence_type(evidence_type).into(),
        origin: sent.origin,
        sha256: sha256.clone(),
        digest_matches,
        changeable: is_changeable(evidence_type),
        observed_at: sent.observed_at.map_or(now, datetime),
        sealed: sent.sealed,
    };
    let content = Content {
        sha256,
        is_text,
        bytes,
    };
    (piece, content)
}

/// Whether evidence of this type shows a live system, and so can go stale.
fn is_changeable(evidence_type: pb::EvidenceType) -> bool {
    matches!(
        evidence_type,
        pb::EvidenceType::Api
            | pb::EvidenceType::Browser
            | pb::EvidenceType::Database
            | pb::EvidenceType::Deployment
    )
}

fn said(finding: &pb::Finding) -> Said {
    if let Some(judgment) = &finding.judgment {
        Said::Judgment {
            model: judgment.model.clone(),
            stance: stance(judgment.stance()),
            calibrated: false,
            cited: Vec::new(),
        }
    } else if finding.nothing_to_run {
        Said::NothingToRun
    } else {
        Said::Outcome(outcome(finding.outcome()))
    }
}

fn stance(sent: pb::Stance) -> Stance {
    match sent {
        pb::Stance::Supports => Stance::Supports,
        pb::Stance::Conflicts => Stance::Conflicts,
        pb::Stance::Unknown | pb::Stance::Unspecified => Stance::Unknown,
    }
}

fn outcome(sent: pb::Outcome) -> Outcome {
    match sent {
        pb::Outcome::Holds => Outcome::Holds,
        pb::Outcome::Unmet => Outcome::Unmet,
        pb::Outcome::NeedsPerson => Outcome::NeedsPerson,
        pb::Outcome::Violated => Outcome::Violated,
        pb::Outcome::Inconclusive | pb::Outcome::Unspecified => Outcome::Inconclusive,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    fn abc_declared_as(digest: &str) -> Evidence {
        let sent = pb::Evidence {
            content: Some("abc".into()),
            sha256: Some(digest.into()),
            ..pb::Evidence::default()
        };
        evidence(sent, Time::default()).0
    }

    #[test]
    fn a_declared_digest_may_have_a_prefix_and_capitals() {
        let declared = format!("sha256:{}", SHA256_OF_ABC.to_uppercase());
        assert!(abc_declared_as(&declared).digest_matches);
    }

    #[test]
    fn a_wrong_digest_is_noted_and_the_real_one_is_kept() {
        let piece = abc_declared_as("0000");
        assert!(!piece.digest_matches);
        assert_eq!(piece.sha256, SHA256_OF_ABC);
    }

    #[test]
    fn data_is_stored_as_binary() {
        let sent = pb::Evidence {
            data: Some(b"abc".into()),
            ..pb::Evidence::default()
        };
        let (_, content) = evidence(sent, Time::default());
        assert!(!content.is_text);
        assert_eq!(content.sha256, SHA256_OF_ABC);
    }

    #[test]
    fn a_judgment_overrides_an_outcome_and_starts_untrusted() {
        let finding = pb::Finding {
            outcome: pb::Outcome::Holds.into(),
            judgment: Some(pb::Judgment {
                model: "small".into(),
                stance: pb::Stance::Supports.into(),
                citations: vec![pb::Citation::default()],
            }),
            ..pb::Finding::default()
        };
        let expected = Said::Judgment {
            model: "small".into(),
            stance: Stance::Supports,
            calibrated: false,
            cited: Vec::new(),
        };
        assert_eq!(said(&finding), expected);
    }

    #[test]
    fn a_finding_with_no_outcome_is_inconclusive() {
        let said = said(&pb::Finding::default());
        assert_eq!(said, Said::Outcome(Outcome::Inconclusive));
    }
}
