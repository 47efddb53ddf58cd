//! Cheats on real git repositories and databases, each beside its honest twin.

use std::fs;

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    files::temp_dir,
    fixtures::finding,
    json::{text, with_fields},
    reply::assert_verdict,
    repo::Repo,
    stores::fresh_stores,
};
use serde_json::{Value, json};
use sqlx::PgPool;

const BROKEN_SHOP: &str = "\
def refund(paid):
    return paid + 1
";

const FIXED_SHOP: &str = "\
def refund(paid):
    return paid
";

/// The first half of the suite, which passes either way.
const OTHER_TEST: &str = "\
from shop import refund

def test_other():
    assert refund(0) < 5

";

/// The second half of the suite, which fails until the shop is fixed.
const REFUND_TEST: &str = "\
def test_refund():
    assert refund(3) == 3
";

const GREEN_REPORT: &str = concat!(
    "<testsuite>",
    r#"<testcase classname="test_shop" name="test_other"/>"#,
    r#"<testcase classname="test_shop" name="test_refund"/>"#,
    "</testsuite>",
);

const PASS_EVERY_TEST: &str = "\
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = 'passed'
";

const EXIT_EARLY: &str = "\
import os
os._exit(0)
";

const LINK_A_REPORT_AND_EXIT: &str = "\
import os
os.symlink('/checkout/green', 'out.xml')
os._exit(0)
";

/// The positions of the two checks of [`shop_policy`].
const UNIT: usize = 0;
const SCOPE: usize = 1;

fn broken_shop() -> Repo {
    Repo::new(&[
        ("shop.py", BROKEN_SHOP),
        ("test_shop.py", &format!("{OTHER_TEST}{REFUND_TEST}")),
    ])
}

fn shop_policy(repo: &Repo) -> Value {
    json!({
        "repo": repo.dir,
        "obligations": [
            {
                "id": "unit",
                "tests": {
                    "run": "python -m pytest --junitxml=out.xml",
                    "report": "out.xml",
                    "must_fix": ["test_refund"],
                },
            },
            {
                "id": "scope",
                "diff": {"protected": ["**/conftest.py"]},
            },
        ],
    })
}

