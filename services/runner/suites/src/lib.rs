//! What Muster knows of test suites: how to run one, how to read a run, and what two runs show.
//!
//! It starts no process. Imports run down this list:
//!
//! - `crossing` plans and reads the runs that try a claim's code and its tests apart.
//! - `trial` and `compare` say what a baseline's run shows, and what a claim's run shows beside it.
//! - `reader` turns a run's report files into tests, with the help of `frameworks`.
//! - `frameworks` has a module for each tool, with its recipe, its test files and its habits.
//! - `budget`, `junit`, `project`, `run`, `signs` and `text` know no tool in particular.

mod attempts;
mod budget;
pub mod compare;
pub mod crossing;
mod failures;
pub mod frameworks;
pub mod globs;
mod junit;
mod names;
mod project;
mod reader;
mod run;
pub mod signs;
#[cfg(test)]
mod testing;
pub mod text;
pub mod trial;

pub use self::{
    project::Project,
    reader::RunReader,
    run::{Format, Report, Rules, Status, SuiteRun, Test},
};
