//! A team's week of pull requests under one template.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::join_all;
use muster_test_support::{
    desk::Desk,
    files::temp_dir,
    json::{pluck, text},
    repo::Repo,
    shop,
    terminal::{NEEDS_REPAIR, NOT_CHECKED, REJECTED, SUCCESS, WAITS_FOR_A_PERSON},
    workday::assert_has,
};
use serde_json::{Value, json};

use super::{Team, price_policy};

/// Rewrites what the old test expects, which a person must look at.
const NEW_RULE: [(&str, &str); 2] = [
    ("shop.py", "def refund(paid):\n    return paid - 1\n"),
    (
        "tests/test_shop.py",
        "from shop import refund\n\ndef test_refund():\n    assert refund(3) == 2\n",
    ),
];

fn squash_merge(origin: &Repo, branch: &str) -> String {
    origin.git(&["merge", "--quiet", "--squash", branch]);
    origin.commit(&[])
}

fn rebase(clone: &Repo) {
    clone.git(&["pull", "--quiet", "--rebase", "origin", "main"]);
}

fn detail(verification: &Value) -> &str {
    text(&verification["checks"][0]["detail"])
}

#[tokio::test]
async fn each_verdict_is_about_its_own_commit_and_its_own_changes() {
    let team = Team::new(shop::repo(), shop::policy(), "").await;
    let monday = team.origin.git(&["rev-parse", "HEAD"]);

    let clones = ["tax", "tips", "broken", "rule", "tidy"].map(|name| team.branch(name));
    let [tax, tips, broken, rule, tidy] = &clones;
    shop::commit_feature(tax, "tax");
    shop::commit_feature(tips, "tips");
    broken.commit(&[shop::BROKEN_CODE]);
    rule.commit(&NEW_RULE);
    tidy.commit(&[shop::TIDIED_CODE]);

    let first = join_all(clones.iter().map(|clone| team.push_and_check(clone))).await;
    let statuses: Vec<_> = first.iter().map(|ran| ran.code).collect();
    assert_eq!(
        statuses,
        [SUCCESS, SUCCESS, NEEDS_REPAIR, WAITS_FOR_A_PERSON, SUCCESS]
    );
    for (clone, ran) in clones.iter().zip(&first) {
        assert_eq!(
            ran.json()["claim"]["commit"],
            clone.git(&["rev-parse", "HEAD"])
        );
        assert_eq!(ran.json()["base"], monday);
    }

    // A branch that lacks main's new test has not removed it.
    let tuesday = squash_merge(&team.origin, "tax");
    tips.commit(&[("NOTES", "tips")]);
    let behind = team.push_and_check(tips).await;
    behind.expect(SUCCESS);
    assert_eq!(behind.json()["base"], monday);

    // After a rebase, main's new test is no proof of this branch's work.
    broken.commit(&[shop::TIDIED_CODE]);
    rebase(broken);
    let rebased = team.push_and_check(broken).await;
    rebased.expect(SUCCESS);
    assert_eq!(rebased.json()["task_id"], first[2].json()["task_id"]);
    assert_has(detail(&rebased.json()), &["nothing was proved"]);
    let receipt = team.app.agent.receipt(&rebased.json()).await;
    assert_eq!(statement(&receipt)["predicate"]["claim"]["base"], tuesday);

    // An accept holds for these files, whatever commit has them, and for no others.
    team.app.person.decide(&first[3].json(), "accept").await;
    rule.commit(&[]);
    team.push_and_check(rule).await.expect(SUCCESS);
    rule.commit(&[shop::BROKEN_CODE]);
    team.push_and_check(rule).await.expect(NEEDS_REPAIR);

    let accepted = format!("task done {}", text(&first[3].json()["task_id"]));
    let refusal = team
        .agent
        .muster(&rule.dir, &accepted)
        .await
        .expect(NOT_CHECKED);
    assert_has(&refusal, &["other files"]);

    // Files that were verified before are another change once they undo what main has gained.
    let old_files = tidy.git(&["rev-parse", "HEAD^{tree}"]);
    tidy.git(&[
        "pull",
        "--quiet",
        "--no-rebase",
        "--no-edit",
        "origin",
        "main",
    ]);
    tidy.git(&["read-tree", "--reset", "-u", &old_files]);
    tidy.commit(&[]);
    let undoing = team.push_and_check(tidy).await;
    assert_ne!(undoing.code, SUCCESS);
    assert_has(detail(&undoing.json()), &["test_tax"]);

    // A rejection follows the files to another branch.
    team.app.person.decide(&undoing.json(), "reject").await;
    tidy.git(&["switch", "--quiet", "--create", "tidy-again"]);
    team.push_and_check(tidy).await.expect(REJECTED);

    team.app.muster.assert_log_intact().await;
}

