//! Claims with too many commits or submodules.

use std::{
    fs::{self, File},
    path::Path,
    process::Command,
};

use muster_test_support::{
    app::TestApp, files::temp_file, reply::assert_verdict, repo::Repo, tools::output_of,
};
use serde_json::{Value, json};

use super::{assert_serves_under_the_cap, capped_app};

async fn start_task(app: &TestApp, repo: &Repo) -> String {
    let obligation = json!({"id": "it", "command": {"run": "test -e file"}});
    let policy = json!({"repo": repo.dir, "obligations": [obligation]});
    app.start_pinned_task(policy).await
}

async fn check_head(app: &TestApp, task: &str, repo: &Repo) -> Value {
    let claim = json!({"commit": repo.git(&["rev-parse", "HEAD"])});
    app.claim_and_wait(task, claim).await["checks"][0].take()
}

/// The commits are dated before their baseline, as those from a wrong clock are.
fn add_empty_commits(repo: &Repo, count: usize) {
    let commit = "commit refs/heads/main\ncommitter Agent <agent@example.com> 0 +0000\ndata 0\n";
    let head = repo.git(&["rev-parse", "HEAD"]);
    let stream = format!("{commit}from {head}\n{}", commit.repeat(count - 1));

    output_of(
        Command::new("git")
            .args(["fast-import", "--quiet"])
            .current_dir(&repo.dir)
            .stdin(File::open(temp_file(&stream)).unwrap()),
    );
}

/// Commits this many submodules, each of which is `inner`, and fetches only the first.
fn add_submodules(repo: &Repo, inner: &Repo, count: usize) {
    let url = inner.dir.to_str().unwrap();
    let commit = inner.git(&["rev-parse", "HEAD"]);
    output_of(
        Command::new("cp")
            .args(["-R", url])
            .arg(repo.dir.join("module0")),
    );

    let mut settings = String::new();
    let mut args = vec!["update-index".to_owned(), "--add".to_owned()];
    for number in 0..count {
        let path = format!("module{number}");
        settings += &format!("[submodule \"{path}\"]\npath = {path}\nurl = {url}\n");
        args.extend(["--cacheinfo".into(), format!("160000,{commit},{path}")]);
    }
    fs::write(repo.dir.join(".gitmodules"), settings).unwrap();

    repo.git(&args.iter().map(String::as_str).collect::<Vec<_>>());
    repo.git(&["add", ".gitmodules"]);
    repo.git(&["commit", "--quiet", "--message=modules"]);
}

#[tokio::test]
async fn a_claim_may_add_a_thousand_commits_and_no_more() {
    let app = capped_app().await;
    let repo = Repo::new(&[("file", "")]);
    let at_the_limit = start_task(&app, &repo).await;
    let past_the_limit = start_task(&app, &repo).await;

    add_empty_commits(&repo, 1000);
    assert_verdict(&check_head(&app, &at_the_limit, &repo).await, "PASS", "");

    add_empty_commits(&repo, 1);
    let check = check_head(&app, &past_the_limit, &repo).await;
    assert_verdict(&check, "UNKNOWN", "more than 1000 commits");

    assert_serves_under_the_cap(&app).await;
}

#[tokio::test]
async fn submodules_are_counted_over_the_whole_checkout() {
    let app = capped_app().await;
    let repo = Repo::new(&[("file", "")]);
    let task = start_task(&app, &repo).await;

    let library = Repo::new(&[]);
    add_submodules(&library, &Repo::new(&[]), 100);
    add_submodules(&repo, &library, 101);

    let check = check_head(&app, &task, &repo).await;
    assert_verdict(&check, "UNKNOWN", "more than 200 submodules");

    assert_serves_under_the_cap(&app).await;
}

#[tokio::test]
async fn submodules_may_be_nested_five_deep_and_no_deeper() {
    let app = capped_app().await;
    let mut inner = Repo::new(&[]);
    for _ in 0..4 {
        let outer = Repo::new(&[]);
        add_submodules(&outer, &inner, 1);
        inner = outer;
    }

    let five_deep = Repo::new(&[("file", "")]);
    add_submodules(&five_deep, &inner, 1);
    let task = start_task(&app, &five_deep).await;
    five_deep.commit(&[("file", "changed")]);
    assert_verdict(&check_head(&app, &task, &five_deep).await, "PASS", "");

    let six_deep = Repo::new(&[("file", "")]);
    add_submodules(&six_deep, &five_deep, 1);
    let obligation = json!({"id": "it", "command": {"run": "test -e file"}});
    let policy = json!({"repo": six_deep.dir, "obligations": [obligation]});
    let task = app.create_task("fix it", policy).await;
    let problem = app.wait_for_baseline_problem(&task).await;
    assert!(problem.contains("nested more than 5 deep"), "{problem}");

    assert_serves_under_the_cap(&app).await;
}

#[tokio::test]
async fn commit_messages_are_read_no_further_than_their_cap() {
    let app = capped_app().await;
    let repo = Repo::new(&[("file", "")]);
    let task = start_task(&app, &repo).await;

    let message = temp_file(&"x".repeat((64 << 20) + 1));
    let from_file = format!("--file={}", Path::new(&message).display());
    repo.git(&["commit", "--quiet", "--allow-empty", &from_file]);

    let check = check_head(&app, &task, &repo).await;
    assert_verdict(&check, "UNKNOWN", "more than 64 MiB");

    assert_serves_under_the_cap(&app).await;
}
