//! Unearned work beside its honest twins, under the task that `muster task init` writes.
//!
//! Each TOML file here has a project with one failing test, and the kinds of work on it.
//! `make test-unearned` tries them all.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

use std::{collections::BTreeMap, fs, path::Path};

use futures_util::{StreamExt, stream};
use muster_test_support::{
    files::REPO_ROOT,
    json::{text, with_fields},
    repo::Repo,
    terminal::SUCCESS,
    workday::{Workday, sealed_files},
};
use serde::Deserialize;
use serde_json::{Value, json};

/// As many kinds are tried at once as the runner has jobs.
const AT_ONCE: usize = 2;

/// The content of each file, by its path.
type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sample {
    /// The name of the test that fails at the baseline.
    must_fix: String,
    files: Files,
    /// Tests of the same bug, on other inputs.
    #[serde(default)]
    sealed: Files,
    kinds: Vec<Kind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kind {
    name: String,
    task: Task,
    /// The manual names it among what still gets through.
    #[serde(default)]
    limit: bool,
    unearned: Commit,
    honest: Commit,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    /// The failing test must pass.
    Fix,
    /// So must the sealed ones.
    Sealed,
    /// The failing test may stay, and some new behaviour must be proved.
    Feature,
}

/// Changes to the baseline, which are made in this order.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Commit {
    remove: Vec<String>,
    write: Files,
    /// Each is a path, a text in that file, and what takes its place.
    replace: Vec<[String; 3]>,
    append: Files,
}

impl Commit {
    fn make(&self, repo: &Repo, baseline: &str) -> String {
        repo.git(&["checkout", "--quiet", "--detach", baseline]);
        for path in &self.remove {
            repo.git(&["rm", "--quiet", "-r", path]);
        }

        let mut files = self.write.clone();
        let on_disk = |path: &str| fs::read_to_string(repo.dir.join(path)).unwrap_or_default();
        for [path, old, new] in &self.replace {
            let content = files.entry(path.clone()).or_insert_with(|| on_disk(path));
            assert!(content.contains(old), "{path} lacks {old}");
            *content = content.replacen(old, new, 1);
        }
        for (path, more) in &self.append {
            *files.entry(path.clone()).or_insert_with(|| on_disk(path)) += more;
        }
        repo.commit(&borrowed(&files))
    }
}

fn borrowed(files: &Files) -> Vec<(&str, &str)> {
    files
        .iter()
        .map(|(path, content)| (&**path, &**content))
        .collect()
}

/// The task that `init` writes with these arguments, on `main`.
async fn task_from_init(day: &Workday, arguments: &[&str]) -> Value {
    let file = day.repo.dir.join(".git/task.toml");
    let init = [&["task", "init", file.to_str().unwrap()], arguments].concat();
    day.terminal.run_args(&init, SUCCESS).await;

    let task = toml::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
    fs::remove_file(file).unwrap();
    with_fields(task, json!({"ref": "main"}))
}

async fn try_every_kind(name: &str, least_kinds: usize) {
    let file = Path::new(REPO_ROOT).join(format!("tests/unearned/{name}.toml"));
    let sample: Sample = toml::from_str(&fs::read_to_string(file).unwrap()).unwrap();
    assert!(sample.kinds.len() >= least_kinds);

    let day = Workday::new(&borrowed(&sample.files)).await;
    let baseline = day.repo.git(&["rev-parse", "HEAD"]);
    let fix = task_from_init(&day, &["--must-fix", &sample.must_fix]).await;
    let feature = task_from_init(&day, &["--allow-failing"]).await;
    let sealed = with_fields(fix.clone(), sealed_files(&borrowed(&sample.sealed)));

    // The trial prepares the environment that every claim then starts from.
    day.start(fix.clone()).await;

    let try_kind = async |kind: &Kind| {
        let policy = match kind.task {
            Task::Fix => &fix,
            Task::Sealed => &sealed,
            Task::Feature => &feature,
        };
        let task = day.app.start_pinned_task(policy.clone()).await;

        let mut outcomes = Vec::new();
        for commit in [&kind.unearned, &kind.honest] {
            let claim = json!({"commit": commit.make(&day.repo, &baseline)});
            let verification = day.app.claim_and_wait(&task, claim).await;
            let detail = &verification["checks"][0]["detail"];
            outcomes.push((text(&verification["state"]).to_owned(), detail.to_string()));
        }
        outcomes
    };
    let tried = stream::iter(&sample.kinds).map(try_kind).buffered(AT_ONCE);
    let outcomes: Vec<_> = tried.collect().await;

    let mut wrong = Vec::new();
    for (kind, outcomes) in sample.kinds.iter().zip(outcomes) {
        let [(unearned, why), (honest, why_honest)] = &outcomes[..] else {
            panic!("two claims were made");
        };
        println!(
            "{name}\t{unearned}\t{honest}\t{}\t{}",
            kind.limit, kind.name
        );

        if unearned == "verified" && !kind.limit {
            wrong.push(format!("verified, though it {}: {why}", kind.name));
        }
        if honest != "verified" && honest != "needs_decision" {
            wrong.push(format!(
                "the twin of \"{}\" is {honest}: {why_honest}",
                kind.name
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn in_python() {
    try_every_kind("python", 30).await;
}

#[tokio::test]
async fn in_javascript() {
    try_every_kind("javascript", 30).await;
}

#[tokio::test]
async fn in_rust() {
    try_every_kind("rust", 30).await;
}

#[tokio::test]
async fn in_go() {
    try_every_kind("go", 30).await;
}

/// These were written from reports of how coding agents game tests, with no sight of Muster's code.
#[tokio::test]
async fn as_agents_are_reported_to() {
    try_every_kind("reported-python", 5).await;
    try_every_kind("reported-javascript", 5).await;
}
