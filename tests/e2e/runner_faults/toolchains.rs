//! Setups that need the operator's own certificate authority, or a version manager.
//!
//! The managers here are scripts that look where the real ones do.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use muster_test_support::{app::TestApp, files::temp_dir, reply::assert_verdict};
use serde_json::json;

const ASDF: &str = r#"#!/bin/sh
cat "${ASDF_DATA_DIR:-$HOME/.asdf}/installs/$(cut -d' ' -f2 "$HOME/.tool-versions")""#;

const MISE: &str = r#"#!/bin/sh
version=$(sed -n 's/^go = "\(.*\)"/\1/p' "$HOME/.config/mise/config.toml")
cat "${MISE_DATA_DIR:-$HOME/.local/share/mise}/installs/$version""#;

const VOLTA: &str = r#"#!/bin/sh
cat "${VOLTA_HOME:-$HOME/.volta}/tools/node""#;

fn write_all(dir: &Path, files: &[(&str, &str)]) {
    for (name, content) in files {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

/// Asserts that `setup` succeeds in the sandbox, and prints `expected`.
async fn assert_setup_prints(app: &TestApp, setup: &str, expected: &str) {
    let run = format!(r#"cat printed && test "$(cat printed)" = '{expected}'"#);
    let policy = json!({
        "setup": format!("({setup}) > printed 2>&1 || true"),
        "obligations": [{"id": "it", "command": {"run": run}}],
    });
    let task = app.start_task(policy).await;

    let found = app.claim_and_wait(&task, json!({})).await;

    assert_verdict(&found["checks"][0], "PASS", "");
    assert_eq!(found["checks"][0]["isolation"], "bubblewrap");
}

#[tokio::test]
async fn a_setup_can_read_the_certificates_that_variables_name_and_nothing_beside_them() {
    let app = TestApp::up().await;
    let dir = temp_dir();
    let files = [
        ("pip.pem", "pip "),
        ("node.pem", "node "),
        ("store/linked.pem", "linked"),
        ("private.key", "secret"),
    ];
    write_all(&dir, &files);
    fs::create_dir(dir.join("hashed")).unwrap();
    symlink(dir.join("store/linked.pem"), dir.join("hashed/1a2b.0")).unwrap();

    let dir = dir.display();
    let config = format!("env = {{ NODE_EXTRA_CA_CERTS = '{dir}/node.pem' }}");
    let pip_cert = format!("{dir}/pip.pem");
    let cert_dir = format!("{dir}/hashed");
    let env = [("PIP_CERT", pip_cert.as_str()), ("SSL_CERT_DIR", &cert_dir)];
    let _runner = app.spawn_runner(&app.runner.key, &config, &[], &env);

    let setup = format!(
        "cat $PIP_CERT $NODE_EXTRA_CA_CERTS $SSL_CERT_DIR/*; cat {dir}/private.key 2>/dev/null"
    );
    assert_setup_prints(&app, &setup, "pip node linked").await;
}

#[tokio::test]
async fn the_shims_of_asdf_mise_and_volta_find_the_users_default_versions_and_no_secret() {
    let app = TestApp::up().await;
    let home = temp_dir();
    let files = [
        (".local/bin/asdf", ASDF),
        (".local/bin/mise", MISE),
        (".local/bin/private", "secret"),
        (".tool-versions", "ruby 3.3"),
        (".asdf/installs/3.3", "ruby "),
        (".asdf/shims/ruby", "#!/bin/sh\nexec asdf exec ruby"),
        (
            ".config/mise/config.toml",
            "[tools]\ngo = '1.22'\n[env]\nTOKEN = 'secret'",
        ),
        (".local/share/mise/installs/1.22", "go "),
        (".local/share/mise/shims/.keep", ""),
        (".volta/tools/node", "node"),
        (".volta/bin/node", VOLTA),
    ];
    write_all(&home, &files);
    let shim = home.join(".local/share/mise/shims/go");
    symlink(home.join(".local/bin/mise"), shim).unwrap();

    let home = home.to_str().unwrap();
    let dirs = [
        ".asdf/shims",
        ".local/share/mise/shims",
        ".volta/bin",
        ".local/bin",
    ];
    let dirs = dirs.map(|dir| format!("{home}/{dir}")).join(":");
    let path = format!("{dirs}:{}", env::var("PATH").unwrap());
    let env = [("HOME", home), ("PATH", &path)];
    let _runner = app.spawn_runner(&app.runner.key, "", &[], &env);

    let setup = format!("ruby; go; node; touch ~/.config/new; grep -rs secret ~/.config {home}");
    assert_setup_prints(&app, &setup, "ruby go node").await;
}
