//! A private Postgres with durable commits.

use std::{
    fs::{self, File},
    os::{
        fd::AsRawFd,
        unix::{
            fs::{MetadataExt, chown},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    unistd::{Uid, User},
};
use sqlx::{Connection, PgConnection};

use super::{
    DataDir, Server,
    child::{Child, watched},
    data_dir::SocketDir,
    programs::Program,
};

const OLDEST_MAJOR: u32 = 15;
const INSTALLED_MAJOR: u32 = 17;

pub async fn start(data: &DataDir) -> Result<Server> {
    let dir = data.private("postgres")?;
    let sockets = SocketDir::near(&dir)?;
    let account = Account::owning(&dir, sockets.path())?;
    let existing = fs::read_to_string(dir.join("data/PG_VERSION"))
        .ok()
        .and_then(|major| major.trim().parse().ok());
    let postgres = find(&account, existing)?;
    if !dir.join("data").exists() {
        initialise(&account, &postgres, &dir)?;
    }

    // The server's own identity tells it from one that a killed Muster left, and that is still stopping.
    let identity = format!("muster-{}", std::process::id());
    let socket_dir = if sockets.path() == dir {
        &account.view
    } else {
        sockets.path()
    };
    let mut command = watched(&postgres);
    account
        .run(&mut command)
        .arg("-D")
        .arg(account.view.join("data"))
        .arg("-k")
        .arg(socket_dir);
    command.args([
        "-p",
        "5432",
        "-c",
        "listen_addresses=",
        "-c",
        "fsync=on",
        "-c",
        "synchronous_commit=on",
    ]);
    command.args([
        "-c",
        "unix_socket_permissions=0700",
        "-c",
        "jit=off",
        "-c",
        &format!("cluster_name={identity}"),
    ]);

    let url = format!(
        "postgres://muster@localhost:5432/postgres?sslmode=disable&host={}",
        sockets.path().display()
    );
    let ready = async || cluster_name(&url).await.is_ok_and(|name| name == identity);
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        let mut child = Child::spawn(&mut command, &data.path().join("postgres.log"))?;
        if child
            .wait_until_ready(ready)
            .await
            .context("cannot start Postgres")?
        {
            return Ok(Server {
                url,
                _child: child,
                _sockets: sockets,
            });
        }
        let log_tail = child.log_tail();
        let predecessor =
            log_tail.contains("lock file") || log_tail.contains("shared memory block");
        if !predecessor || Instant::now() > deadline {
            bail!("cannot start Postgres. {log_tail}");
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn cluster_name(url: &str) -> Result<String, sqlx::Error> {
    let mut connection = PgConnection::connect(url).await?;
    let name = sqlx::query_scalar("SHOW cluster_name")
        .fetch_one(&mut connection)
        .await?;
    connection.close().await?;
    Ok(name)
}

/// A cluster opens only with the major version that made it.
fn find(account: &Account, existing: Option<u32>) -> Result<PathBuf> {
    let program = Program {
        names: &["postgres"],
        description: existing.map_or(format!("Postgres {OLDEST_MAJOR} or later"), |major| {
            format!("Postgres {major}")
        }),
        conda: format!("postgresql={}", existing.unwrap_or(INSTALLED_MAJOR)),
        apt: "postgresql",
        brew: "postgresql@17",
    };
    // Running it also shows that this account can.
    let major = |postgres: &Path| {
        let version = account
            .run(&mut Command::new(postgres))
            .arg("--version")
            .output()
            .ok()?
            .stdout;
        let version = String::from_utf8(version).ok()?;
        version
            .split(|c: char| !c.is_ascii_digit())
            .find(|digits| !digits.is_empty())?
            .parse::<u32>()
            .ok()
    };
    let suits = |postgres: &Path| {
        major(postgres)
            .is_some_and(|major| existing.map_or(major >= OLDEST_MAJOR, |it| it == major))
    };
    // With links resolved, `initdb` is beside it.
    Ok(program.find_or_install(suits)?.canonicalize()?)
}

/// Builds the cluster under another name first, so that an interrupted start leaves no half of one.
fn initialise(account: &Account, postgres: &Path, dir: &Path) -> Result<()> {
    let name = format!("new-{}", std::process::id());
    let mut command = Command::new(postgres.with_file_name("initdb"));
    // No password: only the directory's owner can reach the socket.
    account.run(&mut command).args([
        "--username=muster",
        "--auth-local=trust",
        "--auth-host=reject",
        "--encoding=UTF8",
    ]);
    command
        .arg(if cfg!(target_os = "macos") {
            "--locale=en_US.UTF-8"
        } else {
            "--locale=C.UTF-8"
        })
        .arg("--lc-collate=C");
    let output = command
        .arg("-D")
        .arg(account.view.join(&name))
        .output()
        .context("cannot run initdb")?;
    ensure!(
        output.status.success(),
        "cannot create {}: {}",
        dir.display(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(fs::rename(dir.join(name), dir.join("data"))?)
}

/// Who Postgres runs as. It refuses to run as root.
struct Account {
    /// `None` for our own user.
    user: Option<User>,
    /// The path by which that user reaches its directory.
    view: PathBuf,
    _handle: Option<File>,
}

impl Account {
    fn owning(dir: &Path, sockets: &Path) -> Result<Self> {
        if !Uid::effective().is_root() {
            return Ok(Account {
                user: None,
                view: dir.into(),
                _handle: None,
            });
        }
        let owner = Uid::from_raw(fs::metadata(dir)?.uid());
        let earlier = User::from_uid(owner)
            .ok()
            .flatten()
            .filter(|_| !owner.is_root());
        let user = earlier.or_else(|| {
            ["postgres", "nobody"]
                .into_iter()
                .find_map(|name| User::from_name(name).ok()?)
        });
        let user = user.context(
            "Postgres cannot run as root, and there is no user named postgres or nobody",
        )?;
        for owned in [dir, sockets] {
            chown(owned, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        }
        if !cfg!(target_os = "linux") {
            return Ok(Account {
                user: Some(user),
                view: dir.into(),
                _handle: None,
            });
        }
        // Handing over the open directory lets that user reach it while all that lies above stays closed.
        let handle = File::open(dir)?;
        fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(Account {
            user: Some(user),
            view: format!("/proc/self/fd/{}", handle.as_raw_fd()).into(),
            _handle: Some(handle),
        })
    }

    fn run<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        // Our environment holds keys, and may hold PG* variables that are meant for another server.
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("LC_ALL", "C")
            .current_dir("/");
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }
}
