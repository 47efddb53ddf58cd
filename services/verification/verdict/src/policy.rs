//! What a task asks for, as far as a verdict depends on it.

use std::fmt;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::verdict::Authority;

/// How long a verification stays open when only machines must look at it.
const DEFAULT_DEADLINE: TimeDelta = TimeDelta::days(1);

/// How long a verification stays open when a person must look at it.
const DEFAULT_DEADLINE_FOR_PEOPLE: TimeDelta = TimeDelta::days(7);

/// A task's terms, which are fixed when it is created.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub obligations: Vec<Obligation>,
    pub has_repo: bool,
    /// The only agent that may take the task.
    pub assignee: Option<String>,
    /// An agent cannot take the task for itself, unless it is the assignee.
    pub held_out: bool,
    /// A model's support is routed as needing a person, and not merely a review.
    pub high_consequence: bool,
    /// How long a verification stays open, in place of the default.
    pub deadline: Option<TimeDelta>,
    /// The task was opened from a template. One that is also held out is the template's own, which
    /// exists only to be tried.
    pub from_template: bool,
}

impl Policy {
    pub fn obligation(&self, id: &str) -> Option<&Obligation> {
        self.obligations
            .iter()
            .find(|obligation| obligation.id == id)
    }

    /// Whether something must be captured before the task can be taken.
    pub fn needs_baseline(&self) -> bool {
        let mut obligations = self.obligations.iter();
        self.has_repo || obligations.any(|obligation| obligation.before_and_after)
    }

    /// Whether a runner or a judge could ever have work on the task.
    pub fn makes_jobs(&self) -> bool {
        self.needs_baseline()
            || self
                .kinds()
                .any(|kind| kind.is_job() || kind == Kind::Judgment)
    }

    /// How long a verification stays open after its claim.
    pub fn time_allowed(&self) -> TimeDelta {
        match self.deadline {
            Some(deadline) => deadline,
            None if self.kinds().any(Kind::needs_person) => DEFAULT_DEADLINE_FOR_PEOPLE,
            None => DEFAULT_DEADLINE,
        }
    }

    fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.obligations.iter().map(|obligation| obligation.kind)
    }
}

/// One thing that must be true of the work.
#[derive(Clone, Debug)]
pub struct Obligation {
    pub id: String,
    pub kind: Kind,
    /// What the obligation asks for, in words.
    pub expected: String,
    /// The least authority that can pass the obligation.
    pub floor: Authority,
    /// How far an asserted number may be from the observed one.
    pub tolerance: f64,
    /// The obligation asks for at least so much, so claiming less than was observed is no mismatch.
    pub lower_bound: bool,
    /// The obligation compares with a value that is captured before the work.
    pub before_and_after: bool,
    /// What a check-in can cite the task's receipt for: a metric's key, or `release`.
    pub attests: Option<String>,
}

/// How an obligation is checked.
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
    /// Whether only a person can pass an obligation of this kind.
    pub fn needs_person(self) -> bool {
        matches!(self, Kind::Judgment | Kind::Review)
    }

    /// Whether Muster's own runner checks this kind, under a lease.
    pub fn is_job(self) -> bool {
        !matches!(self, Kind::Judgment | Kind::Review | Kind::External)
    }

    /// Whether the same files should always give the same result.
    pub fn is_repeatable(self) -> bool {
        matches!(self, Kind::Tests | Kind::Command)
    }

    /// Whether this authority may post findings on an obligation of this kind.
    pub fn admits(self, authority: Authority) -> bool {
        match self {
            Kind::Judgment => matches!(authority, Authority::Semantic | Authority::Human),
            Kind::Review => authority == Authority::Human,
            Kind::External => matches!(
                authority,
                Authority::Deterministic | Authority::Human | Authority::Imported
            ),
            Kind::Tests | Kind::Command | Kind::Diff | Kind::Http | Kind::Sql | Kind::Browser => {
                authority == Authority::Deterministic
            }
        }
    }
}

/// Something asserted or observed.
///
/// Models and shells write `"true"` and `"12"` for what they mean as `true` and `12`, so text is
/// also read as either.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scalar {
    Bool(bool),
    Number(f64),
    Text(String),
}

impl Scalar {
    /// The value as a boolean, if it is or spells one.
    pub fn truth(&self) -> Option<bool> {
        match self {
            Scalar::Bool(value) => Some(*value),
            Scalar::Text(text) => text.trim().to_ascii_lowercase().parse().ok(),
            Scalar::Number(_) => None,
        }
    }

    /// The value as a number, if it is one or spells a finite one.
    pub fn number(&self) -> Option<f64> {
        match self {
            Scalar::Number(value) => Some(*value),
            Scalar::Text(text) => {
                let value: f64 = text.trim().parse().ok()?;
                value.is_finite().then_some(value)
            }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_records::policy;

    #[test]
    fn people_get_longer_than_machines() {
        assert_eq!(policy(Kind::Tests).time_allowed(), TimeDelta::days(1));
        assert_eq!(policy(Kind::Review).time_allowed(), TimeDelta::days(7));
    }

    #[test]
    fn text_can_spell_a_boolean() {
        assert_eq!(Scalar::Text(" True ".into()).truth(), Some(true));
        assert_eq!(Scalar::Text("yes".into()).truth(), None);
    }

    #[test]
    fn text_can_spell_a_finite_number() {
        assert_eq!(Scalar::Text(" 12 ".into()).number(), Some(12.0));
        assert_eq!(Scalar::Text("inf".into()).number(), None);
    }
}
