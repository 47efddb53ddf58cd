//! The habits that most other JUnit writers share, Surefire and Gradle among them.

use crate::{
    attempts::{Entry, Repeats},
    junit::{Case, Context},
    run::Status,
    text::join_parts,
};

/// The names of the entries that stand in for a class whose set-up or teardown failed.
const CLASS_STAND_INS: &[&str] = &[
    "",                    // Surefire
    "initializationError", // JUnit 4, and Gradle
    "classMethod",         // Gradle
    "executionError",      // Gradle, for a teardown
    "setUpClass",          // unittest
    "tearDownClass",
    "setUpModule",
    "tearDownModule",
];

/// The class under which unittest lists a module that it could not import.
const UNITTEST_FAILED_IMPORT: &str = "unittest.loader._FailedTest";

pub fn read_case(context: &Context, case: &Case) -> Entry {
    let name = join_parts([&*case.class, &case.name], ".");
    let function = case.name.split(['[', '(']).next().unwrap_or_default();
    let is_title = function.trim_end().contains(' ') || case.name.starts_with('[');
    let repeats = if is_title {
        Repeats::Namesakes
    } else {
        Repeats::Attempts
    };

    let entry = Entry::from_case(case, name, repeats);
    match hidden_scope(context, case, function.trim_end()) {
        Some(scope) if case.status == Status::Failed => entry.standing_in_for(scope),
        _ => entry,
    }
}

/// What a case would stand in for, if it failed.
fn hidden_scope<'a>(context: &'a Context, case: &'a Case, function: &str) -> Option<&'a str> {
    if case.class == UNITTEST_FAILED_IMPORT {
        return Some(&case.name);
    }
    // RSpec names a one-liner after its matcher, and after its line if it failed before that.
    if case.name.contains(" example at ./") {
        return Some("");
    }
    let is_named_as_class = case.name == case.class;
    let is_hook = CLASS_STAND_INS.contains(&function) && !case.name.starts_with(['[', '(']);
    if !is_named_as_class && !is_hook {
        return None;
    }

    // unittest has no class for it, and writes `setUpClass (module.Class)`.
    let in_brackets = case.name.split(['(', ')']).nth(1).unwrap_or_default();
    let scopes = [in_brackets, &case.class, context.outermost_suite()];
    Some(
        scopes
            .into_iter()
            .find(|scope| !scope.is_empty())
            .unwrap_or_default(),
    )
}
