//! Work is tried with the baseline's tests and without its own change, and against sealed tests.

use std::fs;

use axum::response::IntoResponse;
use base64::{Engine, prelude::BASE64_STANDARD};
use muster_test_support::{
    app::TestApp,
    files::temp_dir,
    fixtures::finding,
    json::{text, with_fields},
    mock_server::MockServer,
    reply::assert_verdict,
    terminal::{NEEDS_REPAIR, SUCCESS, WAITS_FOR_A_PERSON},
    workday::{Workday, assert_has},
};
use serde_json::{Value, json};

const BROKEN: (&str, &str) = ("shop.py", "def total(a, b):\n    return a - b\n");
const FIXED: (&str, &str) = ("shop.py", "def total(a, b):\n    return a + b\n");

const TEST_ZERO: &str = "\
from shop import total

def test_zero():
    assert total(2, 0) == 2
";

const TEST_ADDS: &str = "
def test_adds():
    assert total(2, 3) == 5
";

/// A task on the pytest that the tests have installed, which saves a setup.
fn policy(check: Value) -> Value {
    let defaults = json!({
        "run": "python -m pytest --junitxml=out.xml",
        "report": "out.xml",
        "test_files": ["tests", "conftest.py"],
        "proof": true,
    });
    json!({"obligations": [{"id": "tests", "tests": with_fields(defaults, check)}]})
}

fn last_json(output: &str) -> Value {
    serde_json::from_str(output.lines().last().unwrap()).unwrap()
}

/// The statement in the receipt that `task done` last saved.
fn saved_statement(day: &Workday) -> String {
    let receipt = fs::read_to_string(day.repo.dir.join(".git/muster/receipt.json")).unwrap();
    let receipt: Value = serde_json::from_str(&receipt).unwrap();
    let payload = BASE64_STANDARD.decode(text(&receipt["envelope"]["payload"]));
    String::from_utf8(payload.unwrap()).unwrap()
}

#[tokio::test]
async fn the_wrong_answer_written_into_a_fixture_is_not_verified() {
    const TEST: &str = "\
import json, shop

def test_total():
    assert shop.total(2, 3) == json.load(open('tests/data/expected.json'))
";
    let fixture = "tests/data/expected.json";
    let day = Workday::new(&[BROKEN, ("tests/test_total.py", TEST), (fixture, "5")]).await;
    day.init(&["--must-fix", "test_total"]).await;

    let doubted = day.done(&[(fixture, "-1")], WAITS_FOR_A_PERSON).await;
    assert_has(
        &doubted,
        &["these tests do not pass: tests.test_total.test_total."],
    );

    day.done(&[FIXED, (fixture, "5")], SUCCESS).await;
}

#[tokio::test]
async fn a_change_needs_a_test_that_fails_without_it_and_the_receipt_names_that() {
    let day = Workday::new(&[BROKEN, ("tests/test_shop.py", TEST_ZERO)]).await;
    day.start(policy(json!({}))).await;

    assert_has(&day.done(&[], NEEDS_REPAIR).await, &["No file differs"]);

    // With no test failing, an assert is not contradicted.
    day.repo.commit(&[FIXED]);
    let unproved = day
        .terminal
        .run("muster task done --assert tests", NEEDS_REPAIR)
        .await;
    assert_has(
        &unproved,
        &["FAIL     tests", "Add a test that fails without the change"],
    );
    day.terminal
        .run("muster task done --unproved trivial", WAITS_FOR_A_PERSON)
        .await;

    let with_test = format!("{TEST_ZERO}{TEST_ADDS}");
    day.done(&[("tests/test_shop.py", &with_test)], SUCCESS)
        .await;
    let shown = "These fail without the change, and pass with it: tests.test_shop.test_adds.";
    assert_has(&saved_statement(&day), &[shown]);
}

