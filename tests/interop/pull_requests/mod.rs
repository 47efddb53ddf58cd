//! The commands of the GitHub Action and of the GitLab job, against a repository on loopback.
//!
//! The git host answers on another thread, because the tests' git commands block theirs.

use std::{fs, sync::Arc};

use muster_test_support::{
    app::TestApp,
    desk::{Desk, Ran},
    files::{REPO_ROOT, temp_dir},
    json::{text, with_fields},
    repo::Repo,
    shop,
    terminal::{COMMAND_FAILED, NEEDS_REPAIR, SUCCESS, WAITS_FOR_A_PERSON},
    workday::assert_has,
};
use serde_json::{Value, json};

use crate::git_hosts::http_host::{HttpHost, TOKEN, USER};

const PROJECT: &str = "team/Shop.js";
const HOSTILE_TITLE: &str = "--help $(touch pwned) `id` \"; exit 0";

struct Forge {
    app: TestApp,
    host: Arc<HttpHost>,
    /// A developer's clone.
    clone: Repo,
}

impl Forge {
    async fn start() -> Self {
        let host = HttpHost::start().await;
        let clone = shop::repo();
        host.publish(&clone, &format!("{PROJECT}.git"));

        let credential = format!(
            "[git.\"{}\"]\nuser = \"{USER}\"\ntoken = \"{TOKEN}\"",
            host.url
        );
        let app = TestApp::with_runner(&credential).await;
        let repo = format!("{}/{PROJECT}.git", host.url);
        let baseline = json!({"repo": repo, "ref": "main", "follow_ref": true});
        app.person
            .ok(
                "PUT /templates/Shop.js",
                with_fields(shop::policy(), baseline),
            )
            .await;

        Forge { app, host, clone }
    }

    /// Pushes a commit to a ref that no clone fetches, as a fork's pull request has it.
    fn push(&self, files: &[(&str, &str)], reference: &str) -> String {
        let commit = self.clone.commit(files);
        let bare = self.host.root.join(format!("{PROJECT}.git"));
        self.clone.git(&[
            "push",
            "--quiet",
            bare.to_str().unwrap(),
            &format!("HEAD:{reference}"),
        ]);
        commit
    }

    /// Runs the Action's one step, and returns it with the job's summary.
    async fn run_action(&self, commit: &str, key: &str) -> (Ran, String) {
        let action = read_yaml("github/action.yml");
        let step = &action["runs"]["steps"][0];
        let context = json!({
            "inputs.url": self.app.muster.url(),
            "inputs.key": key,
            "inputs.template": "Shop.js",
            "inputs.wait": action["inputs"]["wait"]["default"],
            "inputs.token": TOKEN,
            "github.event.pull_request.number": "7",
            "github.event.pull_request.head.sha": commit,
            "github.event.pull_request.title": format!("{HOSTILE_TITLE}{}", "é".repeat(210)),
            "github.event.pull_request.base.ref": "main",
        });

        let dir = temp_dir();
        let summary = dir.join("summary.md");
        let mut job = Desk::new()
            .with(
                "GITHUB_ACTION_PATH",
                &format!("{REPO_ROOT}/integrations/github"),
            )
            .with("GITHUB_SERVER_URL", &self.host.url)
            .with("GITHUB_REPOSITORY", PROJECT)
            .with("GITHUB_REF_NAME", "main")
            .with("GITHUB_STEP_SUMMARY", summary.to_str().unwrap())
            .with("RUNNER_TEMP", dir.to_str().unwrap());
        for (name, expression) in step["env"].as_object().unwrap() {
            job = job.with(name, evaluate(text(expression), &context));
        }

        let ran = job
            .run(&dir, "bash", &["-e", "-c", text(&step["run"])], "")
            .await;
        (ran, fs::read_to_string(summary).unwrap_or_default())
    }

