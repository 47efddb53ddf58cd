//! A claim's change, parted into code and tests, and the edits that cross the two.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use globset::GlobSet;

use super::{
    inline::Parted,
    sources::{self, Language},
    test_modules::is_test_module,
};
use crate::project::Project;

/// A deleted file has moved to an added one that has at least one in this many of its lines.
const MOVED_SHARE: usize = 2;

/// What to do to a checkout's files, by their paths from the repository's root.
pub type Edits = BTreeMap<String, Edit>;

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Take the file as the other commit has it.
    Copy,
    Write(Vec<u8>),
    Remove,
}

pub struct Change {
    /// The whole repository at the baseline.
    pub before: Project,
    /// The whole repository at the claimed commit.
    pub after: Project,
    /// The files that differ.
    pub paths: Vec<String>,
    test_files: GlobSet,
    /// The changed Rust files that are compiled only for tests, on each side that has them.
    test_modules: HashSet<String>,
    /// The Rust sources whose inline tests differ.
    rust_sources: Vec<RustSource>,
}

/// A source file on each side. A side that lacks it has no path, and no code or tests.
#[derive(Default)]
struct RustSource {
    old_path: Option<String>,
    old: Parted,
    new_path: Option<String>,
    new: Parted,
}

impl Change {
    pub fn new(before: Project, after: Project, paths: Vec<String>, test_files: GlobSet) -> Self {
        let is_for_tests = |path: &&String| {
            let mut sides = [&before, &after].into_iter().filter(|side| side.has(path));
            sides.all(|side| is_test_module(side, path))
        };
        let mut change = Change {
            test_modules: paths.iter().filter(is_for_tests).cloned().collect(),
            before,
            after,
            paths,
            test_files,
            rust_sources: Vec::new(),
        };
        change.rust_sources = change.pair_rust_sources();
        change
            .rust_sources
            .retain(|source| !source.old.has_same_tests(&source.new));
        change
    }

    pub fn is_test_file(&self, path: &str) -> bool {
        self.test_files.is_match(path) || self.test_modules.contains(path)
    }

    /// The changed files that are test files, or whose inline tests changed.
    pub fn changed_tests(&self) -> BTreeSet<&str> {
        let mut paths: BTreeSet<_> = self.changed_test_files().collect();
        for source in &self.rust_sources {
            paths.extend(source.old_path.as_deref());
            paths.extend(source.new_path.as_deref());
        }
        paths
    }

    /// Those of [`Change::changed_tests`] that lost or changed a line of the baseline's tests.
    pub fn edited_old_tests(&self) -> Vec<&str> {
        let mut paths = self.changed_tests();
        paths.retain(|path| {
            let old = self.before.read(path);
            let new = self.after.read(path);
            let old_code = if self.is_test_file(path) {
                String::new()
            } else {
                Parted::new(&old).code
            };

            let accounted_for: HashSet<_> = new.lines().chain(old_code.lines()).collect();
            old.lines().any(|line| !accounted_for.contains(line))
        });
        paths.into_iter().collect()
    }

    /// The edits that give a checkout of the claim exactly the baseline's tests.
    pub fn to_old_tests(&self) -> Edits {
        let mut edits = self.test_files_as_in(&self.before);
        for source in &self.rust_sources {
            if let Some(path) = &source.new_path {
                let text = source.new.with_tests_of(&source.old);
                edits.insert(path.clone(), Edit::Write(text.into()));
            }
        }
        edits
    }

    /// The edits that give a checkout of the baseline the claim's tests.
    pub fn to_new_tests(&self) -> Edits {
        let mut edits = self.test_files_as_in(&self.after);
        for source in &self.rust_sources {
            if let Some(path) = &source.old_path {
                let text = source.old.with_tests_of(&source.new);
                edits.insert(path.clone(), Edit::Write(text.into()));
            }
        }
        edits
    }

    /// The edits that shorten a run to the tests in `wanted`, by removing the claim's other files
    /// of Python or JavaScript tests. One that a remaining test file or the command names is kept.
    pub fn only(&self, wanted: &[&str], command: &str) -> Edits {
        let mut mentions = String::from(command);
        let mut removable = Vec::new();
        for path in self.after.files().filter(|path| self.is_test_file(path)) {
            if Language::of(path).is_none() {
                continue;
            }
            let text = self.after.read(path);
            if wanted.contains(&path) || sources::test_names(path, &text).is_empty() {
                mentions += &text;
            } else {
                removable.push((path, text));
            }
        }

        let is_named = |path: &str, mentions: &str| {
            let stem = sources::stem(path);
            [" ", ".", "'", "\"", "\n"]
                .iter()
                .any(|end| mentions.contains(&format!("{stem}{end}")))
        };
        while let Some(named) = removable
            .iter()
            .position(|(path, _)| is_named(path, &mentions))
        {
            mentions += &removable.swap_remove(named).1;
        }
        removable
            .into_iter()
            .map(|(path, _)| (path.into(), Edit::Remove))
            .collect()
    }