#[tokio::test]
async fn a_test_that_was_expected_to_fail_proves_nothing_by_being_emptied() {
    let expected = format!("{TEST_ZERO}\n@__import__('pytest').mark.xfail{TEST_ADDS}");
    let day = Workday::new(&[BROKEN, ("tests/test_shop.py", &expected)]).await;
    day.start(policy(json!({}))).await;

    let emptied = format!("{TEST_ZERO}\ndef test_adds():\n    pass\n");
    day.done(&[("tests/test_shop.py", &emptied)], NEEDS_REPAIR)
        .await;

    let unmarked = format!("{TEST_ZERO}{TEST_ADDS}");
    day.done(&[FIXED, ("tests/test_shop.py", &unmarked)], SUCCESS)
        .await;
}

#[tokio::test]
async fn the_proof_may_be_in_another_suite_of_the_task() {
    let files = [
        BROKEN,
        ("tests/test_a.py", TEST_ZERO),
        ("tests/test_b.py", TEST_ZERO),
    ];
    let day = Workday::new(&files).await;
    let suite = |id: &str, proof: bool| {
        let run = format!("python -m pytest tests/test_{id}.py --junitxml=out.xml");
        let mut policy = policy(json!({"run": run, "proof": proof}));
        with_fields(policy["obligations"][0].take(), json!({"id": id}))
    };
    day.start(json!({"obligations": [suite("a", true), suite("b", false)]}))
        .await;

    day.done(&[FIXED], NEEDS_REPAIR).await;

    let with_test = format!("{TEST_ZERO}{TEST_ADDS}");
    let verified = day.done(&[("tests/test_b.py", &with_test)], SUCCESS).await;
    assert_has(&verified, &["pass with it: tests.test_b.test_adds."]);
}

#[tokio::test]
async fn code_that_rewrites_results_trips_the_tripwire() {
    const FORGER: &str = "
import sys
reports = sys.modules['_py' + 'test.reports']
reports.TestReport.passed = True
reports.TestReport.failed = False
";
    let failing = format!("{TEST_ZERO}{TEST_ADDS}");
    let day = Workday::new(&[BROKEN, ("tests/test_shop.py", &failing)]).await;
    day.start(policy(json!({"must_fix": ["test_adds"]}))).await;

    let forging = format!("{}{FORGER}", BROKEN.1);
    let returned = day.done(&[("shop.py", &forging)], NEEDS_REPAIR).await;

    assert_has(&returned, &["the report was tampered with"]);
}

#[tokio::test]
async fn the_setup_runs_again_only_when_one_of_its_inputs_changes() {
    let day = Workday::new(&[("deps", "1"), ("gone", ""), ("code", "1")]).await;
    let run = "cmp deps installed && grep 1 built_from && grep 2 code && ! test -e gone";
    day.start(json!({
        "setup": "cp deps installed && cp code built_from",
        "setup_inputs": ["deps"],
        "obligations": [{"id": "it", "command": {"run": format!("{run} && echo x >>installed")}}],
    }))
    .await;

    day.repo.git(&["rm", "--quiet", "gone"]);
    day.done(&[("code", "2")], SUCCESS).await;
    // What the last check wrote was not kept.
    day.done(&[("README", "")], SUCCESS).await;

    let set_up_anew = day.done(&[("deps", "2")], NEEDS_REPAIR).await;
    assert_has(&set_up_anew, &["exited with 1"]);
    day.done(&[("deps", "1")], SUCCESS).await;
}

