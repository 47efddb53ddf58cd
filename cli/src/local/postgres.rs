//! A private Postgres with durable commits.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{self, Command},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use backon::{ConstantBuilder, Retryable};
use futures_util::future::LocalBoxFuture;
use sqlx::{Connection, PgConnection};

use super::{
    account::Account,
    child::{Child, Startup, watched},
    data_dir::DataDir,
    programs::Program,
    server::{Launcher, Server, SocketDir},
};

/// The oldest major version that a new cluster may be made with.
const OLDEST_MAJOR: u32 = 15;
/// The major version that is installed when none is found.
const INSTALLED_MAJOR: u32 = 17;

const SERVER_SETTINGS: &[&str] = &[
    "listen_addresses=",
    "fsync=on",
    "synchronous_commit=on",
    "unix_socket_permissions=0700",
    "jit=off",
];

const INITDB_OPTIONS: &[&str] = &[
    "--username=muster",
    // No password is needed, because only the directory's owner can reach the socket.
    "--auth-local=trust",
    "--auth-host=reject",
    "--encoding=UTF8",
    if cfg!(target_os = "macos") {
        "--locale=en_US.UTF-8"
    } else {
        "--locale=C.UTF-8"
    },
    "--lc-collate=C",
];

/// How long to wait for a server that was killed or left behind, and that is still stopping.
const PREDECESSOR_TIMEOUT: Duration = Duration::from_secs(30);
const PREDECESSOR_RETRY: ConstantBuilder = ConstantBuilder::new()
    .with_delay(Duration::from_millis(200))
    .without_max_times();

/// Starts Postgres in the data directory, and creates its cluster if there is none.
pub async fn start(data: &DataDir) -> Result<Server> {
    let dir = data.private_subdir("postgres")?;
    let sockets = SocketDir::for_server_in(&dir)?;
    let postgres = prepare_cluster(&dir, sockets.path())?;

    let url = format!(
        "postgres://muster@localhost:5432/postgres?sslmode=disable&host={}",
        sockets.path().display()
    );
    let launch = Launch {
        postgres,
        dir,
        socket_dir: sockets.path().into(),
        log: data.path().join("postgres.log"),
        url: url.clone(),
        cluster_name: format!("muster-{}", process::id()),
    };

    let child = launch.start().await?;
    Ok(Server::new(url, launch, child, sockets))
}

/// Makes sure that `dir` has a cluster, and returns the program that can open it.
fn prepare_cluster(dir: &Path, socket_dir: &Path) -> Result<PathBuf> {
    let account = Account::owning(dir, socket_dir)?;

    let postgres = find_program(&account, cluster_major(dir))?;
    if !dir.join("data").exists() {
        create_cluster(&account, &postgres, dir)?;
    }
    Ok(postgres)
}

/// What it takes to start the server and to see that it is ready.
struct Launch {
    postgres: PathBuf,
    dir: PathBuf,
    socket_dir: PathBuf,
    log: PathBuf,
    url: String,
    /// Tells this server from a predecessor that still answers on the same socket.
    cluster_name: String,
}

impl Launcher for Launch {
    fn name(&self) -> &'static str {
        "Postgres"
    }

    fn launch(&self) -> LocalBoxFuture<'_, Result<Child>> {
        Box::pin(self.start())
    }
}

impl Launch {
    async fn start(&self) -> Result<Child> {
        let deadline = Instant::now() + PREDECESSOR_TIMEOUT;

        (|| self.attempt())
            .retry(PREDECESSOR_RETRY)
            .when(|error| met_a_predecessor(error) && Instant::now() <= deadline)
            .await
    }

    async fn attempt(&self) -> Result<Child> {
        let mut child = self.spawn()?;

        let is_ready = async || {
            let answer = read_cluster_name(&self.url).await;
            answer.is_ok_and(|name| name == self.cluster_name)
        };
        let startup = child
            .wait_until_ready(is_ready)
            .await
            .context("cannot start Postgres")?;

        match startup {
            Startup::Ready => Ok(child),
            Startup::Exited => Err(ExitedEarly {
                log_tail: child.log_tail(),
            }
            .into()),
        }
    }

    fn spawn(&self) -> Result<Child> {
        // The account may hold the directory open for every child to inherit. It is dropped before
        // anything is awaited, so that a runner that is restarted meanwhile does not get it.
        let account = Account::owning(&self.dir, &self.socket_dir)?;
        let socket_dir = if self.socket_dir == self.dir {
            &account.dir
        } else {
            &self.socket_dir
        };

        let mut command = account.prepare(watched(&self.postgres));
        command.arg("-D").arg(account.dir.join("data"));
        command.arg("-k").arg(socket_dir);
        command.args(["-p", "5432"]);

        for setting in SERVER_SETTINGS {
            command.args(["-c", setting]);
        }
        command.args(["-c", &format!("cluster_name={}", self.cluster_name)]);

        Child::spawn(&mut command, &self.log)
    }
}