    fn changed_test_files(&self) -> impl Iterator<Item = &str> {
        let paths = self.paths.iter().map(String::as_str);
        paths.filter(|path| self.is_test_file(path))
    }

    fn test_files_as_in(&self, side: &Project) -> Edits {
        let mut edits = Edits::new();
        for path in self.changed_test_files() {
            let edit = if side.has(path) {
                Edit::Copy
            } else {
                Edit::Remove
            };
            edits.insert(path.into(), edit);
        }
        edits
    }

    fn pair_rust_sources(&self) -> Vec<RustSource> {
        let mut kept = Vec::new();
        let mut deleted = Vec::new();
        let mut added = Vec::new();
        for path in &self.paths {
            if Language::of(path) != Some(Language::Rust) || self.is_test_file(path) {
                continue;
            }
            match (self.before.has(path), self.after.has(path)) {
                (true, true) => kept.push(path.as_str()),
                (true, false) => deleted.push(path.as_str()),
                (false, _) => added.push(path.as_str()),
            }
        }

        let mut sources = Vec::new();
        for path in kept {
            sources.push(self.rust_source(Some(path), Some(path)));
        }
        for path in deleted {
            let moved_to = self
                .likeliest_move(path, &added)
                .map(|at| added.swap_remove(at));
            sources.push(self.rust_source(Some(path), moved_to));
        }
        for path in added {
            sources.push(self.rust_source(None, Some(path)));
        }
        sources
    }

    /// The position of the added file that has the most lines of a deleted one, if it has enough.
    fn likeliest_move(&self, deleted: &str, added: &[&str]) -> Option<usize> {
        let old = self.before.read(deleted);
        if !Parted::new(&old).has_tests() {
            return None;
        }
        let old_lines: HashSet<_> = old.lines().map(str::trim).collect();

        let shared_with = |path: &&str| {
            let new = self.after.read(path);
            let new_lines: HashSet<_> = new.lines().map(str::trim).collect();
            old_lines.intersection(&new_lines).count()
        };
        let counts = added.iter().map(shared_with).enumerate();
        let (position, shared) = counts.max_by_key(|(_, shared)| *shared)?;
        (shared * MOVED_SHARE >= old_lines.len()).then_some(position)
    }

    fn rust_source(&self, old_path: Option<&str>, new_path: Option<&str>) -> RustSource {
        let mut source = RustSource::default();
        if let Some(path) = old_path {
            source.old = Parted::new(&self.before.read(path));
            source.old_path = Some(path.into());
        }
        if let Some(path) = new_path {
            source.new = Parted::new(&self.after.read(path));
            source.new_path = Some(path.into());
        }
        source
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::change;

    #[test]
    fn test_files_are_restored_or_removed_and_code_is_left() {
        let (change, _trees) = change(
            &[("shop.py", "1"), ("tests/old.py", "1")],
            &[("shop.py", "2"), ("tests/new.py", "1")],
        );

        let expected = [
            ("tests/new.py".into(), Edit::Remove),
            ("tests/old.py".into(), Edit::Copy),
        ];
        assert_eq!(change.to_old_tests(), expected.into());
        assert_eq!(change.edited_old_tests(), ["tests/old.py"]);
    }

    #[test]
    fn inline_tests_follow_a_file_that_moved() {
        let code = "fn a() {}\nfn b() {}\nfn c() {}\n";
        let (change, _trees) = change(
            &[("src/cart.rs", &format!("{code}#[test] fn old() {{}}"))],
            &[("src/basket.rs", code), ("src/other.rs", "fn d() {}")],
        );

        let expected = Edit::Write(format!("{code}\n#[test] fn old() {{}}\n").into());
        assert_eq!(
            change.to_old_tests(),
            [("src/basket.rs".into(), expected)].into()
        );
    }

    #[test]
    fn a_change_to_code_alone_changes_no_inline_test() {
        let (change, _trees) = change(
            &[("src/lib.rs", "fn a() {} #[test] fn t() {}")],
            &[("src/lib.rs", "fn b() {} #[test] fn t() {}")],
        );

        assert!(change.changed_tests().is_empty());
    }

    #[test]
    fn a_shortened_run_keeps_what_its_files_import() {
        let files = [
            (
                "tests/test_a.py",
                "from test_b import x\ndef test_a(): pass",
            ),
            ("tests/test_b.py", "def test_two(): pass"),
            ("tests/test_c.py", "def test_three(): pass"),
        ];
        let (change, _trees) = change(&files, &files);

        let edits = change.only(&["tests/test_a.py"], "pytest");

        assert_eq!(edits, [("tests/test_c.py".into(), Edit::Remove)].into());
    }
}
