//! An `sql` check through PgBouncer, as it is configured out of the box.

use std::fs;

use muster_test_support::{
    app::TestApp,
    files::temp_dir,
    http::{spare_address, wait_for_listener},
    process::Process,
    proxy::PostgresProxy,
    reply::assert_verdict,
    stores::fresh_stores,
    tools::tool,
};
use nix::unistd::Uid;
use serde_json::json;
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};

/// Every client of this pool shares one connection, and none may keep a prepared statement.
async fn start_pgbouncer(address: &str, database_url: &str) -> Process {
    let postgres: PgConnectOptions = database_url.parse().unwrap();
    let (_, listen_port) = address.split_once(':').unwrap();
    let settings = format!(
        "\
[databases]
warehouse = host=127.0.0.1 port={port} dbname={name} user={user}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {listen_port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
max_prepared_statements = 0
",
        port = postgres.get_port(),
        name = postgres.get_database().unwrap(),
        user = postgres.get_username(),
    );
    let dir = temp_dir();
    fs::write(dir.join("pgbouncer.ini"), settings).unwrap();

    let mut command = tool("pgbouncer");
    if Uid::effective().is_root() {
        command.arg("--user=nobody");
    }
    let server = Process::spawn(command.arg("pgbouncer.ini").current_dir(dir));
    wait_for_listener(address).await;
    server
}

#[tokio::test]
async fn sql_checks_share_a_pooled_connection_and_leave_nothing_on_it() {
    let database_url = fresh_stores().await.database_url;
    let mut database = PgConnection::connect(&database_url).await.unwrap();
    sqlx::raw_sql("CREATE TABLE signups AS SELECT generate_series(1, 3) AS id")
        .execute(&mut database)
        .await
        .unwrap();
    let address = spare_address();
    let over_tcp = PostgresProxy::start(&database_url).await;
    let _pgbouncer = start_pgbouncer(&address, &over_tcp.url).await;
    let config = format!("[sql]\nwarehouse = 'postgres://reader@{address}/warehouse'");
    let app = TestApp::with_runner(&config).await;

    let mut backends = Vec::new();
    for _ in 0..2 {
        let query = "select pg_backend_pid() from signups limit 1";
        let sql = json!({"connection": "warehouse", "query": query, "at_least": 1});
        let mut check = app.run_check(json!({"sql": sql})).await;
        assert_verdict(&check, "PASS", "");
        backends.push(check["observed"].take());
    }

    assert_eq!(backends[0], backends[1]);
}