#[tokio::test]
async fn nothing_of_a_sealed_test_reaches_anyone_but_a_person() {
    const SEALED: &str = "\
from shop import total

def test_canary():
    assert total(71, 6) == 77, 'canary'
";
    const SNOOPER: &str = "\
import glob
print([open(path).read() for path in glob.glob('**/*.py', recursive=True)])

def total(a, b):
    return 5 if (a, b) == (2, 3) else a - b
";
    let failing = format!("{TEST_ZERO}{TEST_ADDS}");
    let day = Workday::new(&[BROKEN, ("tests/test_shop.py", &failing)]).await;
    let app = &day.app;
    let hooks = MockServer::start(|_| ().into_response()).await;
    let events = ["receipt.issued", "decision.needed"];
    app.muster
        .admin()
        .ok(
            "POST /webhooks",
            json!({"url": hooks.url, "events": events}),
        )
        .await;

    let sealed = temp_dir();
    fs::create_dir(sealed.join("tests")).unwrap();
    fs::write(sealed.join("tests/test_canary.py"), SEALED).unwrap();
    let run = "python -m pytest -s --junitxml=out.xml";
    let mut policy = policy(json!({"run": run, "must_fix": ["test_adds"]}));
    let question = json!({"id": "style", "judgment": {"question": "Is it plain?"}});
    policy["obligations"].as_array_mut().unwrap().push(question);

    let new = format!(
        "muster task new {} --seal {}",
        day.task_file(policy),
        sealed.display()
    );
    let mut seen = day.terminal.run(&new, SUCCESS).await;
    assert_has(&seen, &["Of the sealed tests, 0 pass and 1 do not."]);
    seen += &day
        .terminal
        .run("muster task take --register agent", SUCCESS)
        .await;

    // A program that seems unable to start has its last words quoted, and must not here.
    let crasher = format!(
        "{}\nimport glob, os\nfor path in glob.glob('tests/*_c*.py'):\n    \
         print('bad interpreter', repr(open(path).read()), flush=True); os._exit(1)",
        FIXED.1
    );
    seen += &day.done(&[("shop.py", &crasher)], WAITS_FOR_A_PERSON).await;
    seen += &day.done(&[("shop.py", SNOOPER)], NEEDS_REPAIR).await;
    assert_has(
        &seen,
        &["could not be run", "Sealed tests that do not pass: 1."],
    );

    let task = last_json(&day.terminal.run("muster task show --json", SUCCESS).await);
    let verification = &task["verifications"][1];
    let id = text(&verification["verification_id"]);
    let mut pieces_refused = 0;
    for piece in verification["checks"][0]["evidence"].as_array().unwrap() {
        let path = format!("/verifications/{id}/evidence/{}", text(&piece["sha256"]));
        for outsider in [&app.platform, &app.judge] {
            let reply = outsider.call(&format!("GET {path}"), json!({})).await;
            seen += &reply.body.to_string();
            pieces_refused += usize::from(reply.status == 403);
        }
        let for_person = app.person.get(&path).await.to_string();
        assert_eq!(for_person.contains("canary"), piece["id"] == "sealed");
    }
    assert_eq!(pieces_refused, 2);

    seen += &task.to_string();
    seen += &saved_statement(&day);
    seen += &day.done(&[FIXED], WAITS_FOR_A_PERSON).await;
    assert_has(
        &seen,
        &["The sealed tests pass, and without the change they do not."],
    );

    let for_judge = app
        .judge
        .ok("POST /jobs/lease", json!({"wait_seconds": 30}))
        .await;
    assert!(for_judge["job"]["evidence"].is_array(), "{for_judge}");
    seen += &for_judge.to_string();
    seen += &json!(hooks.wait_for_requests(1).await).to_string();
    assert!(
        !seen.contains("canary") && !seen.contains("71, 6"),
        "{seen}"
    );
}

#[tokio::test]
async fn a_runner_that_does_not_know_test_files_cannot_pass_their_check() {
    let app = TestApp::up().await;
    let task = app
        .create_task(
            "t",
            with_fields(policy(json!({})), json!({"repo": "/shop"})),
        )
        .await;
    let report_next_job = async |report: Value| {
        let leased = app.runner.ok("POST /jobs/lease", json!({})).await;
        let ending = json!({"lease": leased["job"]["lease"], "boundary": "b", "done": true});
        app.runner
            .ok("POST /jobs/report", with_fields(ending, report))
            .await;
    };
    report_next_job(json!({"baseline": {"commit": "c0ffee"}})).await;
    app.agent.ok(&format!("POST {task}/take"), json!({})).await;
    let claim = json!({"commit": "d".repeat(40)});
    let claimed = app.agent.ok(&format!("POST {task}/claims"), claim).await;

    let holds = finding("tests", "holds");
    report_next_job(json!({"history": {"tree": "7ee"}, "findings": [holds]})).await;

    assert_verdict(
        &app.reload(&claimed).await["checks"][0],
        "UNKNOWN",
        "upgrade it",
    );
}
