//! How a task's checks went at its baseline. It informs the owner, and bears on no verdict.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    pub ended: bool,
    /// What the runner is doing, if one is at it.
    pub step: Option<String>,
    /// Why no check could be tried.
    pub problem: Option<String>,
    /// The end of the output that goes with the problem.
    pub output: Option<String>,
    pub results: Vec<TrialResult>,
}

/// How one check went.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TrialResult {
    pub obligation_id: String,
    pub summary: String,
    /// What would keep good work from being verified.
    pub warnings: Vec<String>,
    pub output: Option<String>,
    pub passed: Option<i32>,
    pub failed: Option<i32>,
    pub skipped: Option<i32>,
}
