//! What a task asks for, as far as a verdict depends on it.

use std::fmt;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::Authority;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub obligations: Vec<Obligation>,
    pub has_repo: bool,
    pub assignee: Option<String>,
    pub held_out: bool,
    pub high_consequence: bool,
    pub deadline: Option<TimeDelta>,
}

impl Policy {
    pub fn obligation(&self, id: &str) -> Option<&Obligation> {
        self.obligations
            .iter()
            .find(|obligation| obligation.id == id)
    }

    pub fn needs_baseline(&self) -> bool {
        self.has_repo
            || self
                .obligations
                .iter()
                .any(|obligation| obligation.before_and_after)
    }

    /// Whether a runner or a judge could ever have work on it.
    pub fn makes_jobs(&self) -> bool {
        self.needs_baseline()
            || self
                .obligations
                .iter()
                .any(|it| it.kind.is_job() || it.kind == Kind::Judgment)
    }

    pub fn time_allowed(&self) -> TimeDelta {
        let person_must_look = self
            .obligations
            .iter()
            .any(|obligation| obligation.kind.needs_person());
        self.deadline
            .unwrap_or(TimeDelta::days(if person_must_look { 7 } else { 1 }))
    }
}

#[derive(Clone, Debug)]
pub struct Obligation {
    pub id: String,
    pub kind: Kind,
    /// What it asks for, in words.
    pub expected: String,
    pub floor: Authority,
    pub tolerance: f64,
    /// It asks for at least so much, so claiming less than was observed is modesty.
    pub lower_bound: bool,
    /// It compares with a value captured before the work.
    pub before_and_after: bool,
    pub attests: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Tests,
    Command,
    Diff,
    Http,
    Sql,
    Browser,
    Judgment,
    Review,
    External,
}

impl Kind {
    pub fn needs_person(self) -> bool {
        matches!(self, Kind::Judgment | Kind::Review)
    }

    /// Muster's own runner checks it, under a lease.
    pub fn is_job(self) -> bool {
        !matches!(self, Kind::Judgment | Kind::Review | Kind::External)
    }

    /// The same files should always give the same result.
    pub fn is_repeatable(self) -> bool {
        matches!(self, Kind::Tests | Kind::Command)
    }

    pub fn admits(self, authority: Authority) -> bool {
        match self {
            Kind::Judgment => matches!(authority, Authority::Semantic | Authority::Human),
            Kind::Review => authority == Authority::Human,
            Kind::External => matches!(
                authority,
                Authority::Deterministic | Authority::Human | Authority::Imported
            ),
            _ => authority == Authority::Deterministic,
        }
    }
}

/// Something asserted or observed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scalar {
    Bool(bool),
    Number(f64),
    Text(String),
}

impl Scalar {
    /// Models and shells write `"true"` and `"12"` for what they mean as `true` and `12`.
    pub fn truth(&self) -> Option<bool> {
        match self {
            Scalar::Bool(value) => Some(*value),
            Scalar::Text(text) => text.trim().to_ascii_lowercase().parse().ok(),
            Scalar::Number(_) => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Scalar::Number(value) => Some(*value),
            Scalar::Text(text) => text
                .trim()
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite()),
            Scalar::Bool(_) => None,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Bool(value) => value.fmt(f),
            Scalar::Number(value) => value.fmt(f),
            Scalar::Text(text) => write!(f, "{text:?}"),
        }
    }
}
