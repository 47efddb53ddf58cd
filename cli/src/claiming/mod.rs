//! What `task done`, `check` and the stop hook share: finding the work, claiming it, and saying
//! what came of that.

pub mod outcome;
pub mod output;
pub mod report;
pub mod submit;
pub mod templates;
pub mod waiting;
pub mod work;
