//! The stop hook, and the settings with which `muster connect` installs it.

mod connect;
mod stop;
mod week;

use muster_test_support::{
    app::TestApp,
    desk::{Desk, Ran},
    files::json_file,
    repo::Repo,
    shop,
    terminal::SUCCESS,
};
use serde_json::{Value, json};

/// A user who chats with Claude Code in one repository.
struct Chat {
    app: TestApp,
    repo: Repo,
    desk: Desk,
}

impl Chat {
    async fn new() -> Self {
        let app = TestApp::with_runner("").await;
        Chat {
            desk: Desk::of_owner(&app.muster),
            repo: shop::repo(),
            app,
        }
    }

    async fn muster(&self, arguments: &str) -> String {
        self.desk
            .muster(&self.repo.dir, arguments)
            .await
            .expect(SUCCESS)
    }

    async fn put_template(&self) {
        let file = json_file(&shop::policy());
        self.muster(&format!("template put --no-wait --file {file}"))
            .await;
    }

    /// One turn, in which the agent writes these files. It gives what the stop hook printed.
    async fn turn(&self, files: &[(&str, &str)]) -> Value {
        assert_eq!(self.run_hook("UserPromptSubmit").await.json(), json!({}));
        self.go_on(files).await
    }

    /// The agent writes these files after it was sent back, and tries to stop again.
    async fn go_on(&self, files: &[(&str, &str)]) -> Value {
        self.repo.write(files);
        self.run_hook("Stop").await.json()
    }

    /// Runs the command that `connect` wrote, as the client does.
    async fn run_hook(&self, event: &str) -> Ran {
        let file = self.repo.dir.join(".claude/settings.local.json");
        let settings: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let command = settings["hooks"][event][0]["hooks"][0]["command"]
            .as_str()
            .unwrap();
        let input = json!({"session_id": "one", "cwd": self.repo.dir, "hook_event_name": event});

        let client = self.desk.without_muster();
        let ran = client
            .run(&client.home, "sh", &["-c", command], &input.to_string())
            .await;
        ran.expect(SUCCESS);
        ran
    }

    async fn tasks(&self) -> Vec<Value> {
        self.app.person.list_all("/tasks", "tasks").await
    }
}

/// What the hook told the user, having let the agent stop.
#[track_caller]
fn told(reply: &Value) -> &str {
    assert!(reply.get("decision").is_none(), "{reply}");
    reply["systemMessage"]
        .as_str()
        .unwrap_or_else(|| panic!("{reply}"))
}

/// What the hook told the agent, having sent it back.
#[track_caller]
fn blocked(reply: &Value) -> &str {
    assert_eq!(reply["decision"], "block", "{reply}");
    reply["reason"].as_str().unwrap()
}
