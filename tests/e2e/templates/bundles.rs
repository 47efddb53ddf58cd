//! Work that is not pushed or not committed, and the pin of a template that follows no branch.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_test_support::{
    app::TestApp,
    client::Transport,
    desk::Desk,
    files::json_file,
    json::text,
    repo::Repo,
    shop,
    terminal::{COMMAND_FAILED, NEEDS_REPAIR, SUCCESS},
    workday::assert_has,
};
use serde_json::json;

use super::{Team, price_policy};

const MEBIBYTE: usize = 1 << 20;

/// All that a snapshot must leave as it was.
fn state_of(repo: &Repo) -> [String; 3] {
    [
        repo.git(&["status", "--porcelain"]),
        repo.git(&["ls-files", "--stage"]),
        repo.git(&["for-each-ref"]),
    ]
}

fn write_random(repo: &Repo, name: &str, bytes: usize) {
    let mut random = std::io::Read::take(fs::File::open("/dev/urandom").unwrap(), bytes as u64);
    let mut file = fs::File::create(repo.dir.join(name)).unwrap();
    std::io::copy(&mut random, &mut file).unwrap();
}

#[tokio::test]
async fn a_commit_that_is_not_pushed_is_the_agents_to_repair() {
    let team = Team::new(Repo::new(&[]), price_policy(), "").await;
    let clone = team.branch("work");
    clone.commit(&[("price", "10")]);

    let unpushed = team
        .agent
        .muster(&clone.dir, "check")
        .await
        .expect(NEEDS_REPAIR);
    assert_has(&unpushed, &["has no commit", "Push it"]);

    let pushed = team.push_and_check(&clone).await;
    pushed.expect(SUCCESS);
    let task = format!("/tasks/{}", text(&pushed.json()["task_id"]));
    let counts = &team.app.agent.get(&task).await["claim_counts"];
    assert_eq!(*counts, json!({"said": 1, "automatic": 0, "unfit": 1}));
}

#[tokio::test]
async fn a_working_tree_is_claimed_as_it_is_without_secrets_and_is_left_as_it_was() {
    let run = "grep -qx 10 price && test -e 'new dir/é' && test -e .staged && test -e unpushed && \
               test ! -e gone && test ! -e .env && test ! -e ignored && test ! -e large";
    let policy = json!({"title": "t", "obligations": [{"id": "files", "command": {"run": run}}]});
    let origin = Repo::new(&[("price", "19"), ("gone", ""), (".gitignore", "ignored")]);
    let team = Team::new(origin, policy, "").await;

    let clone = team.branch("work");
    clone.commit(&[("unpushed", "")]);
    clone.write(&[
        ("price", "10"),
        ("new dir/é", ""),
        (".staged", ""),
        (".env", ""),
        ("ignored", ""),
    ]);
    clone.git(&["add", ".staged"]);
    fs::remove_file(clone.dir.join("gone")).unwrap();
    write_random(&clone, "large", MEBIBYTE);
    let before = state_of(&clone);

    let check = team
        .agent
        .muster(&clone.dir.join("new dir"), "check --worktree")
        .await;

    assert_has(&check.expect(SUCCESS), &["left out", ".env, large"]);
    assert_eq!(state_of(&clone), before);
}

#[tokio::test]
async fn a_bundle_may_take_16_mebibytes() {
    let team = Team::new(Repo::new(&[]), price_policy(), "").await;
    let clone = team.branch("work");

    write_random(&clone, "model.bin", 16 * MEBIBYTE - 20_000);
    clone.commit(&[("price", "10")]);
    team.agent
        .muster(&clone.dir, "check --worktree")
        .await
        .expect(SUCCESS);

    write_random(&clone, "more.bin", 30_000);
    clone.commit(&[]);
    let too_large = team.agent.muster(&clone.dir, "check --worktree").await;
    assert_has(&too_large.expect(COMMAND_FAILED), &["more than 16 MiB"]);

    let task = team
        .app
        .agent
        .ok("POST /templates/shop/tasks", json!({}))
        .await;
    let route = format!("POST /tasks/{}/claims", text(&task["task_id"]));
    let bundle = BASE64_STANDARD.encode(vec![0; 16 * MEBIBYTE + 1]);
    for transport in Transport::BOTH {
        let claim = json!({"commit": "a".repeat(40), "bundle": bundle});
        let refusal = team.app.agent.over(transport).call(&route, claim).await;
        assert_eq!(refusal.invalid_fields(), ["bundle"]);
    }
}

