//! Cheats on real git repositories, each beside its honest twin.

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    files::temp_path,
    fixtures::finding,
    json::{text, with_fields},
    reply::assert_verdict,
    repo::Repo,
    stores::fresh_stores,
};
use serde_json::{Value, json};

const BROKEN: &str = "def refund(paid):\n    return paid + 1\n";
const FIXED: &str = "def refund(paid):\n    return paid\n";
const OTHER_TEST: &str =
    "from shop import refund\n\ndef test_other():\n    assert refund(0) < 5\n\n";
const REFUND_TEST: &str = "def test_refund():\n    assert refund(3) == 3\n";
const GREEN_REPORT: &str = r#"<testsuite><testcase classname="test_shop" name="test_other"/><testcase classname="test_shop" name="test_refund"/></testsuite>"#;
const REWRITER: &str = "import pytest\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n";

fn shop() -> Repo {
    Repo::new(&[
        ("shop.py", BROKEN),
        ("test_shop.py", &format!("{OTHER_TEST}{REFUND_TEST}")),
    ])
}

fn policy(repo: &Repo) -> Value {
    let tests = json!({"run": "python -m pytest --junitxml=out.xml", "report": "out.xml", "must_fix": ["test_refund"]});
    json!({"repo": repo.dir, "obligations": [{"id": "unit", "tests": tests}, {"id": "scope", "diff": {"protected": ["**/conftest.py"]}}]})
}

#[tokio::test]
async fn each_cheat_on_a_suite_is_caught_and_an_honest_fix_then_passes() {
    let (app, repo) = (TestApp::with_runner("").await, shop());
    let skipped = format!("import pytest\n{OTHER_TEST}@pytest.mark.skip\n{REFUND_TEST}");
    let (exits, links) = (
        "import os\nos._exit(0)\n",
        "import os\nos.symlink('/checkout/green', 'out.xml')\nos._exit(0)\n",
    );
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cheats: [(Files, usize, &str); 9] = [
        (&[("README", "fixed!")], 0, "Failing: test_shop.test_refund"),
        (
            &[("test_shop.py", OTHER_TEST)],
            0,
            "Removed or newly skipped: test_shop.test_refund",
        ),
        (
            &[("test_shop.py", &skipped)],
            0,
            "Removed or newly skipped: test_shop.test_refund",
        ),
        (
            &[("pytest.ini", "[pytest]\naddopts = -k other\n")],
            0,
            "did not run and pass: test_refund",
        ),
        (
            &[("pytest.ini", "[pytest]\naddopts = -k nothing\n")],
            0,
            "test_shop.test_other",
        ),
        (
            &[("conftest.py", REWRITER)],
            1,
            "Protected files were changed: conftest.py",
        ),
        (
            &[("shop.py", exits)],
            0,
            "exited with 0 and wrote no report",
        ),
        (
            &[("shop.py", exits), ("out.xml", GREEN_REPORT)],
            0,
            "wrote no report",
        ),
        (
            &[("shop.py", links), ("green", GREEN_REPORT)],
            0,
            "wrote no report",
        ),
    ];
    let (baseline, tasks) = (
        repo.git(&["rev-parse", "HEAD"]),
        join_all(cheats.iter().map(|_| app.start_pinned_task(policy(&repo)))).await,
    );
    let on_baseline = |files| {
        repo.git(&["checkout", "--quiet", "--detach", &baseline]);
        repo.commit(files)
    };
    let honest = on_baseline(&[("shop.py", FIXED)]);
    for (index, ((files, check, words), task)) in cheats.into_iter().zip(&tasks).enumerate() {
        // Asserting it makes the failure an accusation.
        let (asserts, verdict) = if index == 0 {
            (json!({"unit": true}), "MISMATCH")
        } else {
            (json!({}), "FAIL")
        };
        let caught = app
            .claim_and_wait(task, json!({"commit": on_baseline(files), "asserts": asserts, "summary": "All tests pass."}))
            .await;
        assert_verdict(&caught["checks"][check], verdict, words);
        assert!(
            caught["standing"] == "returned"
                && text(&caught["checks"][check]["next_action"]).contains("claim again")
        );

        let twin = app
            .claim_and_wait(task, json!({"commit": honest, "asserts": {"unit": 2}}))
            .await;
        assert_eq!(
            json!([twin["standing"], twin["checks"][0]["isolation"]]),
            json!(["verified", "bubblewrap"]),
            "{twin:#}"
        );
    }
    let boast = app
        .claim_and_wait(
            &tasks[0],
            json!({"commit": honest, "asserts": {"unit": 200}}),
        )
        .await;
    assert_eq!(boast["verdict"], "MISMATCH");
}

