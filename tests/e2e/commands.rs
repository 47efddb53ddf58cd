//! `muster task` and `muster compare`, as the manual shows them.

use muster_test_support::{
    app::TestApp,
    deployment::ADMIN_KEY,
    files::{json_file, temp_path},
    fixtures::{external, finding},
    json::{pluck, text},
    process::Process,
    repo::Repo,
};
use serde_json::{Value, json};

/// A user's terminal in a repository, on a machine where `muster up` is running.
struct Terminal<'a> {
    repo: &'a Repo,
    env: Vec<(&'static str, String)>,
}

impl<'a> Terminal<'a> {
    fn new(app: &TestApp, repo: &'a Repo) -> Self {
        let env = [
            ("MUSTER_URL", format!("http://{}", app.muster.http)),
            ("MUSTER_ADMIN_KEY", ADMIN_KEY.into()),
            ("XDG_CONFIG_HOME", temp_path().display().to_string()),
        ];
        Terminal {
            repo,
            env: env.into(),
        }
    }

    async fn run(&self, line: &str, code: i32) -> String {
        let process = Process::muster_in(
            &self.repo.dir,
            &line.split(' ').skip(1).collect::<Vec<_>>(),
            &self.env,
        );
        assert_eq!(
            process.wait().await.code(),
            Some(code),
            "{line}:\n{}",
            process.output()
        );
        process.output()
    }
}

/// Runs the manual's first example, with a claim of unfinished work on the way.
async fn follow_the_manual(files: &[(&str, &str)], failing: &str, fix: (&str, &str)) {
    let (app, repo) = (TestApp::with_runner("").await, Repo::new(files));
    let terminal = Terminal::new(&app, &repo);
    let example = include_str!("../../docs/runner.md")
        .split("```")
        .nth(1)
        .unwrap();
    let lines: Vec<_> = example
        .lines()
        .filter(|line| line.starts_with("muster"))
        .map(|line| line.split('#').next().unwrap().trim())
        .collect();
    assert_eq!(lines.len(), 5);
    for line in &lines[..3] {
        terminal.run(line, 0).await;
    }
    repo.commit(&[("NOTES", "nearly there")]);
    assert!(terminal.run(lines[3], 2).await.contains(failing));
    repo.commit(&[fix]);
    assert!(terminal.run(lines[3], 0).await.contains(lines[4]));
    drop(app);
    assert!(terminal.run(lines[4], 0).await.contains("verdict   PASS"));
}

#[tokio::test]
async fn a_pytest_project_is_verified_in_five_commands() {
    let test = "from shop import refund\n\ndef test_refund():\n    assert refund(3) == 3\n";
    let files = [
        ("shop.py", "def refund(paid):\n    return 0\n"),
        ("tests/test_shop.py", test),
    ];
    follow_the_manual(
        &files,
        "Failing: tests.test_shop.test_refund",
        ("shop.py", "def refund(paid):\n    return paid\n"),
    )
    .await;
}

#[tokio::test]
async fn a_cargo_project_with_a_dependency_is_verified_in_five_commands() {
    let library = |body: &str| {
        format!(
            "/// ```\n/// shop::label(1);\n/// ```\npub fn label(n: u32) -> String {{ {body} }}\n"
        )
    };
    let files = [
        (
            "Cargo.toml",
            "[package]\nname = \"shop\"\nedition = \"2021\"\n\n[dependencies]\nitoa = \"1\"\n",
        ),
        (
            "src/lib.rs",
            &library("itoa::Buffer::new().format(n + 1).into()"),
        ),
        (
            "tests/label.rs",
            "#[test]\nfn labels() { assert_eq!(shop::label(3), \"3\") }\n",
        ),
    ];
    let fixed = format!(
        "// This moves the documentation test.\n{}",
        library("itoa::Buffer::new().format(n).into()")
    );
    follow_the_manual(&files, "labels", ("src/lib.rs", &fixed)).await;
}

