//! Looks for proof in a task's other suites. A project may run two tools, and test its change in
//! either.

use std::sync::Arc;

use muster_proto::verification::v1::TestsCheck;

use super::{
    context::Crossing,
    proof::{self, Proved},
};
use crate::{
    checks::{
        CheckContext,
        test_suite::{baseline, execute::Suite, judgment::rules_of},
    },
    error::Result,
    workspace::Layout,
};

/// The sentence that names the proof. `tried` is the check that has none.
pub async fn find_proof(context: &CheckContext<'_>, tried: &TestsCheck) -> Result<Option<String>> {
    let workspace = &context.workspace;
    for obligation in &workspace.policy().obligations {
        let Some(check) = &obligation.tests else {
            continue;
        };
        if check == tried || check.test_files.is_empty() {
            continue;
        }

        let suite = Suite::new(context, obligation, check)?;
        let baseline = baseline::load_or_run(workspace, &suite).await?.run;
        let crossing = Crossing::new(context, &suite, check, rules_of(check), baseline).await?;

        let own = suite
            .execute(workspace, Layout::plain(context.commit))
            .await?;
        if let Proved::By(sentence) =
            proof::find(&crossing, &Arc::new(own.run), true, false).await?
        {
            return Ok(Some(sentence));
        }
    }
    Ok(None)
}
