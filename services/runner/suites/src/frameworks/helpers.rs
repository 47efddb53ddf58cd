//! Finds the helpers and fixtures that a project keeps outside its folders of tests.

use std::{collections::BTreeSet, path::Path};

use super::framework::Framework;
use crate::{globs, project::Project, text::pattern};

/// A file or folder with one of these names, at the top of a project, may be only for its tests.
const NAMES: &[&str] = &[
    "fixtures",
    "helper",
    "helpers",
    "mocks",
    "support",
    "test-helpers",
    "test-support",
    "test-utils",
    "testhelpers",
    "testing",
    "testutil",
    "testutils",
];

const SOURCES: &[&str] = &["*.{py,rs,go,js,cjs,mjs,jsx,ts,cts,mts,tsx}"];

/// The files and folders at the top of the project that its tests name, and its code does not.
pub fn only_for_tests(project: &Project, framework: &Framework) -> Vec<String> {
    let test_files = globs::known(framework.test_files);
    let sources = project.matching(SOURCES);
    let tops: BTreeSet<_> = project
        .files()
        .filter_map(|path| path.split('/').next())
        .collect();

    let mut helpers = Vec::new();
    for top in tops {
        let name = top.split('.').next().unwrap_or_default();
        if !NAMES.contains(&name.replace('_', "-").as_str()) {
            continue;
        }

        let mention = pattern(&format!(r#"(import |from |mod |["'/]){name}\b"#));
        let mut users = sources.clone();
        users.retain(|path| {
            !Path::new(path).starts_with(top) && mention.is_match(&project.read(path))
        });

        if !users.is_empty() && users.iter().all(|path| test_files.is_match(path)) {
            helpers.push(top.into());
        }
    }
    helpers
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{frameworks::javascript, testing::on_disk};

    #[test]
    fn what_the_code_uses_too_is_code() {
        let files = [
            ("support/check.js", ""),
            ("helpers.js", ""),
            ("shop.js", "require('./helpers')"),
            (
                "test/a.js",
                "require('../support/check'); require('../helpers')",
            ),
        ];
        let (project, _root) = on_disk("", &files);

        assert_eq!(
            only_for_tests(&project, &javascript::FRAMEWORK),
            ["support"]
        );
    }
}