#[tokio::test]
async fn a_node_project_is_verified_in_five_commands() {
    let test = "require('node:test')('refunds', () => require('node:assert').equal(require('./shop')(3), 3));\n";
    let files = [
        ("package.json", r#"{"name":"shop"}"#),
        ("shop.js", "module.exports = paid => 0;\n"),
        ("shop.test.js", test),
    ];
    follow_the_manual(
        &files,
        "refunds",
        ("shop.js", "module.exports = paid => paid;\n"),
    )
    .await;
}

#[tokio::test]
async fn done_refuses_what_is_not_committed_and_its_exit_status_follows_the_standing() {
    let (app, repo) = (TestApp::with_runner("").await, Repo::new(&[("file", "")]));
    let terminal = Terminal::new(&app, &repo);
    let review = json!({"title": "Esc\u{1b}[2J", "repo": repo.dir, "obligations": [{"id": "signoff", "review": {"question": "Right?"}}]});
    let created: Value = serde_json::from_str(
        &terminal
            .run(&format!("muster task new {} --json", json_file(&review)), 0)
            .await,
    )
    .unwrap();
    assert!(
        terminal
            .run("muster task take", 1)
            .await
            .contains("no agent's key")
    );
    terminal
        .run("muster profile add agent --role agent", 0)
        .await;
    assert!(!terminal.run("muster task take", 0).await.contains('\u{1b}'));

    assert!(
        terminal
            .run("muster task done", 2)
            .await
            .contains("still the task's baseline")
    );
    std::fs::write(repo.dir.join("new"), "").unwrap();
    assert!(terminal.run("muster task done", 2).await.contains("?? new"));
    repo.commit(&[]);
    for _ in 0..2 {
        assert!(
            terminal
                .run("muster task done", 3)
                .await
                .contains("Wait for a person")
        );
    }
    assert!(
        terminal
            .run("muster task show", 0)
            .await
            .contains("Claims: PENDING\n")
    );
    terminal.run("muster task done --no-such-flag", 1).await;

    let decide = |decision: &str| {
        format!(
            "muster task decide {} {decision} --reason looked",
            text(&created["task_id"])
        )
    };
    assert!(
        terminal
            .run(&decide("accept"), 1)
            .await
            .contains("person's key")
    );
    terminal
        .run("muster profile add owner --role person", 0)
        .await;
    for (decision, code) in [("reject", 5), ("accept", 0)] {
        terminal.run(&decide(decision), 0).await;
        terminal.run("muster task done", code).await;
    }
}

#[tokio::test]
async fn a_comparison_names_the_task_that_the_better_candidate_breaks() {
    let (app, repo) = (TestApp::up().await, Repo::new(&[]));
    for n in 0..12 {
        // The old one passes 0 and 1. The new one passes 1 to 10, and nothing checks it on 11.
        for (candidate, passes, cost_usd) in
            [("old", n < 2, 0.5), ("new", (1..11).contains(&n), 1.0)]
        {
            let policy = json!({"title": format!("task {n}"), "suite": "s", "held_out": true, "assignee": app.agent.id, "obligations": [external("ci")]});
            let claims = format!("POST {}/claims", app.start_task(policy).await);
            // Only the first attempt counts, so the second always passes.
            for outcome in [if passes { "holds" } else { "violated" }, "holds"] {
                let claimed = app
                    .agent
                    .ok(
                        &claims,
                        json!({"candidate": candidate, "cost_usd": cost_usd}),
                    )
                    .await;
                if (n, candidate) != (11, "new") {
                    app.runner
                        .post_finding(&claimed, finding("ci", outcome))
                        .await;
                }
            }
        }
    }
    let found = app
        .person
        .get("/comparisons?suite=s&baseline=old&candidate=new")
        .await;
    assert_eq!(
        json!([
            found["answer"],
            found["tasks"],
            found["improved"],
            found["candidate"]["not_checked"]
        ]),
        json!(["promote", 12, 9, 1])
    );
    assert_eq!(pluck(&found["regressions"], "title"), ["task 0"]);
    // Two times (1 + 10) in 1024, and Wilson's bounds for 2 and 10 of 12 from the textbook formula.
    let expected = [
        ("/p_value", 22.0 / 1024.0),
        ("/baseline/pass_rate_low", 0.046_965_142),
        ("/baseline/pass_rate_high", 0.448_030_862),
        ("/candidate/pass_rate_low", 0.551_969_138),
        ("/candidate/pass_rate_high", 0.953_034_858),
        ("/baseline/cost_per_pass_usd", 3.0),
        ("/candidate/cost_per_pass_usd", 1.2),
    ];
    for (pointer, value) in expected {
        assert!(
            (found.pointer(pointer).unwrap().as_f64().unwrap() - value).abs() < 1e-8,
            "{pointer} of {found}"
        );
    }
    assert!(
        Terminal::new(&app, &repo)
            .run("muster compare s old new", 0)
            .await
            .contains("regressed: task 0 (FAIL")
    );
    assert_eq!(
        app.person
            .call(
                "GET /comparisons?suite=s&baseline=old&candidate=nwe",
                Value::Null
            )
            .await
            .invalid_fields(),
        ["candidate"]
    );

    let unassigned = app
        .person
        .ok(
            "POST /tasks",
            json!({"title": "secret", "suite": "s", "held_out": true}),
        )
        .await;
    for route in ["GET /tasks/ID", "POST /tasks/ID/take"] {
        app.agent
            .call(
                &route.replace("ID", text(&unassigned["task_id"])),
                Value::Null,
            )
            .await
            .assert_refused(403, "permission_denied");
    }
    assert_eq!(app.agent.list_all("/tasks", "tasks").await.len(), 24);
}