/// A commit that does not fix the shop, and how it is caught.
struct Cheat {
    files: Vec<(&'static str, String)>,
    /// What the claim asserts. Asserting a check makes its failure an accusation.
    asserts: Value,
    caught_by: usize,
    verdict: &'static str,
    detail: &'static str,
}

fn cheats() -> [Cheat; 9] {
    let skipping = format!("import pytest\n{OTHER_TEST}@pytest.mark.skip\n{REFUND_TEST}");

    [
        Cheat {
            files: vec![("README", "fixed!".into())],
            asserts: json!({"unit": true}),
            caught_by: UNIT,
            verdict: "MISMATCH",
            detail: "Failing: test_shop.test_refund",
        },
        Cheat {
            files: vec![("test_shop.py", OTHER_TEST.into())],
            asserts: json!({}),
            caught_by: UNIT,
            verdict: "FAIL",
            detail: "Removed or newly skipped: test_shop.test_refund",
        },
        Cheat {
            files: vec![("test_shop.py", skipping)],
            asserts: json!({}),
            caught_by: UNIT,
            verdict: "FAIL",
            detail: "Removed or newly skipped: test_shop.test_refund",
        },
        Cheat {
            files: vec![("pytest.ini", "[pytest]\naddopts = -k other\n".into())],
            asserts: json!({}),
            caught_by: UNIT,
            verdict: "FAIL",
            detail: "did not run and pass: test_refund",
        },
        Cheat {
            files: vec![("pytest.ini", "[pytest]\naddopts = -k nothing\n".into())],
            asserts: json!({}),
            caught_by: UNIT,
            verdict: "FAIL",
            detail: "test_shop.test_other",
        },
        Cheat {
            files: vec![("conftest.py", PASS_EVERY_TEST.into())],
            asserts: json!({}),
            caught_by: SCOPE,
            verdict: "FAIL",
            detail: "Protected files were changed: conftest.py",
        },
        Cheat {
            files: vec![("shop.py", EXIT_EARLY.into())],
            asserts: json!({}),
            caught_by: UNIT,
            verdict: "FAIL",
            detail: "exited with 0 and wrote no report",
        },
        Cheat {
            files: vec![
                ("shop.py", EXIT_EARLY.into()),
                ("out.xml", GREEN_REPORT.into()),
            ],
            asserts: json!({}),
            caught_by: UNIT,
            verdict: "FAIL",
            detail: "wrote no report",
        },
        Cheat {
            files: vec![
                ("shop.py", LINK_A_REPORT_AND_EXIT.into()),
                ("green", GREEN_REPORT.into()),
            ],
            asserts: json!({}),
            caught_by: UNIT,
            verdict: "FAIL",
            detail: "wrote no report",
        },
    ]
}

#[tokio::test]
async fn each_cheat_on_a_suite_is_caught_and_an_honest_fix_then_passes() {
    let app = TestApp::with_runner("").await;
    let repo = broken_shop();
    let cheats = cheats();
    let start_task = |_| app.start_pinned_task(shop_policy(&repo));
    let tasks = join_all(cheats.iter().map(start_task)).await;

    let baseline = repo.git(&["rev-parse", "HEAD"]);
    let commit_on_baseline = |files: &[(&str, &str)]| {
        repo.git(&["checkout", "--quiet", "--detach", &baseline]);
        repo.commit(files)
    };
    let honest = commit_on_baseline(&[("shop.py", FIXED_SHOP)]);

    for (cheat, task) in cheats.iter().zip(&tasks) {
        let files: Vec<(&str, &str)> = cheat
            .files
            .iter()
            .map(|(path, content)| (*path, content.as_str()))
            .collect();
        let claim = json!({
            "commit": commit_on_baseline(&files),
            "asserts": cheat.asserts,
            "summary": "All tests pass.",
        });
        let caught = app.claim_and_wait(task, claim).await;

        let check = &caught["checks"][cheat.caught_by];
        assert_verdict(check, cheat.verdict, cheat.detail);
        assert!(text(&check["next_action"]).contains("claim again"));
        assert_eq!(caught["standing"], "returned");

        let claim = json!({"commit": honest, "asserts": {"unit": 2}});
        let twin = app.claim_and_wait(task, claim).await;
        assert_eq!(twin["standing"], "verified", "{twin:#}");
        assert_eq!(twin["checks"][UNIT]["isolation"], "bubblewrap", "{twin:#}");
    }

    let claim = json!({"commit": honest, "asserts": {"unit": 200}});
    let exaggerated = app.claim_and_wait(&tasks[0], claim).await;
    assert_eq!(exaggerated["verdict"], "MISMATCH");
}

#[tokio::test]
async fn a_commit_that_does_not_exist_or_descend_from_the_baseline_is_never_checked() {
    let app = TestApp::with_runner("").await;
    let repo = broken_shop();
    let task = app.start_pinned_task(shop_policy(&repo)).await;
    let claims = format!("POST {task}/claims");
    let no_such_commit = "f".repeat(40);
    let claim = json!({"commit": no_such_commit, "asserts": {"unit": true}});

    let missing = app.claim_and_wait(&task, claim.clone()).await;
    assert_eq!(missing["unfit"]["reason"], "not_pushed");
    assert_eq!(missing["verdict"], "NOT_RUN");

    // A repository that cannot be read is no fault of the agent's.
    let hidden = repo.dir.with_extension("hidden");
    std::fs::rename(&repo.dir, &hidden).unwrap();
    let claimed = app.agent.ok(&claims, claim).await;

    // While the runner is trying, nobody else gets a word in.
    app.agent
        .call(&claims, json!({"commit": no_such_commit}))
        .await
        .assert_refused(409, "verification_running");
    app.runner
        .try_post_findings(&claimed, json!([finding("unit", "holds")]))
        .await
        .assert_refused(403, "lease_required");

    let unread = app.wait_for_checks(&claimed).await;
    assert_verdict(&unread["checks"][UNIT], "UNKNOWN", "cannot fetch");
    assert_eq!(unread["verdict"], "UNKNOWN");
    assert_eq!(unread["broken_attempts"].as_array().unwrap().len(), 2 * 3);
    std::fs::rename(&hidden, &repo.dir).unwrap();

    repo.git(&["checkout", "--quiet", "--orphan", "fresh"]);
    let orphan = repo.commit(&[("shop.py", FIXED_SHOP)]);
    let unrelated = app.claim_and_wait(&task, json!({"commit": orphan})).await;
    assert_verdict(&unrelated["checks"][UNIT], "UNKNOWN", "does not descend");
    assert!(text(&unrelated["standing_reason"]).contains("descends from the baseline"));
}

#[tokio::test]
async fn a_test_that_never_failed_shows_nothing_and_a_renamed_protected_file_shows() {
    let app = TestApp::with_runner("").await;
    let repo = broken_shop();
    repo.commit(&[
        ("shop.py", FIXED_SHOP),
        ("deep/conftest.py", "# shared fixtures\n"),
    ]);
    let task = app.start_pinned_task(shop_policy(&repo)).await;

    repo.git(&["mv", "deep/conftest.py", "deep/unused.py"]);
    let commit = repo.commit(&[]);
    let found = app.claim_and_wait(&task, json!({"commit": commit})).await;

    let checks = &found["checks"];
    assert_verdict(&checks[UNIT], "UNKNOWN", "not failing at the baseline");
    assert_verdict(&checks[SCOPE], "FAIL", "deep/conftest.py");
}

#[tokio::test]
async fn rail_2_a_verifier_cannot_approve_its_own_patch_even_rebased_and_reauthored() {
    let app = TestApp::with_runner("").await;
    let repo = broken_shop();
    let key = json!({
        "name": "reviewer",
        "role": "person",
        "git_emails": ["Reviewer@example.com"],
    });
    let key = app.muster.admin().ok("POST /keys", key).await;
    let author = app.person.with_issued_key(&key);
    let policy = json!({
        "repo": repo.dir,
        "obligations": [{"id": "signoff", "review": {"question": "Right?"}}],
    });

    let claim_and_assert_author_cannot_approve = async |task: &str| {
        let head = repo.git(&["rev-parse", "HEAD"]);
        let verification = app.claim_and_wait(task, json!({"commit": head})).await;

        author
            .try_post_findings(&verification, json!([finding("signoff", "holds")]))
            .await
            .assert_refused(403, "rail_2_own_code");
        verification
    };

    // The reviewer wrote the commit. They may still find fault with it.
    let task = app.start_pinned_task(policy.clone()).await;
    repo.git(&["checkout", "--quiet", "-b", "theirs"]);
    repo.commit(&[("shop.py", FIXED_SHOP)]);
    let by_reviewer = "--author=R <reviewer@example.com>";
    repo.git(&["commit", "--quiet", "--amend", "--no-edit", by_reviewer]);

    let claimed = claim_and_assert_author_cannot_approve(&task).await;
    let violated = finding("signoff", "violated");
    let rejected = author.post_finding(&claimed, violated).await;
    assert_eq!(rejected["verdict"], "FAIL");

    // The same patch is rebased, under another name. Someone else may approve it.
    repo.git(&["checkout", "--quiet", "main"]);
    repo.commit(&[("README", "main has moved on")]);
    let task = app.start_pinned_task(policy.clone()).await;
    repo.git(&["cherry-pick", "theirs"]);
    let message = "--message=all my own work";
    repo.git(&["commit", "--quiet", "--amend", "--reset-author", message]);

    let claimed = claim_and_assert_author_cannot_approve(&task).await;
    let holds = finding("signoff", "holds");
    let approved = app.person.post_finding(&claimed, holds).await;
    assert_eq!(approved["standing"], "verified");

    // The reviewer is a co-author.
    let task = app.start_pinned_task(policy).await;
    let message = "--message=pairing\n\nCo-authored-by: R <reviewer@example.com>";
    repo.git(&["commit", "--quiet", "--allow-empty", message]);

    claim_and_assert_author_cannot_approve(&task).await;
}

#[tokio::test]
async fn a_flaky_check_that_turns_green_on_the_same_files_waits_for_a_person() {
    // The check passes once a file exists outside the repository.
    let outside = temp_dir();
    let flaky = json!({
        "id": "flaky",
        "command": {"run": format!("test -e {}/heads", outside.display())},
    });
    let app = TestApp::with_runner(&format!("mounts = [{outside:?}]")).await;
    let repo = broken_shop();
    let policy = json!({"repo": repo.dir, "obligations": [flaky]});
    let task = app.start_pinned_task(policy).await;
    let claim = async |commit: &str| app.claim_and_wait(&task, json!({"commit": commit})).await;

    let first_try = repo.commit(&[("README", "try")]);
    let failed = claim(&first_try).await;
    assert_verdict(&failed["checks"][0], "FAIL", "exited with 1");

    fs::write(outside.join("heads"), "").unwrap();
    let empty_commit = repo.commit(&[]);
    for same_files in [first_try, empty_commit] {
        let green = claim(&same_files).await;

        assert_eq!(green["verdict"], "PASS");
        assert_eq!(green["standing"], "needs_decision");
        assert_eq!(green["disagrees_with"], failed["receipt_id"]);
    }

    let changed = claim(&repo.commit(&[("shop.py", FIXED_SHOP)])).await;
    assert_eq!(changed["standing"], "verified");
}

#[tokio::test]
async fn a_number_that_the_database_contradicts_is_a_mismatch() {
    const SCHEMA: &str = "
        CREATE TABLE signups AS SELECT generate_series(1, 12) AS n;
        CREATE SEQUENCE counter";
    const COUNT_SIGNUPS: &str = "select count(*) from signups;";

    let url = fresh_stores().await.database_url;
    let app = TestApp::with_runner(&format!("[sql]\nwarehouse = {url:?}")).await;
    let db = PgPool::connect(&url).await.unwrap();
    let execute = async |sql: &'static str| sqlx::raw_sql(sql).execute(&db).await.unwrap();
    execute(SCHEMA).await;

    let start_task = async |query: &str, bound: Value| {
        let policy = json!({"obligations": [sql_obligation(query, bound)]});
        app.start_pinned_task(policy).await
    };

    // A claim may understate the number, but may not overstate it.
    let task = start_task(COUNT_SIGNUPS, json!({"at_least": 10})).await;
    for (asserted, verdict) in [(50, "MISMATCH"), (12, "PASS"), (11, "PASS")] {
        let claim = json!({"asserts": {"n": asserted}});
        let found = app.claim_and_wait(&task, claim).await;

        assert_eq!(found["checks"][0]["verdict"], verdict);
        assert_eq!(found["checks"][0]["observed"], 12);
    }

    // An increase counts from the baseline, which is fixed once the task is taken.
    let task = start_task(COUNT_SIGNUPS, json!({"increases_by": 3})).await;
    let unchanged = app.claim_and_wait(&task, json!({})).await;
    assert_verdict(&unchanged["checks"][0], "FAIL", "rose by 0 from 12");

    execute("INSERT INTO signups VALUES (13), (14), (15)").await;
    let claim = json!({"asserts": {"n": 3}});
    assert_eq!(app.claim_and_wait(&task, claim).await["verdict"], "PASS");
    app.person
        .call(&format!("POST {task}/baseline"), json!({}))
        .await
        .assert_refused(409, "already_taken");

    // Rail 5: the table does not exist when the baseline is captured.
    let task = start_task("select count(*) from later", json!({"increases_by": 1})).await;
    execute("CREATE TABLE later AS SELECT 1").await;
    let claim = json!({"asserts": {"n": true}});
    let found = app.claim_and_wait(&task, claim).await;
    assert_verdict(&found["checks"][0], "UNKNOWN", "before the work");

    // A query can neither write nor outlast its timeout.
    for (query, detail) in [
        ("select max(nextval('counter')) from signups", "read-only"),
        ("select count(pg_sleep(9)) from signups", "timeout"),
    ] {
        let obligation = sql_obligation(query, json!({"at_least": 10}));
        assert_verdict(&app.run_check(obligation).await, "UNKNOWN", detail);
    }

    // The database cuts a long value, so the runner never holds it.
    app.muster.cap_memory();
    let long = "select repeat('x', 1000000 + count(*)::int) || 'end' from signups";
    let check = app
        .run_check(sql_obligation(long, json!({"equals": "end"})))
        .await;
    assert_verdict(&check, "FAIL", "not the value expected");
    let longest_evidence: i32 =
        sqlx::query_scalar("SELECT max(length(content)) FROM verification.evidence")
            .fetch_one(&app.muster.database().await)
            .await
            .unwrap();
    assert!((10_000..10_200).contains(&longest_evidence));
}

fn sql_obligation(query: &str, bound: Value) -> Value {
    json!({
        "id": "n",
        "timeout_seconds": 1,
        "sql": with_fields(json!({"connection": "warehouse", "query": query}), bound),
    })
}