/// Postgres exited before it was ready.
#[derive(Debug)]
struct ExitedEarly {
    log_tail: String,
}

impl std::fmt::Display for ExitedEarly {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "cannot start Postgres. {}", self.log_tail)
    }
}

impl std::error::Error for ExitedEarly {}

/// Whether Postgres exited because an earlier server still holds the cluster.
fn met_a_predecessor(error: &anyhow::Error) -> bool {
    let Some(ExitedEarly { log_tail }) = error.downcast_ref() else {
        return false;
    };
    let lock_is_held = log_tail.contains("lock file") && log_tail.contains("already exists");
    lock_is_held || log_tail.contains("shared memory block")
}

async fn read_cluster_name(url: &str) -> Result<String, sqlx::Error> {
    let mut connection = PgConnection::connect(url).await?;

    // A utility command that names no table, so the query macros would have nothing to check.
    let name = sqlx::query_scalar("SHOW cluster_name")
        .fetch_one(&mut connection)
        .await?;

    connection.close().await?;
    Ok(name)
}

/// The major version that made the cluster in `dir`, if there is one.
fn cluster_major(dir: &Path) -> Option<u32> {
    let version = fs::read_to_string(dir.join("data/PG_VERSION")).ok()?;
    version.trim().parse().ok()
}

/// Finds or installs `postgres`. A cluster opens only with the major version that made it.
fn find_program(account: &Account, cluster_major: Option<u32>) -> Result<PathBuf> {
    let program = Program {
        names: &["postgres"],
        description: match cluster_major {
            Some(major) => format!("Postgres {major}"),
            None => format!("Postgres {OLDEST_MAJOR} or later"),
        },
        conda_package: format!("postgresql={}", cluster_major.unwrap_or(INSTALLED_MAJOR)),
        apt_package: "postgresql",
        brew_formula: "postgresql@17",
    };
    let is_suitable = |postgres: &Path| match (program_major(account, postgres), cluster_major) {
        (Some(major), Some(needed)) => major == needed,
        (Some(major), None) => major >= OLDEST_MAJOR,
        (None, _) => false,
    };

    // With links resolved, `initdb` is in the same directory.
    Ok(program.find_or_install(is_suitable)?.canonicalize()?)
}

/// Asks a program for its major version, which also shows that the account can run it.
fn program_major(account: &Account, postgres: &Path) -> Option<u32> {
    let mut command = account.prepare(Command::new(postgres));
    let output = command.arg("--version").output().ok()?;
    first_number(str::from_utf8(&output.stdout).ok()?)
}

fn first_number(text: &str) -> Option<u32> {
    text.split(|character: char| !character.is_ascii_digit())
        .find(|digits| !digits.is_empty())?
        .parse()
        .ok()
}

/// Builds the cluster under another name first, so that an interrupted start leaves no half of one.
fn create_cluster(account: &Account, postgres: &Path, dir: &Path) -> Result<()> {
    let unfinished = format!("new-{}", process::id());

    let output = account
        .prepare(Command::new(postgres.with_file_name("initdb")))
        .args(INITDB_OPTIONS)
        .arg("-D")
        .arg(account.dir.join(&unfinished))
        .output()
        .context("cannot run initdb")?;
    ensure!(
        output.status.success(),
        "cannot create {}: {}",
        dir.display(),
        String::from_utf8_lossy(&output.stderr)
    );

    fs::rename(dir.join(unfinished), dir.join("data"))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_major_version_is_the_first_number() {
        assert_eq!(
            first_number("postgres (PostgreSQL) 17.2 (Debian 12)"),
            Some(17)
        );
        assert_eq!(first_number("postgres (PostgreSQL) 18beta1"), Some(18));
        assert_eq!(first_number(""), None);
    }

    #[test]
    fn only_a_cluster_that_is_still_held_is_worth_waiting_for() {
        let exited = |log_tail: &str| {
            anyhow::Error::from(ExitedEarly {
                log_tail: log_tail.into(),
            })
        };

        assert!(met_a_predecessor(&exited(
            "FATAL: lock file already exists"
        )));
        assert!(!met_a_predecessor(&exited(
            "FATAL: could not write lock file: No space left on device"
        )));
    }
}