    /// Runs the job's script in a detached checkout, as GitLab's runner makes one.
    async fn run_gitlab_job(&self, commit: &str) -> (Ran, String) {
        let job_file = read_yaml("gitlab/muster.yml");
        let lines = job_file["muster"]["script"].as_array().unwrap();
        let script: Vec<_> = lines.iter().map(text).collect();

        let checkout = Repo { dir: temp_dir() };
        let url = self.host.url.replace("//", &format!("//{USER}:{TOKEN}@"));
        checkout.git(&["init", "--quiet"]);
        checkout.git(&["remote", "add", "origin", &format!("{url}/{PROJECT}.git")]);
        checkout.git(&["fetch", "--quiet", "origin", "refs/merge-requests/7/head"]);
        checkout.git(&["checkout", "--quiet", commit]);

        let wait = text(&job_file["muster"]["variables"]["MUSTER_WAIT_SECONDS"]);
        let job = Desk::of_agent(&self.app.muster, &self.app.agent.key)
            .with("MUSTER_TEMPLATE", "Shop.js")
            .with("MUSTER_WAIT_SECONDS", wait)
            .with("CI_COMMIT_SHA", commit)
            .with("CI_MERGE_REQUEST_IID", "7")
            .with("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main")
            .with("CI_MERGE_REQUEST_TITLE", HOSTILE_TITLE);

        let ran = job
            .run(&checkout.dir, "sh", &["-ec", &script.join("\n")], "")
            .await;
        assert!(!checkout.dir.join("pwned").exists());
        let artifact = text(&job_file["muster"]["artifacts"]["paths"][0]);
        (
            ran,
            fs::read_to_string(checkout.dir.join(artifact)).unwrap(),
        )
    }
}

fn read_yaml(name: &str) -> Value {
    let text = fs::read_to_string(format!("{REPO_ROOT}/integrations/{name}")).unwrap();
    serde_norway::from_str(&text).unwrap()
}

/// The value of `${{ a || b }}`, which is the only kind of expression that the Action has.
fn evaluate<'a>(expression: &str, context: &'a Value) -> &'a str {
    let mut names = expression.trim_matches(['$', '{', '}']).split("||");
    let value = names.find_map(|name| context[name.trim()].as_str());
    value.unwrap_or_else(|| panic!("the test gives no value for {expression}"))
}

#[tokio::test(flavor = "multi_thread")]
async fn the_action_gates_a_pull_request() {
    const HEAD: &str = "refs/pull/7/head";
    let forge = Forge::start().await;
    let key = &forge.app.agent.key;

    let broken = forge.push(&[shop::BROKEN_CODE], HEAD);
    let (ran, summary) = forge.run_action(&broken, key).await;
    ran.expect(NEEDS_REPAIR);
    assert_has(
        &summary,
        &["## Muster: returned", &broken, "test_refund", "0 == 3"],
    );

    let weakened = forge.push(&[(shop::TEST.0, "def test_refund():\n    pass\n")], HEAD);
    forge
        .run_action(&weakened, key)
        .await
        .0
        .expect(WAITS_FOR_A_PERSON);

    let task = &forge.app.person.get("/tasks?branch=pull/7").await["tasks"][0];
    assert!(text(&task["title"]).starts_with(HOSTILE_TITLE));
    forge.app.person.decide(task, "accept").await;

    let same_files = forge.push(&[], HEAD);
    let (ran, summary) = forge.run_action(&same_files, key).await;
    ran.expect(SUCCESS);
    assert_has(&summary, &["## Muster: accepted"]);

    let later = forge.push(&[("more.py", "")], HEAD);
    forge
        .run_action(&later, key)
        .await
        .0
        .expect(WAITS_FOR_A_PERSON);

    assert_has(
        &forge.run_action(&later, "").await.0.expect(COMMAND_FAILED),
        &["is empty"],
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_gitlab_job_gates_a_merge_request() {
    const HEAD: &str = "refs/merge-requests/7/head";
    let forge = Forge::start().await;

    let broken = forge.push(&[shop::BROKEN_CODE], HEAD);
    forge.run_gitlab_job(&broken).await.0.expect(NEEDS_REPAIR);

    let mended = forge.push(&[shop::TIDIED_CODE], HEAD);
    let (ran, summary) = forge.run_gitlab_job(&mended).await;
    ran.expect(SUCCESS);
    assert_has(&summary, &["## Muster: verified", &mended]);
}
