//! Made-up tests, runs and projects, for the unit tests.

use std::{fs, path::Path};

use tempfile::TempDir;

use crate::{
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
