//! The README's two commands, in a repository with a remote and in one with none.

use muster_test_support::{
    app::TestApp,
    desk::Desk,
    repo::Repo,
    terminal::{NEEDS_REPAIR, SUCCESS},
    workday::assert_has,
};

const README: &str = include_str!("../../../README.md");

const TEST: &str = "\
require('node:test')('refunds', () => require('node:assert').equal(require('./shop')(3), 3));
";

/// The arguments of the README's command that begins so.
fn arguments_of(start: &str) -> &'static str {
    let line = README.lines().find(|line| line.starts_with(start)).unwrap();
    let command = line.split('#').next().unwrap();
    command.trim_start_matches("muster").trim()
}

#[tokio::test]
async fn two_commands_give_a_first_verdict() {
    let app = TestApp::with_runner("").await;
    let alone = Repo::new(&[
        ("package.json", r#"{"name":"shop"}"#),
        ("shop.js", "module.exports = paid => paid;\n"),
        ("shop.test.js", TEST),
    ]);
    let clone = Repo::clone_of(alone.dir.to_str().unwrap());

    for (repo, baseline) in [(&alone, "the last work"), (&clone, "merge base with main")] {
        let desk = Desk::of_owner(&app.muster);
        repo.write(&[("shop.js", "module.exports = paid => 0;\n")]);

        let put = desk
            .muster(&repo.dir, arguments_of("muster template put"))
            .await;
        assert_has(&put.expect(SUCCESS), &[baseline, "1 pass"]);

        let check = desk.muster(&repo.dir, arguments_of("muster check")).await;
        assert_has(&check.expect(NEEDS_REPAIR), &["refunds", "0 == 3"]);
    }
}