#[tokio::test]
async fn a_bundle_of_gits_own_is_read_and_a_bad_one_is_returned() {
    let team = Team::new(Repo::new(&[]), price_policy(), "").await;
    let clone = team.branch("work");
    let unpushed = clone.commit(&[("price", "9")]);
    let commit = clone.commit(&[("price", "10")]);

    let bundle_since = |base: &str| {
        clone.git(&[
            "bundle",
            "create",
            "--quiet",
            ".git/out",
            &format!("{base}..work"),
        ]);
        fs::read(clone.dir.join(".git/out")).unwrap()
    };
    let whole = bundle_since("origin/main");

    let task = team
        .app
        .agent
        .ok("POST /templates/shop/tasks", json!({}))
        .await;
    let task = format!("/tasks/{}", text(&task["task_id"]));
    let claim = async |commit: &str, bundle: &[u8]| {
        let claim = json!({"commit": commit, "bundle": BASE64_STANDARD.encode(bundle)});
        team.app.claim_and_wait(&task, claim).await
    };

    let bad_claims: [(&str, &[u8]); 4] = [
        (&commit, b"not a bundle"),
        (&commit, &whole[..whole.len() - 30]),
        (&commit, &bundle_since(&unpushed)),
        (&"a".repeat(40), &whole),
    ];
    for (commit, bundle) in bad_claims {
        let returned = claim(commit, bundle).await;
        assert_eq!(returned["unfit"]["reason"], "bad_bundle", "{returned}");
        assert_eq!(returned["standing"], "returned");
    }
    assert_eq!(claim(&commit, &whole).await["standing"], "verified");
}

#[tokio::test]
async fn with_no_upstream_the_pin_moves_to_verified_files() {
    let app = TestApp::with_runner("").await;
    let repo = shop::repo();
    let desk = Desk::of_owner(&app.muster);
    let put = format!(
        "template put shop --no-wait --file {}",
        json_file(&shop::policy())
    );
    desk.muster(&repo.dir, &put).await.expect(SUCCESS);

    let check = async || {
        desk.muster(&repo.dir, "check --worktree --json --register dev")
            .await
    };
    let pin = async || app.agent.get("/templates/shop").await["pin"]["commit"].clone();
    let first_pin = pin().await;

    repo.write(&[shop::BROKEN_CODE]);
    check().await.expect(NEEDS_REPAIR);
    assert_eq!(pin().await, first_pin);

    let new_test = ("tests/test_more.py", "def test_more():\n    assert True\n");
    repo.write(&[shop::TIDIED_CODE, new_test]);
    let verified = check().await.json();
    assert_eq!(pin().await, verified["claim"]["commit"]);

    // Now only the server has the snapshot.
    repo.commit(&[]);
    repo.git(&["prune", "--expire=now"]);
    assert_eq!(
        check().await.json()["verification_id"],
        verified["verification_id"]
    );

    fs::remove_file(repo.dir.join(new_test.0)).unwrap();
    let weakened = check().await;
    assert_ne!(weakened.code, SUCCESS);
    assert_has(&weakened.stdout, &["test_more"]);
    assert_eq!(weakened.json()["base"], verified["claim"]["commit"]);

    app.person.decide(&verified, "reject").await;
    assert_eq!(pin().await, first_pin);
}
