//! A deployment with a client for each role, and shorthands for taking tasks to their verdicts.
//!
//! A task is named by its path, such as `/tasks/<id>`.

use serde_json::{Value, json};

use crate::{
    client::Client,
    deployment::Muster,
    files::{temp_file, temp_path},
    json::{text, with_fields},
    process::Process,
    time::eventually,
    tools::path_with_pytest,
};

/// A deployment, an agent, and a client of each role that can post findings.
pub struct TestApp {
    pub muster: Muster,
    pub agent: Client,
    pub person: Client,
    pub runner: Client,
    pub judge: Client,
    pub platform: Client,
}

impl TestApp {
    pub async fn new(muster: Muster) -> Self {
        TestApp {
            person: muster.client_with_role("person").await,
            runner: muster.client_with_role("runner").await,
            judge: muster.client_with_role("judge").await,
            platform: muster.client_with_role("platform").await,
            agent: muster.agent().await,
            muster,
        }
    }

    /// Starts `muster up` without a runner.
    pub async fn up() -> Self {
        Self::new(Muster::up().await).await
    }

    /// Starts `muster up` with its own runner, which is given this TOML configuration.
    pub async fn with_runner(config: &str) -> Self {
        let settings = [
            ("MUSTER_START_RUNNER", "true"),
            ("MUSTER_RUNNER_CONFIG", &temp_file(config)),
            ("PATH", &path_with_pytest()),
        ];

        Self::new(Muster::up_with(&settings).await).await
    }

    /// Starts a runner in a process of its own. A judge's key makes it a judge.
    pub fn spawn_runner(
        &self,
        key: &str,
        config: &str,
        extra_args: &[&str],
        extra_env: &[(&str, &str)],
    ) -> Process {
        let config = temp_file(config);
        let dir = temp_path().display().to_string();
        let mut args = vec!["runner", "--config", &config, "--dir", &dir];
        args.extend(extra_args);

        let url = format!("http://{}", self.muster.grpc["verification"]);
        let mut env = vec![
            ("MUSTER_RUNNER_KEY", key),
            ("MUSTER_VERIFICATION_URL", &url),
        ];
        env.extend(extra_env);

        Process::muster(&args, &env)
    }

    /// Creates a task, has the agent take it, and returns its path.
    pub async fn start_task(&self, policy: Value) -> String {
        let task = self.create_task("ship it", policy).await;
        self.agent.ok(&format!("POST {task}/take"), json!({})).await;
        task
    }

    /// As [`TestApp::start_task`], for a task whose baseline a runner must pin first.
    pub async fn start_pinned_task(&self, policy: Value) -> String {
        let task = self.create_task("fix it", policy).await;
        let take = format!("POST {task}/take");

        let taken = eventually("the baseline is pinned", async || {
            let reply = self.agent.call(&take, json!({})).await;
            (reply.code() != "baseline_pending").then_some(reply)
        })
        .await;

        assert_eq!(taken.status, 200);
        task
    }

    /// Has the person create a task, and returns its path. A title in `policy` wins.
    pub async fn create_task(&self, title: &str, policy: Value) -> String {
        let body = with_fields(json!({"title": title}), policy);
        let task = self.person.ok("POST /tasks", body).await;

        format!("/tasks/{}", text(&task["task_id"]))
    }

    /// Has the agent claim that the task is done, and returns the verification.
    pub async fn claim(&self, task: &str, asserts: Value) -> Value {
        let claim = json!({"boundary": "laptop", "asserts": asserts});
        self.agent.ok(&format!("POST {task}/claims"), claim).await
    }

    /// Starts and claims a task with one obligation, and returns the verification.
    pub async fn claim_new_task(&self, obligation: Value, asserts: Value) -> Value {
        let task = self.start_task(json!({"obligations": [obligation]})).await;
        self.claim(&task, asserts).await
    }

    /// Sends this claim, and returns the verification once runners and judges have reported.
    pub async fn claim_and_wait(&self, task: &str, claim: Value) -> Value {
        let verification = self.agent.ok(&format!("POST {task}/claims"), claim).await;
        self.wait_for_checks(&verification).await
    }

    /// Reads the verification again, once runners and judges have reported.
    pub async fn wait_for_checks(&self, verification: &Value) -> Value {
        let id = text(&verification["verification_id"]);
        let path = format!("/verifications/{id}?wait_seconds=120");

        self.agent.get(&path).await
    }

    /// Reads the verification again, as it is now.
    pub async fn reload(&self, verification: &Value) -> Value {
        let id = text(&verification["verification_id"]);
        self.agent.get(&format!("/verifications/{id}")).await
    }

    /// Waits until a runner has failed to capture the task's baseline, and returns why it failed.
    pub async fn wait_for_baseline_problem(&self, task: &str) -> String {
        eventually("the capture has failed", async || {
            let task = self.person.get(task).await;
            task["baseline"]["problem"].as_str().map(String::from)
        })
        .await
    }

    /// Has a runner check one obligation, in a new task with no repository, and returns the check.
    pub async fn run_check(&self, obligation: Value) -> Value {
        let obligation = with_fields(json!({"id": "it"}), obligation);
        let policy = json!({"obligations": [obligation]});
        let task = self.start_pinned_task(policy).await;

        let claim = json!({"commit": "c0ffee"});
        let mut verification = self.claim_and_wait(&task, claim).await;
        verification["checks"][0].take()
    }
}
