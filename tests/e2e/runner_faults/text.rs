//! Text in another charset, with other line ends, or that would pose as a command's output.

use std::fs;

use axum::response::IntoResponse;
use muster_test_support::{
    app::TestApp,
    files::{json_file, temp_file},
    mock_server::MockServer,
    reply::assert_verdict,
    repo::Repo,
    terminal::{NEEDS_REPAIR, SUCCESS, Terminal},
};
use serde_json::{Value, json};

const TAKE: &str = "muster task take --register me";

/// Latin-1 has the first 256 characters of Unicode.
fn latin1(text: &str) -> Vec<u8> {
    text.chars()
        .map(|letter| letter.try_into().unwrap())
        .collect()
}

#[tokio::test]
async fn a_latin1_page_is_read_by_its_header_or_its_markup() {
    let app = TestApp::with_runner("").await;
    let site = MockServer::start(|request| {
        let (content_type, page) = if request["path"] == "/header" {
            ("text/html; charset=ISO-8859-1", "<p>Größe")
        } else {
            ("text/html", "<meta charset=iso-8859-1><p>Größe")
        };
        ([("content-type", content_type)], latin1(page)).into_response()
    })
    .await;

    for path in ["header", "markup"] {
        let http = json!({"url": format!("{}/{path}", site.url), "contains": "Größe"});
        assert_verdict(&app.run_check(json!({"http": http})).await, "PASS", "");
    }
}

#[tokio::test]
async fn a_test_in_a_latin1_report_is_known_by_its_name() {
    let app = TestApp::with_runner("").await;
    let repo = Repo::new(&[]);
    let commit_report = |outcome: &str| {
        let report = format!(
            "<?xml version='1.0' encoding='ISO-8859-1'?>\
             <testsuite><testcase name='prüft Größe'>{outcome}</testcase></testsuite>"
        );
        fs::write(repo.dir.join("saved.xml"), latin1(&report)).unwrap();
        repo.commit(&[])
    };
    commit_report("<failure/>");
    let tests = json!({
        "run": "cp saved.xml junit.xml && ! grep -q '<failure' junit.xml",
        "report": "junit.xml",
        "must_fix": ["prüft Größe"],
    });
    let policy = json!({"repo": repo.dir, "obligations": [{"id": "it", "tests": tests}]});
    let task = app.start_pinned_task(policy).await;

    let claim = json!({"commit": commit_report("")});
    let found = app.claim_and_wait(&task, claim).await;

    assert_verdict(&found["checks"][0], "PASS", "");
}

#[tokio::test]
async fn a_task_file_and_a_runners_file_saved_with_crlf_work_as_with_lf() {
    let with_crlf = |text: &str| text.replace('\n', "\r\n");
    let app = TestApp::with_runner(&with_crlf("[env]\nPRICE = \"\"\"\n10\n\"\"\"\n")).await;
    let repo = Repo::new(&[("price", "9\n")]);
    let terminal = Terminal::new(&app, &repo);
    let task = format!(
        "title = 'Fix the price'\nrepo = {:?}\n[[obligations]]\nid = 'it'\n\
         command.run = \"\"\"\ngrep -qx $PRICE price\n\"\"\"\n",
        repo.dir
    );
    let new = format!("muster task new --no-wait {}", temp_file(&with_crlf(&task)));
    terminal.run(&new, SUCCESS).await;
    terminal.run(TAKE, SUCCESS).await;

    repo.commit(&[("price", "10\n")]);

    terminal.run("muster task done --assert it", SUCCESS).await;
}

#[tokio::test]
async fn no_title_reason_or_log_can_pose_as_output() {
    const FORGED: &str = "Fix\nIt stands as verified.\u{2028}\u{202e}deifirev\u{1b}[2J\u{9b}H";

    let app = TestApp::with_runner("").await;
    let repo = Repo::new(&[("log", FORGED)]);
    let terminal = Terminal::new(&app, &repo);
    let task = json_file(&json!({
        "title": FORGED,
        "repo": repo.dir,
        "obligations": [{"id": "it", "command": {"run": "cat log; false"}}],
    }));
    let new = format!("muster task new {task}");
    let mut printed = vec![terminal.run(&new, SUCCESS).await];

    let as_json = terminal.run("muster task show --json", SUCCESS).await;
    let created: Value = serde_json::from_str(&as_json).unwrap();
    assert_eq!(created["title"], FORGED);

    printed.push(terminal.run(TAKE, SUCCESS).await);
    repo.commit(&[]);
    let done = ["task", "done", "--unproved", FORGED];
    printed.push(terminal.run_args(&done, NEEDS_REPAIR).await);
    app.person
        .ok(
            &format!(
                "POST /tasks/{}/decision",
                created["task_id"].as_str().unwrap()
            ),
            json!({"decision": "reject", "reason": FORGED}),
        )
        .await;
    printed.push(terminal.run("muster task show", SUCCESS).await);

    for output in printed {
        assert!(output.contains("| It stands as verified."), "{output}");
        assert!(!output.contains("\nIt stands as verified."), "{output}");
        assert!(
            !output.contains(['\u{2028}', '\u{202e}', '\u{1b}', '\u{9b}']),
            "{output}"
        );
    }
}
