//! One Postgres and one Redis for the whole run, from the launcher that `muster up` uses.

use std::{
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

use muster::local::{self, DataDir, Server};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::OnceCell;

/// Statics are never dropped, so a helper removes the directory once this process has ended and its servers have too.
static ROOT: LazyLock<(PathBuf, Child)> = LazyLock::new(|| {
    let dir = tempfile::Builder::new()
        .prefix("muster-test-")
        .tempdir_in("/tmp")
        .unwrap()
        .keep();
    let mut helper = Command::new("sh");
    helper
        .args(["-c", r#"read -r _; sleep 5; rm -rf "$0""#])
        .arg(&dir)
        .process_group(0);
    (
        dir,
        helper
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
});

fn unique(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("{prefix}{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A path that nothing else uses, and that does not outlast the run.
pub fn scratch() -> PathBuf {
    ROOT.0.join(unique("scratch"))
}

#[derive(Clone)]
pub struct Stores {
    pub database_url: String,
    pub redis_url: String,
    pub redis_prefix: String,
}

pub async fn fresh_stores() -> Stores {
    static SERVERS: OnceCell<(Server, Server, DataDir)> = OnceCell::const_new();
    let start = async || {
        let data = DataDir::open(&ROOT.0.join("data")).unwrap();
        let postgres = local::postgres(&data).await.unwrap();
        (postgres, local::redis(&data).await.unwrap(), data)
    };
    let (postgres, redis, _) = SERVERS.get_or_init(start).await;
    let name = unique("test");
    let mut connection = PgConnection::connect(postgres.url()).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .execute(&mut connection)
        .await
        .unwrap();
    Stores {
        database_url: postgres.url().replace("/postgres?", &format!("/{name}?")),
        redis_url: redis.url().into(),
        redis_prefix: name,
    }
}
