//! The six kinds of check. A broken instrument is inconclusive: it never accuses an agent.

mod browser;
mod command;
mod diff;
pub mod http;
pub mod sql;
mod test_suite;

use std::time::Duration;

use muster_proto::{
    scalar,
    verification::v1::{Evidence, EvidenceType, Finding, Obligation, Outcome, TaskBaseline},
};

use crate::{
    Runner,
    error::CheckError,
    evidence::{clipped, evidence},
    workspace::Workspace,
};

/// The work that is being checked.
pub struct CheckContext<'a> {
    pub runner: &'a Runner,
    pub baseline: &'a TaskBaseline,
    pub commit: &'a str,
    pub changed: &'a [String],
    pub workspace: Workspace<'a>,
}

impl CheckContext<'_> {
    pub async fn check(&mut self, obligation: &Obligation) -> CheckResult {
        let build_time = timeout(obligation, self.runner.config.limits.seconds);
        let found = match obligation {
            Obligation {
                tests: Some(check), ..
            } => test_suite::check(self, check, build_time).await,
            Obligation {
                command: Some(check),
                ..
            } => command::check(self, check, build_time).await,
            Obligation {
                diff: Some(check), ..
            } => diff::check(self.changed, check),
            Obligation {
                http: Some(check), ..
            } => http::check(self, check, obligation).await,
            Obligation {
                sql: Some(check), ..
            } => sql::check(self, check, obligation).await,
            Obligation {
                browser: Some(check),
                ..
            } => browser::check(self, check, obligation).await,
            _ => Err(CheckError::permanent(
                "this runner does not know this kind of check; upgrade it",
            )),
        };
        found.unwrap_or_else(CheckResult::from)
    }
}

fn timeout(obligation: &Obligation, usual_seconds: u64) -> Duration {
    Duration::from_secs(
        obligation
            .timeout_seconds
            .map_or(usual_seconds, |seconds| seconds.cast_unsigned().into()),
    )
}

#[derive(Debug)]
pub struct CheckResult {
    /// `None` when there was nothing to run.
    pub outcome: Option<Outcome>,
    pub detail: String,
    pub observed: Option<scalar::Value>,
    pub evidence: Vec<Evidence>,
    pub retryable: bool,
}

impl CheckResult {
    fn new(outcome: Option<Outcome>, detail: impl Into<String>) -> Self {
        CheckResult {
            outcome,
            detail: detail.into(),
            observed: None,
            evidence: Vec::new(),
            retryable: false,
        }
    }

    /// It holds unless there are problems.
    fn unless(problems: Vec<String>, all_is_well: String) -> Self {
        match problems.is_empty() {
            true => CheckResult::new(Some(Outcome::Holds), all_is_well),
            false => CheckResult::new(Some(Outcome::Violated), problems.join(" ")),
        }
    }

    fn observing(self, value: impl Into<scalar::Value>) -> Self {
        CheckResult {
            observed: Some(value.into()),
            ..self
        }
    }

    fn with(mut self, piece: Evidence) -> Self {
        self.evidence.push(piece);
        self
    }

    pub fn into_finding(self, obligation_id: &str) -> Finding {
        Finding {
            obligation_id: obligation_id.into(),
            outcome: self.outcome.map_or(0, i32::from),
            nothing_to_run: self.outcome.is_none(),
            observed: self.observed,
            evidence: self.evidence,
            detail: Some(clipped(&self.detail)),
            judgment: None,
        }
    }
}

impl From<CheckError> for CheckResult {
    fn from(
        CheckError {
            why,
            retryable,
            evidence: mut pieces,
        }: CheckError,
    ) -> Self {
        if pieces.is_empty() {
            pieces.push(evidence(
                "trouble",
                EvidenceType::Ci,
                "the runner",
                format!("The check could not be made: {why}"),
            ));
        }
        CheckResult {
            evidence: pieces,
            retryable,
            ..CheckResult::new(Some(Outcome::Inconclusive), why)
        }
    }
}

/// A sentence that names the first few of `names`, if there are any.
fn naming<'a>(what: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const SHOWN: usize = 8;
    let names: Vec<_> = names.into_iter().collect();
    let more = names
        .len()
        .checked_sub(SHOWN)
        .filter(|more| *more > 0)
        .map(|more| format!(" and {more} more"))
        .unwrap_or_default();
    (!names.is_empty()).then(|| {
        format!(
            "{what}: {}{more}.",
            names[..names.len().min(SHOWN)].join(", ")
        )
    })
}

/// Whether what was seen, as text, is what a check's `equals` asks for.
fn equals(seen: &str, wanted: &scalar::Value) -> bool {
    match &wanted.kind {
        Some(scalar::Kind::BoolValue(wanted)) => seen.trim() == wanted.to_string(),
        Some(scalar::Kind::NumberValue(wanted)) => seen.trim().parse() == Ok(*wanted),
        Some(scalar::Kind::StringValue(wanted)) => seen.trim() == wanted.trim(),
        _ => false,
    }
}
