//! What each framework's module provides.

use crate::{
    attempts::{Entry, Repeats},
    junit::Case,
    project::Project,
    run::{Format, Status, Test},
};

pub struct Framework {
    /// The name that `muster task init --framework` takes.
    pub name: &'static str,
    /// Patterns for its tests, with their helpers and fixtures.
    pub test_files: &'static [&'static str],
    /// Patterns for the files that can change how its tests run or are reported.
    pub settings: &'static [&'static str],
    /// The files that describe a project. They hold its dependencies as well as such settings.
    pub manifests: &'static [&'static str],
    /// `None` if the project does not use the framework. The error says why it cannot be run.
    pub recipe: fn(&Project) -> Option<Result<Recipe, String>>,
}

/// How a project is set up and tested.
#[derive(Debug, Default)]
pub struct Recipe {
    /// What was found, in a sentence or more.
    pub found: Vec<String>,
    /// How many files hold tests.
    pub test_file_count: usize,
    /// The commands that install the dependencies, in order.
    pub setup: Vec<String>,
    /// Patterns for all the files on which the setup's result depends. There are none if it may
    /// build the project, since a later commit would then be tested by a stale build.
    pub setup_inputs: &'static [&'static str],
    /// More of those, which are files of this project, named from its folder.
    pub own_setup_inputs: Vec<String>,
    pub suites: Vec<SuiteCommand>,
    /// The linters and type checks that the project runs with its tests.
    pub linters: Vec<Linter>,
}

#[derive(Debug)]
pub struct SuiteCommand {
    pub run: String,
    /// A glob for the report files that the command writes.
    pub report: String,
    pub format: Format,
}

#[derive(Debug)]
pub struct Linter {
    /// The program's name.
    pub name: String,
    pub run: String,
}

impl Entry {
    /// A JUnit case as a test with this name. Its caller says in which suite.
    pub(super) fn from_case(case: &Case, name: String, repeats: Repeats) -> Self {
        let message = match case.status {
            Status::Failed => case.message(),
            _ => String::new(),
        };
        let test = Test {
            name,
            status: case.status,
            message,
            ..Test::default()
        };
        Entry { test, repeats }
    }

    pub(super) fn standing_in_for(mut self, scope: &str) -> Self {
        self.test.stands_in_for = Some(scope.into());
        self
    }
}
