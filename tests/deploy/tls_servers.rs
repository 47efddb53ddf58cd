//! Postgres, PgBouncer and Redis, each of which takes TLS and a password, and nothing less.
//!
//! They keep their files beside the certificates.

use std::{fs, thread, time::Duration};

use muster_test_support::{
    http::{port_of, wait_for_listener},
    process::Process,
    stores::{fresh_stores, redis_program},
    time::eventually,
    tools::{output_of, postgres_program, tool},
};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Uid,
};
use sqlx::{Connection, PgConnection, PgPool};

use crate::certificates::{Certificates, unprivileged};

pub const PASSWORD: &str = "sesame";

/// A URL that accepts only a server whose certificate these certificates' authority signed.
pub fn postgres_url(address: &str, trusted: &Certificates) -> String {
    let ca = trusted.ca_file();
    format!("postgres://muster:{PASSWORD}@{address}/postgres?sslmode=verify-full&sslrootcert={ca}")
}

pub struct Postgres(Process);

impl Drop for Postgres {
    /// Stops the server in good order, so that it leaves no child behind.
    fn drop(&mut self) {
        let _ = kill(self.0.pid(), Signal::SIGQUIT);
        thread::sleep(Duration::from_millis(300));
    }
}

pub async fn start_postgres(certificates: &Certificates, address: &str) -> Postgres {
    let dir = certificates.dir();
    let host_rules = "hostssl all all 127.0.0.1/32 scram-sha-256\n";
    fs::write(dir.join("hba"), host_rules).unwrap();
    fs::write(dir.join("password"), PASSWORD).unwrap();

    // The tests' shared server tells where its programs are.
    let shared_url = fresh_stores().await.database_url;
    let shared = PgPool::connect(&shared_url).await.unwrap();
    let initdb = postgres_program(&shared, "initdb").await;
    let postgres = postgres_program(&shared, "postgres").await;

    output_of(
        unprivileged(tool(initdb))
            .current_dir(dir)
            .args(["-D", "data"])
            .args(["-U", "muster", "--pwfile=password"])
            .args(["--no-sync", "-E", "UTF8", "--locale=C"]),
    );
    let server = Postgres(Process::spawn(
        unprivileged(tool(postgres))
            .current_dir(dir)
            .args(["-D", "data"])
            .args(["-h", "127.0.0.1", "-p", port_of(address)])
            .args(["-c", "ssl=on"])
            .args(["-c", "ssl_cert_file=../tls.crt"])
            .args(["-c", "ssl_key_file=../tls.key"])
            .args(["-c", "hba_file=hba"])
            .args(["-c", "unix_socket_directories="]),
    ));

    let url = postgres_url(address, certificates);
    eventually("Postgres is up", async || {
        PgConnection::connect(&url).await.ok()
    })
    .await;
    server
}

/// Starts it in transaction mode, with fewer connections than its clients have.
pub async fn start_pgbouncer(
    certificates: &Certificates,
    address: &str,
    postgres_address: &str,
) -> Process {
    let port = port_of(address);
    let postgres_port = port_of(postgres_address);
    let settings = format!(
        "\
[databases]
postgres = host=localhost port={postgres_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 2
max_prepared_statements = 200
client_tls_sslmode = require
client_tls_cert_file = tls.crt
client_tls_key_file = tls.key
server_tls_sslmode = verify-full
server_tls_ca_file = ca.crt
"
    );

    let dir = certificates.dir();
    fs::write(dir.join("pgbouncer.ini"), settings).unwrap();
    fs::write(dir.join("users"), format!("\"muster\" \"{PASSWORD}\"\n")).unwrap();

    let mut command = tool("pgbouncer");
    if Uid::effective().is_root() {
        command.arg("--user=nobody");
    }
    let server = Process::spawn(command.arg("pgbouncer.ini").current_dir(dir));

    wait_for_listener(address).await;
    server
}

pub async fn start_redis(certificates: &Certificates, address: &str) -> Process {
    let server = Process::spawn(
        tool(redis_program().await)
            .current_dir(certificates.dir())
            .args(["--port", "0"])
            .args(["--bind", "127.0.0.1"])
            .args(["--requirepass", PASSWORD])
            .args(["--tls-auth-clients", "no"])
            .args(["--tls-cert-file", "tls.crt"])
            .args(["--tls-key-file", "tls.key"])
            .args(["--tls-port", port_of(address)]),
    );

    wait_for_listener(address).await;
    server
}
