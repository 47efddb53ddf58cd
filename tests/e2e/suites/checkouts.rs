//! The runner's checkout of a repository on its own machine is as the user's is.

use muster_test_support::{
    files::temp_path,
    repo::Repo,
    terminal::{COMMAND_FAILED, NEEDS_REPAIR, SUCCESS, Terminal, WAITS_FOR_A_PERSON},
    workday::{Workday, assert_has},
};
use serde_json::json;

#[tokio::test]
async fn a_shallow_or_partial_clone_can_be_verified() {
    let upstream = Repo::new(&[("price", "1"), ("docs/old", "long gone")]);
    upstream.git(&["rm", "--quiet", "docs/old"]);
    upstream.commit(&[("price", "2"), ("kept", "yes")]);
    upstream.git(&["tag", "v2"]);
    upstream.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", upstream.dir.display());

    for option in ["--depth=1", "--filter=blob:none", "--filter=tree:0"] {
        let clone = Repo { dir: temp_path() };
        upstream.git(&[
            "clone",
            "--quiet",
            option,
            &url,
            clone.dir.to_str().unwrap(),
        ]);
        let day = Workday::in_repo(clone, "").await;

        let run = "grep 3 price && grep yes kept && git describe --tags --dirty | grep -v dirty";
        day.start_check("command", json!({"run": run})).await;
        day.done(&[("price", "3")], SUCCESS).await;
    }
}

#[tokio::test]
async fn a_tag_cannot_take_the_place_of_the_baseline() {
    let day = Workday::new(&[("secret", "")]).await;
    day.start_check("diff", json!({"protected": ["secret"]}))
        .await;
    let baseline = day.repo.git(&["rev-parse", "HEAD"]);

    day.repo.commit(&[("secret", "changed")]);
    for name in ["baseline", &baseline] {
        day.repo.git(&["tag", name]);
    }

    assert_has(
        &day.done(&[], NEEDS_REPAIR).await,
        &["were changed: secret."],
    );
}

#[tokio::test]
async fn a_submodule_has_the_commits_that_are_not_pushed() {
    let library = Repo::new(&[("rate", "1")]);
    let repo = Repo::new(&[]);
    repo.add_submodule(library.dir.to_str().unwrap(), "vendor/lib");
    let day = Workday::in_repo(repo, "").await;
    let run = "grep 2 vendor/lib/rate && git diff --exit-code";
    day.start_check("command", json!({"run": run})).await;

    let dir = day.repo.dir.join("vendor/lib");
    Repo { dir }.commit(&[("rate", "2")]);

    day.done(&[], SUCCESS).await;
}

#[tokio::test]
async fn a_claim_cannot_have_another_repository_on_the_disk_read_out() {
    let private = Repo::new(&[("secret", "hunter2")]);
    let day = Workday::new(&[]).await;
    let task = json!({"id": "it", "command": {"run": "cat other/secret"}});
    day.start(json!({"obligations": [task]})).await;

    // With no folder for it in the user's tree, the runner would have to fetch it by its URL.
    day.repo
        .add_submodule(private.dir.to_str().unwrap(), "other");
    day.repo.git(&["update-index", "--skip-worktree", "other"]);
    std::fs::remove_dir_all(day.repo.dir.join("other")).unwrap();

    let doubted = day
        .terminal
        .run("muster task done", WAITS_FOR_A_PERSON)
        .await;
    assert_has(&doubted, &["the submodule other"]);
    assert!(!doubted.contains("hunter2"));
}

#[tokio::test]
async fn a_project_in_a_folder_is_set_up_and_run_there() {
    let test = "require('node:test')('adds', () => require('node:assert').ok(require('./shop')));";
    let mut day = Workday::new(&[
        ("apps/my shop/package.json", "{}"),
        ("apps/my shop/shop.js", "module.exports = false;"),
        ("apps/my shop/shop.test.js", test),
        ("api/go.mod", ""),
    ])
    .await;
    let at_root = day.terminal.run("muster task init", COMMAND_FAILED).await;
    assert_has(&at_root, &["Try one of these folders: api, apps/my shop."]);

    let dir = day.repo.dir.join("apps/my shop");
    day.terminal = Terminal::new(&day.app, &Repo { dir });
    day.init(&["--must-fix", "adds"]).await;

    day.assert_returned_with(&["at apps/my shop/shop.test.js:1"])
        .await;
    day.done(
        &[("apps/my shop/shop.js", "module.exports = true;")],
        SUCCESS,
    )
    .await;
}

#[tokio::test]
async fn what_cannot_be_checked_out_is_refused_when_the_task_is_made() {
    let day = Workday::new(&[]).await;
    let obligations = json!([{"id": "it", "command": {"run": "make"}}]);

    for (field, value, words) in [
        (
            "repo",
            "git://example.com/shop.git",
            "must be an http, https, ssh or file URL",
        ),
        (
            "repo",
            "git@localhost:shop.git",
            "has no SSH key for git@localhost:shop.git",
        ),
        ("dir", "../other", "must be a folder within the repository"),
        ("dir", "web", "has no folder web"),
    ] {
        let file = day.task_file(json!({field: value, "obligations": obligations}));
        let refused = day
            .terminal
            .run_args(&["task", "new", &file], COMMAND_FAILED)
            .await;

        assert_has(&refused, &[words]);
    }
}
