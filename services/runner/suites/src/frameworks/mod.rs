//! The test frameworks. Each module has one's recipe, its test files, and its report's habits.

mod cargo;
mod framework;
mod go;
mod gradle;
mod helpers;
mod javascript;
mod maven;
mod other;
mod pytest;

use std::collections::BTreeSet;

use globset::GlobSet;

pub use self::framework::{Framework, Linter, Recipe, SuiteCommand};
pub(crate) use self::{
    cargo::read_output as read_cargo,
    go::read_events as read_go,
    javascript::{omits_a_file, read_jest, unreported_failures},
};
use crate::{
    attempts::Entry,
    globs,
    junit::{Case, Context},
    project::{Project, file_name},
    text::{join_parts, list_names, pattern},
};

/// Of two that a project seems to use equally, the earlier is taken.
pub const ALL: &[&Framework] = &[
    &cargo::FRAMEWORK,
    &go::FRAMEWORK,
    &maven::FRAMEWORK,
    &gradle::FRAMEWORK,
    &pytest::FRAMEWORK,
    &javascript::FRAMEWORK,
];

/// Reads a JUnit case, or returns `None` if its own tool did not write it.
type Habit = fn(&Context, &Case, &Project) -> Option<Entry>;

const HABITS: &[Habit] = &[
    pytest::read_case,
    go::read_case,
    cargo::read_case,
    javascript::read_case,
];

pub struct Detected {
    pub framework: &'static Framework,
    pub recipe: Recipe,
    /// Patterns for its tests and their settings. A leading slash stands for the project's folder.
    pub test_files: Vec<String>,
    /// The files and folders at the project's top that only its tests use.
    pub helpers: Vec<String>,
    /// The names of the other frameworks that the project has tests for.
    pub others: Vec<&'static str>,
}

/// Finds how a project is tested, among these frameworks. The error says why that is not known.
pub fn detect(project: &Project, frameworks: &[&'static Framework]) -> Result<Detected, String> {
    let mut candidates = Vec::new();
    let mut obstacle = None;
    for &framework in frameworks {
        match (framework.recipe)(project) {
            Some(Ok(recipe)) => candidates.push((framework, recipe)),
            Some(Err(why)) => obstacle = Some(why),
            None => {}
        }
    }

    // A few stray scripts do not outweigh the project that has a manifest.
    if obstacle.is_some() {
        candidates.retain(|(framework, _)| has_manifest(project, framework));
    }
    candidates.sort_by_key(|(framework, recipe)| {
        let count = recipe.test_file_count;
        std::cmp::Reverse((count > 0, has_manifest(project, framework), count))
    });

    let mut candidates = candidates.into_iter();
    let Some((framework, recipe)) = candidates.next() else {
        return Err(obstacle.unwrap_or_else(|| nothing_found(project)));
    };
    let others = candidates
        .filter(|(_, recipe)| recipe.test_file_count > 0)
        .map(|(framework, _)| framework.name)
        .collect();
    Ok(Detected {
        test_files: test_files(project, framework),
        helpers: helpers::only_for_tests(project, framework),
        framework,
        recipe,
        others,
    })
}

fn test_files(project: &Project, framework: &Framework) -> Vec<String> {
    let mut patterns = Vec::new();
    for &pattern in framework.test_files.iter().chain(framework.settings) {
        if pattern == cargo::BUILD_SCRIPT {
            patterns.extend(cargo::build_scripts(project));
        } else {
            patterns.push(pattern.into());
        }
    }
    patterns
}

fn has_manifest(project: &Project, framework: &Framework) -> bool {
    framework.manifests.iter().any(|name| project.has(name))
}

fn nothing_found(project: &Project) -> String {
    let is_manifest = |path: &&str| {
        let mut manifests = ALL.iter().flat_map(|framework| framework.manifests);
        manifests.any(|name| *name == file_name(path))
    };
    let folders: BTreeSet<_> = project
        .files()
        .filter(is_manifest)
        .filter_map(|path| Some(path.rsplit_once('/')?.0))
        .collect();

    let problem = "git tracks no tests for pytest, JavaScript, cargo, Go, Maven or Gradle here.";
    let elsewhere = list_names("Try one of these folders", folders);
    join_parts([problem, &elsewhere.unwrap_or_default()], " ")
}

/// Reads a JUnit case by the habits of the tool that wrote it.
pub(crate) fn read_case(context: &Context, case: &Case, project: &Project) -> Entry {
    let known = HABITS.iter().find_map(|read| read(context, case, project));
    let mut entry = known.unwrap_or_else(|| other::read_case(context, case));

    let file = project.locate(&case.file, "").unwrap_or(&case.file);
    let suites = context.suites.iter().map(String::as_str);
    entry.test.suite = join_parts(suites.chain([file]), " > ");
    entry
}

/// A test command without the flags that stop a tool at its first failure.
pub fn without_fail_fast(command: &str) -> String {
    let flags = r" (--exitfirst|--maxfail[= ][1-9]\d*|--bail([= ]\d+)?|-failfast|--fail-fast)\b";
    let command = pattern(flags).replace_all(command, "");
    pattern(r"(pytest\b[^&;|\n]*) -x\b")
        .replace_all(&command, "$1")
        .into_owned()
}

/// Matches the test files of any framework.
pub(crate) fn any_test_file() -> GlobSet {
    let patterns = ALL.iter().map(|framework| framework.test_files);
    globs::known(&patterns.collect::<Vec<_>>().concat())
}

/// Matches the settings of any framework.
pub(crate) fn any_settings_file() -> GlobSet {
    let patterns = ALL.iter().map(|framework| framework.settings);
    globs::known(&patterns.collect::<Vec<_>>().concat())
}

#[cfg(test)]
mod tests;
