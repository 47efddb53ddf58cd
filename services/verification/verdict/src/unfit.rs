//! Claims that cannot be checked until the agent repairs them.

use serde::{Deserialize, Serialize};

/// Why a claim could not be checked. Such a claim is returned, and spends none of the task's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unfit {
    pub reason: UnfitReason,
    /// The runner's own words.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnfitReason {
    /// The commit's merge base with the followed branch is too old, or there is none.
    StaleBase,
    /// The commit is neither in the repository nor in a bundle.
    NotPushed,
    /// The bundle cannot be read, lacks the commit, or needs commits that are not pushed.
    BadBundle,
    /// The commit is on the followed branch already, so it has no changes of its own.
    NothingNew,
}

impl UnfitReason {
    pub(crate) fn next_action(self) -> &'static str {
        match self {
            UnfitReason::StaleBase => {
                "The work starts from too old a commit. \
                 Merge the task's `ref` first, or rebase on it, and claim again."
            }
            UnfitReason::NotPushed => {
                "The repository does not have the commit. \
                 Push it, or send it in a bundle, and claim again."
            }
            UnfitReason::NothingNew => {
                "The commit is on the task's `ref` already. Change something, and claim that."
            }
            UnfitReason::BadBundle => {
                "The bundle could not be used. Push the commit, and claim again."
            }
        }
    }
}
