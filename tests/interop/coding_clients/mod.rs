//! The real coding clients, after `muster connect --enforce`, with a scripted model on loopback.

mod model;

use std::{fs, process::Stdio};

use muster_test_support::{
    app::TestApp,
    desk::Desk,
    files::{REPO_ROOT, json_file},
    http::spare_address,
    json::{pluck, text},
    mock_server::MockServer,
    repo::Repo,
    shop,
    terminal::SUCCESS,
    time::{clear_of_midnight, eventually},
    workday::assert_has,
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const PROMPT: &str = "Tidy the shop.";

/// The script has two calls of the shell, and a reply after each.
const SHELL_CALLS: u32 = 2;
const MODEL_REQUESTS: u32 = 4;

struct Session {
    app: TestApp,
    repo: Repo,
    model: MockServer,
    desk: Desk,
}

impl Session {
    async fn new() -> Self {
        clear_of_midnight().await;
        let app = TestApp::with_runner("").await;
        let programs = fs::canonicalize(format!("{REPO_ROOT}/.tools/clients/node_modules/.bin"));
        let programs = programs.expect("`make test-all` installs the clients");
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());

        // Whatever a client sends to its makers goes to a port on which nothing listens.
        let desk = Desk::of_owner(&app.muster)
            .with("PATH", &path)
            .with("HTTPS_PROXY", &format!("http://{}", spare_address()))
            .with("NO_PROXY", "127.0.0.1");

        Session {
            repo: shop::repo(),
            model: MockServer::start(model::respond).await,
            desk,
            app,
        }
    }

    async fn muster(&self, arguments: &str) -> String {
        self.desk
            .muster(&self.repo.dir, arguments)
            .await
            .expect(SUCCESS)
    }

    async fn connect(&self, client: &str) -> String {
        self.muster(&format!(
            "template put --no-wait --file {}",
            json_file(&shop::policy())
        ))
        .await;
        self.muster(&format!("connect {client} --enforce --yes"))
            .await
    }

    async fn chat(&self, desk: &Desk, program: &str, args: &[&str]) {
        let ran = desk
            .without_muster()
            .run(&self.repo.dir, program, args, "")
            .await;
        assert_has(&ran.expect(SUCCESS), &["It is mended."]);
    }

    /// `shell` is the name that the client gives its shell.
    async fn assert_verified_and_observed(&self, agent_name: &str, shell: &str) {
        let person = &self.app.person;
        let tasks = person.list_all("/tasks", "tasks").await;
        assert_eq!(tasks.len(), 1);
        let task = person
            .get(&format!("/tasks/{}", text(&tasks[0]["task_id"])))
            .await;
        assert_eq!(pluck(&task["verifications"], "verdict"), ["FAIL", "PASS"]);
        assert_eq!(task["standing"], "verified");
        self.app.muster.assert_log_intact().await;

        let agent = format!("/agents/{}", text(&task["agent_id"]));
        assert_has(text(&person.get(&agent).await["name"]), &[agent_name]);

        let total = eventually("the telemetry has come", async || {
            let total = person.get(&format!("{agent}/usage")).await["total"].clone();
            let requests = total["models"][0]["requests"].as_u64();
            (requests >= Some(MODEL_REQUESTS.into())).then_some(total)
        })
        .await;
        assert_eq!(total["input_tokens"], MODEL_REQUESTS * model::INPUT_TOKENS);
        assert_eq!(pluck(&total["tools"], "name"), [format!("builtin:{shell}")]);
        assert_eq!(total["tools"][0]["calls"], SHELL_CALLS);

        // The model was offered Muster's tools, and its skill by description or by path.
        let requests = Value::from(self.model.requests()).to_string();
        assert!(requests.contains("release_task"));
        assert!(
            requests.contains("Have your work verified") || requests.contains("muster/SKILL.md")
        );

        assert_eq!(self.repo.git(&["status", "--porcelain"]), "M shop.py");
        assert_has(&self.muster("doctor").await, &["telemetry last came"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn claude_code_is_sent_back_and_then_verified() {
    let session = Session::new().await;
    session.connect("claude").await;

    let desk = session
        .desk
        .with("ANTHROPIC_BASE_URL", &session.model.url)
        .with("ANTHROPIC_API_KEY", "scripted")
        .with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    session
        .chat(&desk, "claude", &["-p", PROMPT, "--allowedTools", "Bash"])
        .await;

    session
        .assert_verified_and_observed("Claude Code", "Bash")
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_is_sent_back_and_then_verified() {
    let session = Session::new().await;
    let config = format!(
        r#"model = "scripted"
model_provider = "scripted"
sandbox_mode = "danger-full-access"
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{}/v1"
wire_api = "responses"

[projects.{:?}]
trust_level = "trusted"
"#,
        session.model.url, session.repo.dir
    );
    session.desk.write(".codex/config.toml", config);
    session.connect("codex").await;
    trust_codex_hooks(&session).await;

    session
        .chat(&session.desk, "codex", &["exec", PROMPT])
        .await;

    session
        .assert_verified_and_observed("Codex", "exec_command")
        .await;
}

/// Does what the user does with `/hooks`.
async fn trust_codex_hooks(session: &Session) {
    let mut server = session.desk.command(&session.repo.dir, "codex");
    server
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = server.spawn().unwrap();

    let client_info = json!({"name": "test", "version": "1"});
    let messages = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client_info}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [session.repo.dir]}}),
    ];
    let mut input = server.stdin.take().unwrap();
    for message in messages {
        input
            .write_all(format!("{message}\n").as_bytes())
            .await
            .unwrap();
    }

    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let listed = loop {
        let reply: Value =
            serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
        if reply["id"] == 2 {
            break reply;
        }
    };
    drop(input);
    server.wait().await.unwrap();

    let mut config = session.desk.read(".codex/config.toml");
    for hook in listed["result"]["data"][0]["hooks"].as_array().unwrap() {
        config += &format!(
            "\n[hooks.state.{}]\ntrusted_hash = {}\n",
            hook["key"], hook["currentHash"]
        );
    }
    session.desk.write(".codex/config.toml", config);
}

