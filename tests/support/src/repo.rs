//! Real git repositories, and a server with a runner to check them.

use std::{fs, path::PathBuf, process::Command};

use super::{Court, Muster, Process, Value, eventually, json, scratch, text, with};

pub struct Repo {
    pub dir: PathBuf,
}

impl Repo {
    /// With these files in its first commit.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let repo = Repo { dir: scratch() };
        fs::create_dir(&repo.dir).unwrap();
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        repo.commit(files);
        repo
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=Agent",
            "-c",
            "user.email=agent@example.com",
        ])
        .args(args)
        .current_dir(&self.dir);
        let output = git.env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Writes the files, commits all that has changed, and returns the commit.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (name, content) in files {
            fs::create_dir_all(self.dir.join(name).parent().unwrap()).unwrap();
            fs::write(self.dir.join(name), content).unwrap();
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=work"]);
        self.git(&["rev-parse", "HEAD"])
    }
}

/// A `PATH` on which `python` has pytest. `make test` installs it.
pub fn path_with_pytest() -> String {
    let python = fs::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/../.tools/python"))
        .expect("run `make test` once");
    format!(
        "{}/bin:{}",
        python.display(),
        std::env::var("PATH").unwrap()
    )
}

pub fn config_file(toml: &str) -> String {
    let path = scratch();
    fs::write(&path, toml).unwrap();
    path.display().to_string()
}

impl Court {
    /// With the runner that `muster up` starts.
    pub async fn running(config: &str) -> Self {
        let settings = [
            ("MUSTER_START_RUNNER", "true"),
            ("MUSTER_RUNNER_CONFIG", &config_file(config)),
            ("PATH", &path_with_pytest()),
        ];
        Court::of(Muster::up_with(&settings).await).await
    }

    /// A runner or a judge in a process of its own.
    pub fn worker(&self, key: &str, config: &str, args: &[&str], env: &[(&str, &str)]) -> Process {
        let (url, config, dir) = (
            format!("http://{}", self.muster.grpc["verification"]),
            config_file(config),
            scratch(),
        );
        let env = [
            &[
                ("MUSTER_RUNNER_KEY", key),
                ("MUSTER_VERIFICATION_URL", &url),
            ],
            env,
        ]
        .concat();
        Process::spawn(
            &[
                &[
                    "runner",
                    "--config",
                    &config,
                    "--dir",
                    dir.to_str().unwrap(),
                ],
                args,
            ]
            .concat(),
            &env,
        )
    }

    /// Creates a task, waits for its baseline, has the agent take it, and returns its path.
    pub async fn pinned(&self, policy: Value) -> String {
        let task = self
            .person
            .ok("POST /tasks", with(json!({"title": "fix it"}), policy))
            .await;
        let path = format!("/tasks/{}", text(&task["task_id"]));
        let take = async || {
            Some(
                self.agent
                    .call(&format!("POST {path}/take"), json!({}))
                    .await,
            )
            .filter(|it| it.code() != "baseline_pending")
        };
        assert_eq!(eventually("the baseline is pinned", take).await.status, 200);
        path
    }

    /// Claims, and waits for the machines.
    pub async fn verified(&self, task: &str, claim: Value) -> Value {
        self.settled(&self.agent.ok(&format!("POST {task}/claims"), claim).await)
            .await
    }

    pub async fn settled(&self, verification: &Value) -> Value {
        self.agent
            .get(&format!(
                "/verifications/{}?wait_seconds=120",
                text(&verification["verification_id"])
            ))
            .await
    }

    /// The check of a new task with one obligation and no repository.
    pub async fn checked(&self, obligation: Value) -> Value {
        let task = self
            .pinned(json!({"obligations": [with(json!({"id": "it"}), obligation)]}))
            .await;
        self.verified(&task, json!({"commit": "c0ffee"})).await["checks"][0].take()
    }
}

/// Asserts a check's verdict, and words in its detail.
#[track_caller]
pub fn came_to(check: &Value, verdict: &str, words: &str) {
    assert!(
        check["verdict"] == verdict && text(&check["detail"]).contains(words),
        "wanted {verdict} with {words:?}: {check:#}"
    );
}
