//! Shorthands for tasks, claims and findings, and for the programs that check their receipts.

use std::{io::Write, process::Stdio};

use super::{Client, Muster, Process, Reply, Value, json, scratch, text, tool};

/// A server, an agent, and a key of each role that can post findings.
pub struct Court {
    pub muster: Muster,
    pub agent: Client,
    pub person: Client,
    pub runner: Client,
    pub judge: Client,
    pub platform: Client,
}

pub fn external(id: &str) -> Value {
    json!({"id": id, "external": {"expected": "the pipeline is green"}})
}

pub fn finding(id: &str, outcome: &str) -> Value {
    let evidence = json!([{"id": "log", "type": "ci", "origin": "pipeline 7", "content": format!("{id} {outcome}: 12 tests ran")}]);
    json!({"obligation_id": id, "outcome": outcome, "evidence": evidence})
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    more.as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| base[name] = value.clone());
    base
}

impl Court {
    pub async fn of(muster: Muster) -> Self {
        let (person, runner) = (
            muster.with_role("person").await,
            muster.with_role("runner").await,
        );
        let (judge, platform) = (
            muster.with_role("judge").await,
            muster.with_role("platform").await,
        );
        Court {
            agent: muster.agent().await,
            person,
            runner,
            judge,
            platform,
            muster,
        }
    }

    pub async fn up() -> Self {
        Self::of(Muster::up().await).await
    }

    /// Creates a task, has the agent take it, and returns its path.
    pub async fn task(&self, policy: Value) -> String {
        let task = self
            .person
            .ok("POST /tasks", with(json!({"title": "ship it"}), policy))
            .await;
        let path = format!("/tasks/{}", text(&task["task_id"]));
        self.agent.ok(&format!("POST {path}/take"), json!({})).await;
        path
    }

    pub async fn claim(&self, task: &str, asserts: Value) -> Value {
        self.agent
            .ok(
                &format!("POST {task}/claims"),
                json!({"boundary": "laptop", "asserts": asserts}),
            )
            .await
    }

    /// A verification of a new task with one obligation.
    pub async fn claimed(&self, obligation: Value, asserts: Value) -> Value {
        self.claim(
            &self.task(json!({"obligations": [obligation]})).await,
            asserts,
        )
        .await
    }
}

impl Client {
    pub async fn post(&self, verification: &Value, findings: Value) -> Reply {
        let route = format!(
            "POST /verifications/{}/findings",
            text(&verification["verification_id"])
        );
        self.call(
            &route,
            json!({"boundary": "elsewhere", "findings": findings}),
        )
        .await
    }

    /// Posts one finding, and returns the verification.
    pub async fn find(&self, verification: &Value, finding: Value) -> Value {
        let reply = self.post(verification, json!([finding])).await;
        assert_eq!(reply.status, 200, "{}", reply.body);
        reply.body
    }

    pub async fn decide(&self, of: &Value, decision: &str) -> Reply {
        self.call(
            &format!("POST /tasks/{}/decision", text(&of["task_id"])),
            json!({"decision": decision, "reason": "I looked"}),
        )
        .await
    }

    pub async fn receipt(&self, of: &Value) -> Value {
        self.get(&format!("/receipts/{}", text(&of["receipt_id"])))
            .await
    }
}

impl Muster {
    /// Runs `muster log audit`, which must find all well.
    pub async fn audit(&self) {
        let (code, printed) = run(
            &["log", "audit", "--url", &format!("http://{}", self.http)],
            &[("MUSTER_API_KEY", super::ADMIN_KEY)],
        )
        .await;
        assert_eq!(code, 0, "{printed}");
    }
}

pub fn saved(value: &Value) -> String {
    let path = scratch();
    std::fs::write(&path, value.to_string()).unwrap();
    path.display().to_string()
}

/// Runs a `muster` command to its end, and returns its exit code and output.
pub async fn run(args: &[&str], env: &[(&str, &str)]) -> (i32, String) {
    let process = Process::spawn(args, env);
    (process.ended().await.code().unwrap(), process.output())
}

/// Whether someone else's implementation accepts a signature. `make test` installs them.
pub fn peer_accepts(what: &str, given: &Value) -> bool {
    let mut python = tool("python");
    python
        .args(["tests/interop/python/verify_signature.py", what])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = python
        .spawn()
        .expect("run `make test` once, to install the Python peers");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(given.to_string().as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() || complaint.contains("VerificationError"),
        "{complaint}"
    );
    output.status.success()
}
