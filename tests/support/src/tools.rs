//! Other people's programs. `make test` installs them.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use sqlx::PgPool;

use super::scratch;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub fn tool(name: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(name);
    let path = format!(
        "{ROOT}/.tools/bin:{ROOT}/.tools/python/bin:{}:/usr/sbin",
        std::env::var("PATH").unwrap()
    );
    command.env("PATH", path).current_dir(ROOT);
    command
}

/// For a server that refuses to run as root.
pub fn unprivileged(mut command: Command) -> Command {
    if nix::unistd::Uid::effective().is_root() {
        command.uid(65_534).gid(65_534);
    }
    command.current_dir("/");
    command
}

/// Its standard output, once it has succeeded.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; run `make test` once"));
    let (printed, complaint) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    assert!(
        output.status.success(),
        "{command:?}:\n{printed}\n{complaint}"
    );
    printed.into()
}

/// One of the programs that came with this server.
pub async fn postgres_program(db: &PgPool, name: &str) -> PathBuf {
    let dir =
        sqlx::query_scalar::<_, String>("SELECT setting FROM pg_config WHERE name = 'BINDIR'")
            .fetch_one(db);
    Path::new(&dir.await.unwrap()).join(name)
}

pub fn scratch_dir() -> PathBuf {
    let dir = scratch();
    fs::create_dir(&dir).unwrap();
    dir
}

/// A directory that an [`unprivileged`] program can write.
pub fn open_dir() -> tempfile::TempDir {
    let dir = tempfile::tempdir_in("/tmp").unwrap();
    fs::set_permissions(&dir, fs::Permissions::from_mode(0o777)).unwrap();
    dir
}

/// Writes `ca.crt`, and `tls.crt` and `tls.key` for loopback, as cert-manager names them.
pub fn certificates(dir: &Path) {
    let script = r#"
        new='req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        openssl $new -subj /CN=authority -keyout ca.key -out ca.crt
        openssl $new -subj /CN=muster -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
            -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1"#;
    output_of(
        unprivileged(tool("sh"))
            .args(["-ec", script])
            .current_dir(dir),
    );
}

pub async fn fetch(url: &str) -> Option<String> {
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap();
    client
        .get(url)
        .send()
        .await
        .ok()?
        .error_for_status()
        .ok()?
        .text()
        .await
        .ok()
}

pub async fn listening(address: &str) {
    super::eventually("the server listens", async || {
        tokio::net::TcpStream::connect(address).await.ok()
    })
    .await;
}
