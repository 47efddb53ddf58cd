//! The check of an obligation, as an enum. Protobuf gives each kind a field of its own.

use muster_proto::verification::v1 as pb;
use muster_verdict::Kind;

#[derive(Clone, Copy)]
pub enum CheckSpec<'a> {
    Tests(&'a pb::TestsCheck),
    Command(&'a pb::CommandCheck),
    Diff(&'a pb::DiffCheck),
    Http(&'a pb::HttpCheck),
    Sql(&'a pb::SqlCheck),
    Browser(&'a pb::BrowserCheck),
    Judgment(&'a pb::Question),
    Review(&'a pb::Question),
    External(&'a pb::ExternalCheck),
    /// The obligation has no check, or one of a kind that a later version stored.
    Unknown,
}

impl<'a> CheckSpec<'a> {
    /// The first check that the obligation has.
    pub fn of(obligation: &'a pb::Obligation) -> Self {
        Self::all(obligation).next().unwrap_or(CheckSpec::Unknown)
    }

    /// Every check that the obligation has, in the order of their fields.
    pub fn all(obligation: &'a pb::Obligation) -> impl Iterator<Item = Self> {
        let checks = [
            obligation.tests.as_ref().map(CheckSpec::Tests),
            obligation.command.as_ref().map(CheckSpec::Command),
            obligation.diff.as_ref().map(CheckSpec::Diff),
            obligation.http.as_ref().map(CheckSpec::Http),
            obligation.sql.as_ref().map(CheckSpec::Sql),
            obligation.browser.as_ref().map(CheckSpec::Browser),
            obligation.judgment.as_ref().map(CheckSpec::Judgment),
            obligation.review.as_ref().map(CheckSpec::Review),
            obligation.external.as_ref().map(CheckSpec::External),
        ];
        checks.into_iter().flatten()
    }

    pub fn kind(self) -> Kind {
        match self {
            CheckSpec::Tests(_) => Kind::Tests,
            CheckSpec::Command(_) => Kind::Command,
            CheckSpec::Diff(_) => Kind::Diff,
            CheckSpec::Http(_) => Kind::Http,
            CheckSpec::Sql(_) => Kind::Sql,
            CheckSpec::Browser(_) => Kind::Browser,
            CheckSpec::Judgment(_) => Kind::Judgment,
            CheckSpec::Review(_) => Kind::Review,
            CheckSpec::External(_) => Kind::External,
            // Only a runner that knows the kind can answer it.
            CheckSpec::Unknown => Kind::Command,
        }
    }
}
