//! One Postgres and one Redis for the whole run, from the launcher that `muster up` uses.

use muster::local::{self, DataDir, Server};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::OnceCell;

use crate::files::{run_dir, unique_name};

/// A database and a Redis key prefix that no other test uses.
#[derive(Clone)]
pub struct Stores {
    pub database_url: String,
    pub redis_url: String,
    pub redis_prefix: String,
}

struct SharedServers {
    postgres: Server,
    redis: Server,
    _data: DataDir,
}

impl SharedServers {
    async fn start() -> Self {
        let data = DataDir::open(&run_dir().join("data")).unwrap();

        SharedServers {
            postgres: local::postgres(&data).await.unwrap(),
            redis: local::redis(&data).await.unwrap(),
            _data: data,
        }
    }
}

/// Creates an empty database. The first call starts the servers.
pub async fn fresh_stores() -> Stores {
    static SERVERS: OnceCell<SharedServers> = OnceCell::const_new();

    let servers = SERVERS.get_or_init(SharedServers::start).await;
    let postgres_url = servers.postgres.url();
    let name = unique_name("test");

    let mut connection = PgConnection::connect(postgres_url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .execute(&mut connection)
        .await
        .unwrap();

    Stores {
        database_url: postgres_url.replace("/postgres?", &format!("/{name}?")),
        redis_url: servers.redis.url().into(),
        redis_prefix: name,
    }
}

/// The path of the program that the shared Redis runs, for a test that needs a Redis of its own.
pub async fn redis_program() -> String {
    let shared = redis::Client::open(fresh_stores().await.redis_url).unwrap();
    let mut connection = shared.get_connection().unwrap();
    let info: redis::InfoDict = redis::cmd("INFO").query(&mut connection).unwrap();

    info.get("executable").unwrap()
}
