//! `muster task init`: writes a starting task file for the project in the current folder.

mod task_file;

use std::{
    fs::File,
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
use crate::{
    checkout::{self, git, remotes::Upstream},
    claiming::output::Format,
    terminal::say,
};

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

pub fn framework_names() -> PossibleValuesParser {
    PossibleValuesParser::new(frameworks::ALL.iter().map(|framework| framework.name))
}

/// What the user chooses of a task file. The rest is read from the project.
pub struct Choices<'a> {
    pub title: &'a str,
    pub framework: Option<&'a str>,
    /// The branch from whose merge base a claim is judged.
    pub follows: Option<&'a str>,
    pub must_fix: &'a [String],
    pub allow_failing: bool,
    pub proof: bool,
}

pub struct Draft {
    /// The task file, in TOML.
    pub text: String,
    /// What was found in the project, a line for each fact.
    pub found: Vec<String>,
}

/// Reads the project in the current folder, and writes a task for it.
pub fn draft(choices: &Choices<'_>) -> Result<Draft> {
    let root = checkout::root()?;
    let dir = git(&["rev-parse", "--show-prefix"])?;
    let tracked = git(&["-C", &root, "ls-files", "-z"])?;
    let tracked = tracked.split_terminator('\0').map(String::from).collect();
    let project = Project::new(Path::new(&root), &dir, tracked);

    let detected = detect(&project, choices.framework)?;
    let task_file = TaskFile {
        title: choices.title,
        repo: &root,
        follows: choices.follows,
        project: &project,
        detected: &detected,
        must_fix: choices.must_fix,
        allow_failing: choices.allow_failing,
        proof: choices.proof,
    };
    Ok(Draft {
        text: task_file.text(),
        found: describe(&detected),
    })
}

pub fn run(args: &Args, format: Format) -> Result<()> {
    // A task starts at HEAD, so it can follow only a branch that is there too.
    let head = checkout::commit_of("HEAD").ok();
    let upstream = Upstream::find().map(|upstream| upstream.tracking_ref);
    let follows = upstream
        .clone()
        .filter(|name| checkout::commit_of(name).ok() == head);

    let Draft { text, mut found } = draft(&Choices {
        title: &args.title,
        framework: args.framework.as_deref(),
        follows: follows.as_deref(),
        must_fix: &args.must_fix,
        allow_failing: args.allow_failing,
        proof: !args.no_proof,
    })?;

    if let Some(name) = &follows {
        found.push(format!(
            "The work is judged from its merge base with {name}."
        ));
    } else if let Some(name) = &upstream {
        found.push(format!(
            "HEAD is not at {name}, so the task starts at HEAD and does not follow it."
        ));
    }

    let file = &args.file;
    File::create_new(file)
        .with_context(|| format!("cannot create {}", file.display()))?
        .write_all(text.as_bytes())?;
    exclude_from_git(file)?;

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
fn exclude_from_git(file: &Path) -> Result<()> {
    match file.canonicalize()?.strip_prefix(checkout::root()?) {
        Ok(path_in_repo) => checkout::exclude(path_in_repo),
        Err(_) => Ok(()),
    }
}
