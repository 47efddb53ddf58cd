//! `muster connect`, `disconnect` and `doctor`, on settings as users keep them.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use muster_test_support::{
    json::{pluck, text},
    repo::Repo,
    shop,
    terminal::{COMMAND_FAILED, SUCCESS},
    workday::assert_has,
};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{Chat, blocked};

const USER_FILES: &[(&str, &str)] = &[
    (
        ".claude/settings.json",
        "{\r\n\t\"model\": \"opus\",\r\n\t\"env\": {\"OTEL_LOG_USER_PROMPTS\": \"1\"}\r\n}",
    ),
    (
        ".claude.json",
        r#"{"numStartups":7,"mcpServers":{"crm":{"command":"crm"}}}"#,
    ),
    (".claude/skills/deploy/SKILL.md", "---\nname: Ship\n---\n"),
    (
        ".codex/config.toml",
        "# Mine.\nmodel = 'o3' # the best\n\n[mcp_servers.crm]\ncommand = \"crm\"\n",
    ),
    (
        ".gemini/settings.json",
        "\u{feff}{\n  // Mine.\n  \"ui\": {\"theme\": \"dark\"},\n}\n",
    ),
    (".copilot/mcp-config.json", ""),
];

async fn chat_with_settings() -> Chat {
    let chat = Chat::new().await;
    chat.put_template().await;
    for (path, content) in USER_FILES {
        chat.desk.write(path, content);
    }
    chat
}

/// Every folder and file of the home and the repository, but for git's objects and Muster's own.
fn all_files(chat: &Chat) -> BTreeMap<PathBuf, Vec<u8>> {
    let is_kept = |path: &Path| !path.ends_with(".config") && !path.ends_with(".git/index");

    [&chat.desk.home, &chat.repo.dir]
        .into_iter()
        .flat_map(|dir| {
            WalkDir::new(dir)
                .into_iter()
                .filter_entry(|entry| is_kept(entry.path()))
        })
        .map(|entry| entry.unwrap().into_path())
        .map(|path| (path.clone(), fs::read(path).unwrap_or_default()))
        .collect()
}

#[track_caller]
fn assert_same(chat: &Chat, expected: &BTreeMap<PathBuf, Vec<u8>>) {
    let found = all_files(chat);
    let paths = found.keys().chain(expected.keys());
    let differing: Vec<_> = paths
        .filter(|path| found.get(*path) != expected.get(*path))
        .collect();
    assert!(differing.is_empty(), "{differing:?}");
}

async fn agent_named(chat: &Chat, name: &str) -> Value {
    let mut agents = chat
        .app
        .person
        .list_all(&format!("/agents?query={name}"), "agents")
        .await;
    assert_eq!(agents.len(), 1);
    agents.remove(0)
}

#[tokio::test]
async fn connecting_twice_and_disconnecting_leaves_every_file_as_it_was() {
    let chat = chat_with_settings().await;
    let own_hook = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say"}]}]}}"#;
    chat.repo.commit(&[
        (".codex/hooks.json", own_hook),
        (".gemini/settings.json", "{}"),
    ]);
    let before = all_files(&chat);

    assert_has(
        &chat.muster("connect --dry-run").await,
        &["set env.OTEL_LOGS_EXPORTER"],
    );
    chat.desk
        .muster(&chat.repo.dir, "connect")
        .await
        .expect(COMMAND_FAILED);
    assert_same(&chat, &before);
    assert!(!chat.desk.home.join(".config").exists());

    let asked = chat
        .desk
        .muster_with_input(&chat.repo.dir, "connect --enforce", "y\ny\ny\ny\n");
    let printed = asked.await.expect(SUCCESS);
    assert_has(
        &printed,
        &[
            "covers all your projects",
            "/hooks",
            "OTEL_EXPORTER_OTLP_HEADERS",
        ],
    );
    assert!(!printed.contains("muster_agent_"));
    assert_eq!(chat.repo.git(&["status", "--porcelain"]), "");
    assert_has(
        &chat.desk.read(".codex/config.toml"),
        &["model = 'o3' # the best", "[otel]"],
    );
    assert_has(
        &chat.desk.read(".gemini/settings.json"),
        &["// Mine.", "--only-in"],
    );
    assert!(
        !chat
            .desk
            .read(".claude/settings.json")
            .contains("OTEL_LOG_USER_PROMPTS")
    );

    let connected = all_files(&chat);
    for (path, content) in &connected {
        if String::from_utf8_lossy(content).contains("muster_agent_") {
            assert!(path.starts_with(&chat.desk.home));
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
        }
    }

    assert_eq!(
        chat.muster("connect --yes")
            .await
            .matches("nothing needs to change")
            .count(),
        4
    );
    assert_same(&chat, &connected);
    assert_eq!(agent_named(&chat, "Codex").await["cadence"], "on_demand");

    chat.muster("disconnect --yes").await;
    assert_same(&chat, &before);
}

