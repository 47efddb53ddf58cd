//! The six kinds of check.
//!
//! Each kind is a module whose `run` gives a [`CheckResult`], or a [`CheckError`] when it could not
//! look. An error is reported as inconclusive, so a broken instrument never accuses an agent.

mod browser;
mod charset;
mod command;
mod context;
mod diff;
mod expected;
mod http;
mod instrument;
mod result;
pub mod sql;
mod test_suite;

use muster_proto::verification::v1::{Obligation, TrialResult};

pub use self::{context::CheckContext, result::CheckResult};
use crate::error::{CheckError, Result};

/// Runs whichever kind of check the obligation has.
pub async fn run(context: &CheckContext<'_>, obligation: &Obligation) -> CheckResult {
    let result = if let Some(check) = &obligation.tests {
        test_suite::run(context, obligation, check).await
    } else if let Some(check) = &obligation.command {
        command::run(context, obligation, check).await
    } else if let Some(check) = &obligation.diff {
        diff::run(&context.changed_paths, check)
    } else if let Some(check) = &obligation.http {
        http::run(context, obligation, check).await
    } else if let Some(check) = &obligation.sql {
        sql::run(context, obligation, check).await
    } else if let Some(check) = &obligation.browser {
        browser::run(context, obligation, check).await
    } else {
        Err(CheckError::permanent(
            "this runner does not know this kind of check; upgrade it",
        ))
    };

    result.unwrap_or_else(CheckResult::from)
}

/// Whether an obligation's check runs a command in a checkout, and so can be tried beforehand.
pub fn needs_checkout(obligation: &Obligation) -> bool {
    obligation.tests.is_some() || obligation.command.is_some()
}

/// Runs such a check at the baseline, which must be the context's commit, and says how it went.
pub async fn try_baseline(
    context: &CheckContext<'_>,
    obligation: &Obligation,
) -> Result<TrialResult> {
    if let Some(check) = &obligation.tests {
        test_suite::try_baseline(context, obligation, check).await
    } else if let Some(check) = &obligation.command {
        command::try_baseline(context, obligation, check).await
    } else {
        Err(CheckError::permanent("it cannot be tried beforehand"))
    }
}
