//! Made-up tests, runs and projects, for the unit tests.

use std::{collections::BTreeSet, fs, path::Path};

use tempfile::TempDir;

use crate::{
    crossing::Change,
    globs,
    project::Project,
    run::{Report, Status, SuiteRun, Test},
};

fn test(name: &str, status: Status) -> Test {
    Test {
        name: name.into(),
        status,
        ..Test::default()
    }
}

pub fn passed(name: &str) -> Test {
    test(name, Status::Passed)
}

pub fn failed(name: &str) -> Test {
    test(name, Status::Failed)
}

pub fn skipped(name: &str) -> Test {
    test(name, Status::Skipped)
}

pub fn failed_with(name: &str, message: &str) -> Test {
    Test {
        message: message.into(),
        ..failed(name)
    }
}

pub fn did_not_load(name: &str) -> Test {
    Test {
        stands_in_for: Some(name.into()),
        ..failed(name)
    }
}

/// A run that exited with 1 if an entry is failing, and otherwise with 0.
pub fn run(entries: impl Into<Vec<Test>>) -> SuiteRun {
    let entries = entries.into();
    SuiteRun {
        exit: entries.iter().any(Test::is_failing).into(),
        report: Some(Report {
            entries,
            outside_errors: Vec::new(),
        }),
        ..SuiteRun::default()
    }
}

/// A project that tracks these paths, and has no files on disk.
pub fn tracking(paths: &[&str]) -> Project {
    let paths = paths.iter().map(ToString::to_string).collect();
    Project::new(Path::new("/nonexistent"), "", paths)
}

/// A project in `dir` of a tree with these files, each a path and its content.
pub fn on_disk(dir: &str, files: &[(&str, &str)]) -> (Project, TempDir) {
    let root = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    let paths = files.iter().map(|(path, _)| path.to_string()).collect();
    (Project::new(root.path(), dir, paths), root)
}

/// The change from one tree to another, in which the folder `tests` has the test files.
pub fn change(before: &[(&str, &str)], after: &[(&str, &str)]) -> (Change, [TempDir; 2]) {
    let only_before = before.iter().filter(|file| !after.contains(file));
    let only_after = after.iter().filter(|file| !before.contains(file));
    let paths: BTreeSet<_> = only_before
        .chain(only_after)
        .map(|(path, _)| path.to_string())
        .collect();

    let (before, old_tree) = on_disk("", before);
    let (after, new_tree) = on_disk("", after);
    let change = Change::new(
        before,
        after,
        paths.into_iter().collect(),
        globs::known(&["tests"]),
    );
    (change, [old_tree, new_tree])
}
