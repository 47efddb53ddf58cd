//! `muster task init`: writes a starting task file for the project in the current folder.

mod task_file;

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use muster_suites::{
    Project,
    frameworks::{self, Detected},
};
use serde_json::json;

use self::task_file::TaskFile;
use super::{
    checkout::{git, git_path},
    output::Format,
};
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "muster-task.toml")]
    file: PathBuf,
    /// What is to be done
    #[arg(long, default_value = "Make the tests pass")]
    title: String,
    /// A test that fails now and must pass afterwards. Give it once for each
    #[arg(long, value_name = "NAME")]
    must_fix: Vec<String>,
    /// Let the other tests that fail now go on failing
    #[arg(long)]
    allow_failing: bool,
    /// Ask for no test of the change, as for a refactoring or a chore
    #[arg(long)]
    no_proof: bool,
    /// The tests to run, in a project that has several kinds
    #[arg(long, value_parser = framework_names())]
    framework: Option<String>,
}

fn framework_names() -> PossibleValuesParser {
    PossibleValuesParser::new(frameworks::ALL.iter().map(|framework| framework.name))
}

pub fn run(args: &Args, format: Format) -> Result<()> {
    let root = git(&["rev-parse", "--show-toplevel"])?;
    let dir = git(&["rev-parse", "--show-prefix"])?;
    let tracked = git(&["-C", &root, "ls-files", "-z"])?;
    let tracked = tracked.split_terminator('\0').map(String::from).collect();
    let project = Project::new(Path::new(&root), &dir, tracked);

    let detected = detect(&project, args.framework.as_deref())?;
    let task_file = TaskFile {
        title: &args.title,
        repo: &root,
        project: &project,
        detected: &detected,
        must_fix: &args.must_fix,
        allow_failing: args.allow_failing,
        proof: !args.no_proof,
    };

    let file = &args.file;
    File::create_new(file)
        .with_context(|| format!("cannot create {}", file.display()))?
        .write_all(task_file.text().as_bytes())?;
    exclude_from_git(file, &root)?;

    let found = describe(&detected);
    match format {
        Format::Json => say!("{}", json!({"file": file, "found": found})),
        Format::Text => say!(
            "{}\nWrote {1}. Read it, then run: muster task new {1}",
            found.join("\n"),
            file.display()
        ),
    }
    Ok(())
}

fn detect(project: &Project, named: Option<&str>) -> Result<Detected> {
    let mut candidates = frameworks::ALL.to_vec();
    if let Some(name) = named {
        candidates.retain(|framework| framework.name == name);
    }

    frameworks::detect(project, &candidates).map_err(|why| {
        anyhow!(
            "cannot tell how to test this project: {why}\n\
             \"Task files\" in docs/runner.md shows how to write one by hand"
        )
    })
}

/// What was found, a line for each fact.
fn describe(detected: &Detected) -> Vec<String> {
    let recipe = &detected.recipe;
    let mut lines = recipe.found.clone();

    lines.push(format!("Files with tests: {}.", recipe.test_file_count));
    for path in &detected.helpers {
        lines.push(format!(
            "Only tests use {path}, so it counts among the test files."
        ));
    }
    for linter in &recipe.linters {
        lines.push(format!("`{}` is a check of its own.", linter.name));
    }
    for other in &detected.others {
        lines.push(format!(
            "There are other tests too, which `--framework {other}` would run."
        ));
    }
    lines
}

/// Has git ignore the task file. Left untracked, it would make `done` refuse a dirty tree.
fn exclude_from_git(file: &Path, root: &str) -> Result<()> {
    let file = file.canonicalize()?;
    let Ok(path_in_repo) = file.strip_prefix(root) else {
        return Ok(());
    };

    let exclude_file = git_path("info/exclude")?;
    if let Some(dir) = exclude_file.parent() {
        fs::create_dir_all(dir)?;
    }

    let mut excludes = File::options()
        .create(true)
        .append(true)
        .open(exclude_file)?;
    writeln!(excludes, "\n/{}", path_in_repo.display())?;
    Ok(())
}