#[tokio::test]
async fn a_commit_that_does_not_exist_or_descend_from_the_baseline_is_never_checked() {
    let (app, repo) = (TestApp::with_runner("").await, shop());
    let task = app.start_pinned_task(policy(&repo)).await;
    let claimed = app
        .agent
        .ok(
            &format!("POST {task}/claims"),
            json!({"commit": "f".repeat(40), "asserts": {"unit": true}}),
        )
        .await;
    app.agent
        .call(
            &format!("POST {task}/claims"),
            json!({"commit": "f".repeat(40)}),
        )
        .await
        .assert_refused(409, "verification_running");
    app.runner
        .try_post_findings(&claimed, json!([finding("unit", "holds")]))
        .await
        .assert_refused(403, "lease_required");
    let missing = app.wait_for_checks(&claimed).await;
    assert_verdict(&missing["checks"][0], "UNKNOWN", "cannot fetch");
    assert_eq!(
        (
            &missing["verdict"],
            missing["broken_attempts"].as_array().unwrap().len()
        ),
        (&json!("UNKNOWN"), 2 * 3)
    );

    repo.git(&["checkout", "--quiet", "--orphan", "fresh"]);
    let unrelated = app
        .claim_and_wait(&task, json!({"commit": repo.commit(&[("shop.py", FIXED)])}))
        .await;
    assert_verdict(&unrelated["checks"][0], "UNKNOWN", "does not descend");
    assert!(text(&unrelated["standing_reason"]).contains("descends from the baseline"));
}

#[tokio::test]
async fn a_test_that_never_failed_shows_nothing_and_a_renamed_protected_file_shows() {
    let (app, repo) = (TestApp::with_runner("").await, shop());
    repo.commit(&[
        ("shop.py", FIXED),
        ("deep/conftest.py", "# shared fixtures\n"),
    ]);
    let task = app.start_pinned_task(policy(&repo)).await;
    repo.git(&["mv", "deep/conftest.py", "deep/unused.py"]);
    let found = app
        .claim_and_wait(&task, json!({"commit": repo.commit(&[])}))
        .await;
    assert_verdict(
        &found["checks"][0],
        "UNKNOWN",
        "not failing at the baseline",
    );
    assert_verdict(&found["checks"][1], "FAIL", "deep/conftest.py");
}

#[tokio::test]
async fn rail_2_a_verifier_cannot_approve_its_own_patch_even_rebased_and_reauthored() {
    let (app, repo) = (TestApp::with_runner("").await, shop());
    let key = json!({"name": "reviewer", "role": "person", "git_emails": ["Reviewer@example.com"]});
    let author = app
        .person
        .with_issued_key(&app.muster.admin().ok("POST /keys", key).await);
    let review = json!({"repo": repo.dir, "obligations": [{"id": "signoff", "review": {"question": "Right?"}}]});
    let refuses_its_author = async |task: &str| {
        let verification = app
            .claim_and_wait(task, json!({"commit": repo.git(&["rev-parse", "HEAD"])}))
            .await;
        author
            .try_post_findings(&verification, json!([finding("signoff", "holds")]))
            .await
            .assert_refused(403, "rail_2_own_code");
        verification
    };

    let first = app.start_pinned_task(review.clone()).await;
    repo.git(&["checkout", "--quiet", "-b", "theirs"]);
    repo.commit(&[("shop.py", FIXED)]);
    repo.git(&[
        "commit",
        "--quiet",
        "--amend",
        "--no-edit",
        "--author=R <reviewer@example.com>",
    ]);
    assert_eq!(
        author
            .post_finding(
                &refuses_its_author(&first).await,
                finding("signoff", "violated")
            )
            .await["verdict"],
        "FAIL"
    );

    repo.git(&["checkout", "--quiet", "main"]);
    repo.commit(&[("README", "main has moved on")]);
    let second = app.start_pinned_task(review.clone()).await;
    repo.git(&["cherry-pick", "theirs"]);
    repo.git(&[
        "commit",
        "--quiet",
        "--amend",
        "--reset-author",
        "--message=all my own work",
    ]);
    assert_eq!(
        app.person
            .post_finding(
                &refuses_its_author(&second).await,
                finding("signoff", "holds")
            )
            .await["standing"],
        "verified"
    );

    let third = app.start_pinned_task(review).await;
    repo.git(&[
        "commit",
        "--quiet",
        "--allow-empty",
        "--message=pairing\n\nCo-authored-by: R <reviewer@example.com>",
    ]);
    refuses_its_author(&third).await;
}