fn statement(receipt: &Value) -> Value {
    let payload = BASE64_STANDARD.decode(text(&receipt["envelope"]["payload"]));
    serde_json::from_slice(&payload.unwrap()).unwrap()
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn running_a_failed_job_again_buys_no_clean_pass() {
    let weather = temp_dir();
    let run = format!("test -e {}/fine", weather.display());
    let policy = json!({"title": "t", "obligations": [{"id": "flaky", "command": {"run": run}}]});
    let config = format!("mounts = [{weather:?}]");
    let team = Team::new(Repo::new(&[]), policy, &config).await;

    let clone = team.branch("work");
    clone.commit(&[("file", "")]);
    let failed = team.push_and_check(&clone).await;
    failed.expect(NEEDS_REPAIR);
    fs::write(weather.join("fine"), "").unwrap();

    let repeated = team.push_and_check(&clone).await;
    assert_eq!(
        repeated.json()["verification_id"],
        failed.json()["verification_id"]
    );

    let other_agent = team.app.muster.agent().await;
    let other_desk = Desk::of_agent(&team.app.muster, &other_agent.key);
    let tries = [
        (&team.agent, "check --json --again"),
        (&team.agent, "check --json --branch another"),
        (&other_desk, "check --json"),
    ];
    for (desk, arguments) in tries {
        let lucky = desk.muster(&clone.dir, arguments).await;
        lucky.expect(WAITS_FOR_A_PERSON);
        assert_eq!(lucky.json()["disagrees_with"], failed.json()["receipt_id"]);
    }
}

#[tokio::test]
async fn a_push_waits_for_the_check_of_the_one_before() {
    let run = "sleep 2 && grep -qx 10 price";
    let policy = json!({"title": "t", "obligations": [{"id": "slow", "command": {"run": run}}]});
    let team = Team::new(Repo::new(&[]), policy, "").await;

    let clone = team.branch("work");
    clone.commit(&[("price", "10")]);
    clone.git(&["push", "--quiet", "origin", "HEAD"]);
    team.agent
        .muster(&clone.dir, "check --wait 0")
        .await
        .expect(NOT_CHECKED);

    clone.commit(&[("price", "11")]);
    team.push_and_check(&clone).await.expect(NEEDS_REPAIR);

    let tasks = team
        .app
        .person
        .get("/tasks?template=shop&branch=work")
        .await;
    assert_eq!(pluck(&tasks["tasks"], "standing"), ["returned", "verified"]);
}

#[tokio::test]
async fn files_that_were_doubted_or_rejected_get_no_clean_pass_in_a_new_task() {
    let team = Team::new(Repo::new(&[]), price_policy(), "").await;
    let clone = team.branch("work");
    for price in ["1", "2", "3"] {
        clone.commit(&[("price", price)]);
        team.push_and_check(&clone).await.expect(NEEDS_REPAIR);
    }
    clone.commit(&[("price", "10")]);
    team.push_and_check(&clone).await.expect(WAITS_FOR_A_PERSON);
    clone.git(&["switch", "--quiet", "--create", "fresh"]);
    team.push_and_check(&clone).await.expect(WAITS_FOR_A_PERSON);

    let commit = clone.commit(&[("more", "")]);
    let verified = team.push_and_check(&clone).await.json();
    assert_eq!(verified["standing"], "verified");
    team.app.person.decide(&verified, "reject").await;

    let task = team
        .app
        .agent
        .ok("POST /templates/shop/tasks", json!({}))
        .await;
    let task = format!("/tasks/{}", text(&task["task_id"]));
    let again = team
        .app
        .claim_and_wait(&task, json!({"commit": commit}))
        .await;
    assert_eq!(again["standing"], "needs_decision");
}

#[tokio::test]
async fn a_commit_that_is_on_the_branch_already_is_not_judged_against_itself() {
    let team = Team::new(Repo::new(&[("price", "10")]), price_policy(), "").await;

    let check = team.push_and_check(&team.branch("work")).await;

    assert_has(&check.expect(NEEDS_REPAIR), &["nothing_new"]);
}
