//! Lets untouched test files vouch for the tests that the baseline's run did not show.

use crate::{
    frameworks,
    names::Scope,
    project::Project,
    run::{SuiteRun, Test},
};

/// What a claim did to the files that the tests are made of. Paths are from the project's folder.
#[derive(Debug, Default)]
pub struct TestFiles {
    /// The test files that the baseline has.
    pub at_baseline: Vec<String>,
    /// Those of them that were changed or deleted, and the sources whose inline tests were.
    pub edited: Vec<String>,
    /// The tools' settings that were added, changed or deleted.
    pub edited_settings: Vec<String>,
}

impl TestFiles {
    /// `changed_paths` are from the repository's root.
    pub fn new(baseline: &Project, changed_paths: &[String]) -> Self {
        let tests = frameworks::any_test_file();
        let settings = frameworks::any_settings_file();

        let mut files = TestFiles::default();
        for path in baseline.files().filter(|path| tests.is_match(path)) {
            files.at_baseline.push(path.into());
        }

        let changed = changed_paths.iter();
        for path in changed.filter_map(|path| baseline.within_dir(path)) {
            if settings.is_match(path) && !files.at_baseline.is_empty() {
                files.edited_settings.push(path.into());
            } else if tests.is_match(path) && baseline.has(path) {
                files.edited.push(path.into());
            }
        }
        files
    }

    /// The edited files that could have held, or turned off, a test that the baseline did not show.
    pub(super) fn in_doubt(&self, baseline: &SuiteRun, gave_way: &[&Test]) -> Vec<&str> {
        let hides_any = baseline.may_hide_any_test();
        if !hides_any && gave_way.is_empty() {
            return Vec::new();
        }

        let could_be_anywhere = hides_any || gave_way.iter().any(|entry| !self.has_file_of(entry));
        let mut files: Vec<_> = self.edited_settings.iter().map(String::as_str).collect();
        for file in &self.edited {
            if could_be_anywhere || gave_way.iter().any(|entry| is_file_of(entry, file)) {
                files.push(file);
            }
        }
        files
    }

    fn has_file_of(&self, entry: &Test) -> bool {
        self.at_baseline.iter().any(|file| is_file_of(entry, file))
    }
}

/// Whether an entry's name holds the file's, as `tests.test_tax` does for `tests/test_tax.py`.
fn is_file_of(entry: &Test, file: &str) -> bool {
    let name = crate::project::file_name(file);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);

    // A fixture or a helper may be named like anything, such as the package itself.
    let is_named_as_test = ["test", "spec"]
        .iter()
        .any(|word| stem.to_lowercase().contains(word));
    is_named_as_test && Scope::new(stem).is_in(&entry.name)
}

/// Whether a Rust source file still has, word for word, the tests that it had at the baseline.
pub fn keeps_inline_tests(before: &str, after: &str) -> bool {
    let markers = ["#[cfg(test)]", "#[cfg(all(test", "#[test]", "::test]"];
    let starts = markers.iter().filter_map(|marker| before.find(marker));

    match starts.min() {
        // The last brace closes the module, and new tests go in before it.
        Some(start) => after.contains(before[start..].trim_end().trim_end_matches('}').trim_end()),
        None => true,
    }
}
