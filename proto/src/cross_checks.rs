//! The rules that span several fields of one message.

use std::collections::HashSet;

use crate::{
    faults::{Faults, Path, excerpt},
    ingest::v1::{PutCatalogRequest, SubmitCheckInRequest},
    mood_index::v1::RateDayRequest,
    rules::v1::{CheckIn, Deliverable, Event, Goals},
    verification::v1::{Authority, Claim, Evidence, ExternalCheck, Finding, Obligation, Policy},
};

/// Runs after the message's own fields were cleaned and checked.
pub(crate) trait CrossCheck {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults);
}

impl CrossCheck for CheckIn {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        unique(
            self.items.iter().map(|item| &item.item_id),
            &at.field("items"),
            "item_id",
            faults,
        );
    }
}

/// A history may hold a check-in with no block, since it still counts as one. A live one is surely a mistake.
impl CrossCheck for SubmitCheckInRequest {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let empty = |sent: &CheckIn| {
            *sent
                == CheckIn {
                    mode: sent.mode,
                    ..CheckIn::default()
                }
        };
        // A block that could not be read has been reported already, and is not also missing.
        if faults.is_empty() && self.check_in.as_ref().is_some_and(empty) {
            faults.add(
                at,
                "must hold at least one block, such as north_star, kpis, items or notes",
            );
        }
    }
}

impl CrossCheck for Goals {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        unique(
            self.kpis.iter().map(|kpi| &kpi.key),
            &at.field("kpis"),
            "key",
            faults,
        );
    }
}

impl CrossCheck for PutCatalogRequest {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        unique(
            self.items.iter().map(|item| &item.item_id),
            &at.field("items"),
            "item_id",
            faults,
        );
    }
}

impl CrossCheck for Deliverable {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let parts = [
            ("kpi_key", self.kpi_key.is_some()),
            ("baseline", self.baseline.is_some()),
            ("target", self.target.is_some()),
        ];
        if parts.iter().any(|(_, given)| *given) {
            for (name, _) in parts.iter().filter(|(_, given)| !given) {
                faults.add(
                    at.field(name),
                    "is required: kpi_key, baseline and target come together",
                );
            }
        }
        if self.target.is_some() && self.target == self.baseline {
            faults.add(at.field("target"), "must differ from baseline");
        }
    }
}

impl CrossCheck for Event {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let kinds = [
            self.goals.is_some(),
            self.items.is_some(),
            self.check_in.is_some(),
            self.removal_confirmed.is_some(),
            self.mismatch.is_some(),
            self.mismatch_cleared.is_some(),
        ];
        if given(&kinds) != 1 {
            faults.add(
                at,
                "must hold exactly one of goals, items, check_in, removal_confirmed, mismatch and mismatch_cleared",
            );
        }
    }
}

impl CrossCheck for RateDayRequest {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let code = self.country().trim();
        if !(code.is_empty()
            || code.len() == 2 && code.bytes().all(|byte| byte.is_ascii_alphabetic()))
        {
            faults.add(
                at.field("country"),
                format_args!(
                    "must be a two-letter code such as DE, not {}",
                    excerpt(code)
                ),
            );
        }
    }
}

impl CrossCheck for Policy {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        unique(
            self.obligations.iter().map(|obligation| &obligation.id),
            &at.field("obligations"),
            "id",
            faults,
        );
        let (repo, reference) = (self.repo(), self.r#ref());
        let authority = repo
            .split_once("://")
            .and_then(|(_, rest)| rest.split('/').next())
            .unwrap_or_default();
        if authority
            .split_once('@')
            .is_some_and(|(user, _)| user.contains(':') || repo.starts_with("http"))
        {
            faults.add(
                at.field("repo"),
                "must hold no credentials, which receipts would publish; the runner has its own",
            );
        }
        let remote = ["https://", "http://", "file:///", "/"]
            .iter()
            .any(|start| repo.starts_with(start));
        if self.repo.is_some() && !remote {
            faults.add(
                at.field("repo"),
                "must be an http, https or file URL, or an absolute path",
            );
        }
        if self.r#ref.is_some() && self.repo.is_none() {
            faults.add(at.field("ref"), "needs a repo");
        }
        if reference.starts_with('-')
            || reference.contains(|c: char| c.is_whitespace() || ":^~*?[\\".contains(c))
        {
            faults.add(
                at.field("ref"),
                "must be the name of a branch or a tag, or a commit in full",
            );
        }
    }
}

/// One with no check at all is left to the rail against obligations that cannot fail.
impl CrossCheck for Obligation {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        let run = [
            self.tests.is_some(),
            self.command.is_some(),
            self.diff.is_some(),
            self.http.is_some(),
            self.sql.is_some(),
        ];
        let rest = [
            self.browser.is_some(),
            self.judgment.is_some(),
            self.review.is_some(),
            self.external.is_some(),
        ];
        if given(&run) + given(&rest) > 1 {
            faults.add(
                at,
                "must hold one kind of check; make an obligation for each",
            );
        }
    }
}

impl CrossCheck for ExternalCheck {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        if matches!(self.floor(), Authority::Semantic | Authority::Imported) {
            faults.add(
                at.field("floor"),
                "must be human or deterministic: nothing lower can pass a check",
            );
        }
    }
}

impl CrossCheck for Claim {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        if !self.commit().bytes().all(|byte| byte.is_ascii_hexdigit()) {
            faults.add(
                at.field("commit"),
                "must be a commit's hash, as `git rev-parse HEAD` gives it",
            );
        }
    }
}

impl CrossCheck for Finding {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        if given(&[
            self.outcome != 0,
            self.judgment.is_some(),
            self.nothing_to_run,
        ]) != 1
        {
            faults.add(
                at,
                "must hold exactly one of outcome, judgment and nothing_to_run",
            );
        }
    }
}

impl CrossCheck for Evidence {
    fn cross_check(&self, at: &Path<'_>, faults: &mut Faults) {
        if given(&[self.content.is_some(), self.data.is_some()]) != 1
            || self.content().len() + self.data().len() == 0
        {
            faults.add(at, "must hold either content or data, and not be empty");
        }
    }
}

fn given(fields: &[bool]) -> usize {
    fields.iter().filter(|given| **given).count()
}

fn unique<'a>(
    ids: impl Iterator<Item = &'a String>,
    list: &Path<'_>,
    field: &str,
    faults: &mut Faults,
) {
    let mut seen = HashSet::new();
    for (index, id) in ids.enumerate() {
        if !seen.insert(id) {
            faults.add(
                list.index(index).field(field),
                format_args!("repeats {}, which may appear once", excerpt(id)),
            );
        }
    }
}