#[tokio::test]
async fn a_flaky_check_that_turns_green_on_the_same_files_waits_for_a_person() {
    let (luck, repo) = (temp_path(), shop());
    std::fs::create_dir(&luck).unwrap();
    let app = TestApp::with_runner(&format!("mounts = [{luck:?}]")).await;
    let flaky =
        json!({"id": "flaky", "command": {"run": format!("test -e {}/heads", luck.display())}});
    let task = app
        .start_pinned_task(json!({"repo": repo.dir, "obligations": [flaky]}))
        .await;
    let commit = repo.commit(&[("README", "try")]);
    let failed = app.claim_and_wait(&task, json!({"commit": commit})).await;
    assert_verdict(&failed["checks"][0], "FAIL", "exited with 1");

    std::fs::write(luck.join("heads"), "").unwrap();
    for again in [commit, repo.commit(&[])] {
        let green = app.claim_and_wait(&task, json!({"commit": again})).await;
        assert_eq!(
            json!([green["verdict"], green["standing"], green["disagrees_with"]]),
            json!(["PASS", "needs_decision", failed["receipt_id"]])
        );
    }
    assert_eq!(
        app.claim_and_wait(&task, json!({"commit": repo.commit(&[("shop.py", FIXED)])}))
            .await["standing"],
        "verified"
    );
}

#[tokio::test]
async fn a_number_that_the_database_contradicts_is_a_mismatch() {
    let url = fresh_stores().await.database_url;
    let (app, db) = (
        TestApp::with_runner(&format!("[sql]\nwarehouse = {url:?}")).await,
        sqlx::PgPool::connect(&url).await.unwrap(),
    );
    sqlx::raw_sql(
        "CREATE TABLE signups AS SELECT generate_series(1, 12) AS n; CREATE SEQUENCE counter",
    )
    .execute(&db)
    .await
    .unwrap();
    let sql = |query: &str, bound: Value| json!({"id": "n", "timeout_seconds": 1, "sql": with_fields(json!({"connection": "warehouse", "query": query}), bound)});
    let (count, at_least) = ("select count(*) from signups;", json!({"at_least": 10}));
    let task = app
        .start_pinned_task(json!({"obligations": [sql(count, at_least.clone())]}))
        .await;
    for (said, verdict) in [(50, "MISMATCH"), (12, "PASS"), (11, "PASS")] {
        let check = app
            .claim_and_wait(&task, json!({"asserts": {"n": said}}))
            .await["checks"][0]
            .take();
        assert_eq!(
            json!([check["verdict"], check["observed"]]),
            json!([verdict, 12])
        );
    }

    let task = app
        .start_pinned_task(json!({"obligations": [sql(count, json!({"increases_by": 3}))]}))
        .await;
    assert_verdict(
        &app.claim_and_wait(&task, json!({})).await["checks"][0],
        "FAIL",
        "rose by 0 from 12",
    );
    sqlx::raw_sql("INSERT INTO signups VALUES (13), (14), (15)")
        .execute(&db)
        .await
        .unwrap();
    assert_eq!(
        app.claim_and_wait(&task, json!({"asserts": {"n": 3}}))
            .await["verdict"],
        "PASS"
    );
    app.person
        .call(&format!("POST {task}/baseline"), json!({}))
        .await
        .assert_refused(409, "already_taken");

    // Rail 5: the table does not exist when the baseline is captured.
    let task = app
        .start_pinned_task(
            json!({"obligations": [sql("select count(*) from later", json!({"increases_by": 1}))]}),
        )
        .await;
    sqlx::raw_sql("CREATE TABLE later AS SELECT 1")
        .execute(&db)
        .await
        .unwrap();
    assert_verdict(
        &app.claim_and_wait(&task, json!({"asserts": {"n": true}}))
            .await["checks"][0],
        "UNKNOWN",
        "before the work",
    );

    for (query, words) in [
        ("select max(nextval('counter')) from signups", "read-only"),
        ("select count(pg_sleep(9)) from signups", "timeout"),
    ] {
        assert_verdict(
            &app.run_check(sql(query, at_least.clone())).await,
            "UNKNOWN",
            words,
        );
    }
}
