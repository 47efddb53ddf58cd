//! Which commit a claim is judged from, and when a verdict is repeated.

use std::process::Command;

use chrono::TimeDelta;
use muster_test_support::{
    app::TestApp,
    desk::Desk,
    files::json_file,
    json::with_fields,
    repo::Repo,
    shop,
    terminal::{NEEDS_REPAIR, NOT_CHECKED, SUCCESS},
    time::ago,
    tools::output_of,
    workday::assert_has,
};
use serde_json::{Value, json};

use super::{Team, price_policy};

fn commit_days_ago(repo: &Repo, days: i64) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com"])
        .args(["commit", "--quiet", "--allow-empty", "--message=old"])
        .env("GIT_COMMITTER_DATE", ago(TimeDelta::days(days)))
        .current_dir(&repo.dir);
    output_of(&mut git);
    repo.git(&["rev-parse", "HEAD"])
}

/// Creates a task in the repository, and has the returned desk's agent take it.
async fn take_task(app: &TestApp, repo: &Repo, policy: Value) -> Desk {
    let desk = Desk::of_owner(&app.muster);
    let new = format!("task new --no-wait {}", json_file(&policy));
    desk.muster(&repo.dir, &new).await.expect(SUCCESS);
    desk.muster(&repo.dir, "task take --register dev")
        .await
        .expect(SUCCESS);
    desk
}

#[tokio::test]
async fn work_may_start_from_where_the_branch_was_within_the_week() {
    let origin = Repo::new(&[]);
    let left_long_ago = commit_days_ago(&origin, 90);
    let left_lately = commit_days_ago(&origin, 60);
    origin.git(&["switch", "--quiet", "--create", "side"]);
    let never_the_tip = origin.commit(&[("side", "")]);
    origin.git(&["switch", "--quiet", "main"]);
    commit_days_ago(&origin, 6);
    origin.git(&["merge", "--quiet", "--no-edit", "side"]);
    let team = Team::new(origin, price_policy(), "").await;

    let clone = team.branch("work");
    let check_from = async |base: &str| {
        clone.git(&["reset", "--quiet", "--hard", base]);
        clone.commit(&[("price", "10")]);
        team.push_and_check(&clone).await
    };

    for base in [
        &left_long_ago,
        &never_the_tip,
        &left_long_ago,
        &never_the_tip,
    ] {
        let stale = check_from(base).await;
        assert_has(
            &stale.expect(NEEDS_REPAIR),
            &["stale_base", "merge main first"],
        );
    }

    // Four were returned, and none of them was a claim that counts.
    let fresh = check_from(&left_lately).await;
    fresh.expect(SUCCESS);
    assert_eq!(fresh.json()["base"], left_lately);
}

#[tokio::test]
async fn a_task_from_init_follows_its_upstream_so_a_rebase_is_not_blamed() {
    let app = TestApp::with_runner("").await;
    let origin = shop::repo();
    let clone = Repo::clone_of(origin.dir.to_str().unwrap());

    let written = Desk::new()
        .muster(&clone.dir, "task init")
        .await
        .expect(SUCCESS);
    assert_has(&written, &["merge base with refs/remotes/origin/main"]);

    let file = std::fs::read_to_string(clone.dir.join("muster-task.toml")).unwrap();
    let drafted: Value = toml::from_str(&file).unwrap();
    let policy = json!({
        "title": "Stay in scope",
        "repo": drafted["repo"],
        "ref": drafted["ref"],
        "follow_ref": drafted["follow_ref"],
        "obligations": [{"id": "scope", "diff": {"allowed": ["shop.py"]}}],
    });
    let desk = take_task(&app, &clone, policy).await;

    clone.commit(&[shop::TIDIED_CODE]);
    let moved = origin.commit(&[("someone-elses.py", "")]);
    clone.git(&["pull", "--quiet", "--rebase"]);
    let done = desk.muster(&clone.dir, "task done --json").await;
    done.expect(SUCCESS);
    assert_eq!(done.json()["base"], moved);

    // Work that is on the branch already is not judged against itself.
    clone.commit(&[("out-of-scope.py", "")]);
    origin.git(&["pull", "--quiet", clone.dir.to_str().unwrap(), "main"]);
    clone.git(&["fetch", "--quiet"]);
    let pushed = desk
        .muster(&clone.dir, "task done")
        .await
        .expect(NEEDS_REPAIR);
    assert_has(&pushed, &["out-of-scope.py"]);
}

#[tokio::test]
async fn saying_done_again_on_the_same_files_spends_no_claim() {
    let app = TestApp::with_runner("").await;
    let repo = Repo::new(&[("price", "9")]);
    let desk = take_task(
        &app,
        &repo,
        with_fields(price_policy(), json!({"repo": repo.dir})),
    )
    .await;

    repo.commit(&[("price", "11")]);
    for _ in 0..3 {
        desk.muster(&repo.dir, "task done")
            .await
            .expect(NEEDS_REPAIR);
        repo.commit(&[]);
    }
    desk.muster(&repo.dir, "task done --again")
        .await
        .expect(NEEDS_REPAIR);
    repo.commit(&[("price", "10")]);
    desk.muster(&repo.dir, "task done").await.expect(SUCCESS);

    let shown = desk.muster(&repo.dir, "task show").await.expect(SUCCESS);
    assert_has(&shown, &["Claims: FAIL, FAIL, PASS"]);
}

#[tokio::test]
async fn an_accept_is_about_the_claim_that_the_person_saw() {
    let app = TestApp::with_runner("").await;
    let repo = Repo::new(&[("price", "9")]);
    let desk = take_task(
        &app,
        &repo,
        with_fields(price_policy(), json!({"repo": repo.dir})),
    )
    .await;

    repo.commit(&[("price", "11")]);
    let seen = desk.muster(&repo.dir, "task done --json").await.json();
    repo.commit(&[("price", "12")]);
    let latest = desk.muster(&repo.dir, "task done --json").await.json();

    let accept = async |verification: &Value| {
        let route = format!("POST /tasks/{}/decision", seen["task_id"].as_str().unwrap());
        let id = &verification["verification_id"];
        let body = json!({"decision": "accept", "reason": "fine", "verification_id": id});
        app.person.call(&route, body).await
    };
    accept(&seen)
        .await
        .assert_refused(409, "newer_verification");
    assert_eq!(accept(&latest).await.body["standing"], "accepted");

    desk.muster(&repo.dir, "task done").await.expect(SUCCESS);
    repo.commit(&[("price", "13")]);
    desk.muster(&repo.dir, "task done")
        .await
        .expect(NOT_CHECKED);
}
