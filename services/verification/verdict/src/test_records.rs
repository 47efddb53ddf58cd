//! Obligations and reports for the unit tests.

use crate::{
    finding::{Evidence, Outcome, Report, Said, Verifier},
    policy::{Kind, Obligation, Policy},
    time::Time,
    verdict::Authority,
};

/// The id of every obligation that is made here.
pub const OBLIGATION_ID: &str = "works";

pub fn obligation(kind: Kind) -> Obligation {
    Obligation {
        id: OBLIGATION_ID.into(),
        kind,
        expected: String::new(),
        floor: Authority::Human,
        tolerance: 0.0,
        lower_bound: false,
        before_and_after: false,
        attests: None,
    }
}

/// A policy with one obligation.
pub fn policy(kind: Kind) -> Policy {
    Policy {
        obligations: vec![obligation(kind)],
        ..Policy::default()
    }
}

pub fn verifier(authority: Authority) -> Verifier {
    Verifier {
        id: "verifier".into(),
        authority,
        boundary: Some("elsewhere".into()),
        isolation: None,
    }
}

/// A report with one piece of sound evidence.
pub fn report(outcome: Outcome) -> Report {
    let evidence = Evidence {
        id: "evidence".into(),
        r#type: "log".into(),
        origin: String::new(),
        sha256: String::new(),
        digest_matches: true,
        sealed: false,
        changeable: false,
        observed_at: Time::default(),
    };

    Report {
        obligation_id: OBLIGATION_ID.into(),
        said: Said::Outcome(outcome),
        observed: None,
        detail: None,
        shown: None,
        proved: false,
        evidence: vec![evidence],
    }
}