#[tokio::test]
async fn disconnecting_keeps_what_was_changed_meanwhile() {
    let chat = chat_with_settings().await;
    chat.muster("connect --yes").await;

    let rewritten = chat.desk.read(".claude.json").replace("7,", "8,");
    let rewritten = rewritten.replace(r#""type":"#, r#""timeout": 5, "type":"#);
    chat.desk.write(".claude.json", rewritten);
    let trust = "\n[projects.\"/srv\"]\ntrust_level = \"trusted\"\n";
    chat.desk.write(
        ".codex/config.toml",
        chat.desk.read(".codex/config.toml") + trust,
    );
    chat.muster("connect codex --yes").await;
    chat.muster("disconnect --yes").await;

    let claude: Value = serde_json::from_str(&chat.desk.read(".claude.json")).unwrap();
    assert_eq!(
        claude.to_string(),
        r#"{"mcpServers":{"crm":{"command":"crm"}},"numStartups":8}"#
    );
    assert_eq!(
        chat.desk.read(".codex/config.toml"),
        format!("{}{trust}", USER_FILES[3].1)
    );
}

#[tokio::test]
async fn a_file_that_cannot_be_parsed_is_left_alone_with_a_message() {
    let chat = chat_with_settings().await;
    let broken: [(&str, &[u8]); 3] = [
        (".claude/settings.json", b"{\"model\": \"opus\""),
        (".codex/config.toml", b"token = secret-value"),
        (".gemini/settings.json", b"\xff\xfe{\0}\0"),
    ];
    for (path, content) in broken {
        chat.desk.write(path, content);
    }

    let printed = chat
        .desk
        .muster(&chat.repo.dir, "connect --yes")
        .await
        .expect(COMMAND_FAILED);

    for (path, content) in broken {
        assert_has(&printed, &[&format!("{path} was left alone")]);
        assert_eq!(fs::read(chat.desk.home.join(path)).unwrap(), content);
    }
    assert!(!printed.contains("secret-value"));
}

#[tokio::test]
async fn a_collector_is_replaced_only_when_that_is_asked_for() {
    let chat = chat_with_settings().await;
    let theirs = r#"{"env": {"OTEL_EXPORTER_OTLP_ENDPOINT": "https://otel.example",
                     "OTEL_EXPORTER_OTLP_HEADERS": "x-key=theirs"}}"#;
    chat.desk.write(".claude/settings.json", theirs);

    assert_has(
        &chat.muster("connect claude --yes").await,
        &["--replace-collector"],
    );
    assert_eq!(chat.desk.read(".claude/settings.json"), theirs);

    chat.muster("connect claude --yes --replace-collector")
        .await;
    chat.muster("connect claude --yes").await;
    let replaced = chat.desk.read(".claude/settings.json");
    assert!(replaced.contains(&chat.app.muster.url()) && !replaced.contains("theirs"));

    chat.muster("disconnect claude --yes").await;
    assert_eq!(chat.desk.read(".claude/settings.json"), theirs);

    // The same holds for one that the user sets after connecting.
    chat.muster("connect gemini --yes").await;
    let connected = chat.desk.read(".gemini/settings.json");
    let moved = connected.replacen(
        &format!("{}\"", chat.app.muster.url()),
        "https://otel.example\"",
        1,
    );
    assert_ne!(moved, connected);
    chat.desk.write(".gemini/settings.json", &moved);
    chat.muster("connect gemini --yes").await;
    assert_eq!(chat.desk.read(".gemini/settings.json"), moved);
}

#[tokio::test]
async fn no_key_goes_into_a_file_that_git_tracks() {
    let chat = Chat::new().await;
    chat.put_template().await;
    let dotfiles = Repo::new(&[("codex.toml", "model = 'o3'\n")]);
    fs::create_dir(chat.desk.home.join(".codex")).unwrap();
    symlink(
        dotfiles.dir.join("codex.toml"),
        chat.desk.home.join(".codex/config.toml"),
    )
    .unwrap();

    let ran = chat
        .desk
        .muster(&chat.repo.dir, "connect codex --yes")
        .await;

    assert_has(&ran.expect(COMMAND_FAILED), &["git tracks it"]);
    assert_eq!(dotfiles.git(&["status", "--porcelain"]), "");
}

#[tokio::test]
async fn connecting_again_brings_the_items_up_to_date_and_keeps_enforcing() {
    let chat = chat_with_settings().await;
    chat.muster("connect claude --yes --enforce").await;
    let agent = agent_named(&chat, "Claude").await;
    let path = format!("/agents/{}/items?status=adopted", text(&agent["agent_id"]));

    let items = chat.app.person.get(&path).await["items"].clone();
    assert_eq!(pluck(&items, "item_id"), ["mcp:crm", "skill:deploy"]);
    assert_eq!(pluck(&items, "observed_only"), [true, true]);
    assert_eq!(items[1]["observes"][0], "skill:Ship");

    fs::remove_dir_all(chat.desk.home.join(".claude/skills/deploy")).unwrap();
    chat.desk.write(".claude/skills/review/SKILL.md", "");
    chat.muster("connect claude --yes").await;

    let items = chat.app.person.get(&path).await["items"].clone();
    assert_eq!(pluck(&items, "item_id"), ["mcp:crm", "skill:review"]);
    blocked(&chat.turn(&[shop::BROKEN_CODE]).await);
}

#[tokio::test]
async fn the_doctor_names_each_fault_and_how_to_mend_it() {
    let chat = chat_with_settings().await;
    chat.muster("connect claude --yes").await;
    let healthy = chat.muster("doctor").await;
    assert_has(
        &healthy,
        &[
            "settings are in place",
            "No telemetry has come",
            "Codex is not connected",
        ],
    );

    chat.muster("connect codex --yes").await;
    chat.muster("connect gemini --yes").await;
    chat.desk.write(".claude/settings.json", "{}");
    let gemini = agent_named(&chat, "Gemini").await;
    let rotate = format!("POST /agents/{}/rotate", text(&gemini["agent_id"]));
    chat.app.muster.admin().ok(&rotate, json!({})).await;

    let faults = chat
        .desk
        .muster(&chat.repo.dir, "doctor")
        .await
        .expect(COMMAND_FAILED);
    assert_has(
        &faults,
        &[
            "settings.json is not as Claude Code needs it. Run: muster connect claude",
            "type /hooks",
            "Gemini CLI has no key that the server knows",
        ],
    );

    chat.muster("connect --yes").await;
    chat.muster("disconnect codex --yes").await;
    chat.muster("doctor").await;
}