#[tokio::test(flavor = "multi_thread")]
async fn gemini_cli_is_sent_back_and_then_verified() {
    let session = Session::new().await;
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
    });
    let trust = json!({session.repo.dir.to_str().unwrap(): "TRUST_FOLDER"});
    session
        .desk
        .write(".gemini/settings.json", settings.to_string());
    session
        .desk
        .write(".gemini/trustedFolders.json", trust.to_string());
    session.connect("gemini").await;

    let desk = session
        .desk
        .with("GOOGLE_GEMINI_BASE_URL", &session.model.url)
        .with("GEMINI_API_KEY", "scripted");
    session
        .chat(
            &desk,
            "gemini",
            &["--yolo", "--model", "gemini-2.5-flash", "-p", PROMPT],
        )
        .await;

    session
        .assert_verified_and_observed("Gemini CLI", "run_shell_command")
        .await;
}

/// Copilot CLI runs Claude Code's hooks too, so both are connected.
#[tokio::test(flavor = "multi_thread")]
async fn copilot_cli_is_sent_back_and_then_verified_once() {
    let session = Session::new().await;
    session.connect("claude").await;
    let printed = session.connect("copilot").await;
    let start = printed
        .lines()
        .find(|line| line.starts_with("OTEL_"))
        .unwrap();

    let desk = session
        .desk
        .with("COPILOT_OFFLINE", "true")
        .with("COPILOT_ALLOW_ALL", "true")
        .with("COPILOT_PROVIDER_TYPE", "anthropic")
        .with("COPILOT_PROVIDER_BASE_URL", &session.model.url)
        .with("COPILOT_PROVIDER_API_KEY", "scripted")
        .with("COPILOT_MODEL", "claude-sonnet-4");
    session
        .chat(&desk, "sh", &["-c", &format!("{start} -p '{PROMPT}'")])
        .await;

    session
        .assert_verified_and_observed("Copilot CLI", "bash")
        .await;
}
