//! TLS to Postgres, PgBouncer and Redis, and between the services.

use std::{fs, path::Path};

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    client::Transport,
    deployment::Muster,
    fixtures::{example_check_in, external, finding},
    http::{spare_address, wait_for_listener},
    mood::{OVERRIDE_MOOD, REPORT_MOOD, SHORT_WINDOW, override_body, wait_for_batch},
    process::{Exit, Process, run_muster},
    stores::fresh_stores,
    time::eventually,
    tools::{output_of, postgres_program, tool},
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection, PgPool};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::certificates::{Certificates, unprivileged};

/// Stops the server in good order, so that it leaves no child behind.
struct Postgres(Process);

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = nix::sys::signal::kill(self.0.pid(), Signal::SIGQUIT);
        std::thread::sleep(std::time::Duration::from_millis(300));
    }
}

fn port(address: &str) -> &str {
    address.rsplit(':').next().unwrap()
}

/// It takes TLS and a password, and nothing less.
async fn postgres(dir: &Path, address: &str, url: &str) -> Postgres {
    let shared = PgPool::connect(&fresh_stores().await.database_url)
        .await
        .unwrap();
    let program = async |name| unprivileged(tool(postgres_program(&shared, name).await));
    fs::write(dir.join("password"), "sesame").unwrap();
    fs::write(
        dir.join("hba"),
        "hostssl all all 127.0.0.1/32 scram-sha-256\n",
    )
    .unwrap();
    let initdb = [
        "-D",
        "data",
        "-U",
        "muster",
        "--pwfile=password",
        "--no-sync",
        "-E",
        "UTF8",
        "--locale=C",
    ];
    output_of(program("initdb").await.current_dir(dir).args(initdb));
    let settings = [
        "ssl=on",
        "ssl_cert_file=../tls.crt",
        "ssl_key_file=../tls.key",
        "hba_file=hba",
        "unix_socket_directories=",
    ];
    let mut command = program("postgres").await;
    command
        .current_dir(dir)
        .args(["-D", "data", "-h", "127.0.0.1", "-p", port(address)]);
    let server = Postgres(Process::spawn(
        command.args(settings.iter().flat_map(|setting| ["-c", setting])),
    ));
    eventually("Postgres is up", async || {
        PgConnection::connect(url).await.ok()
    })
    .await;
    server
}

/// In transaction mode, with fewer connections than its clients have.
async fn pgbouncer(dir: &Path, address: &str, postgres: &str) -> Process {
    let settings = format!(
        "[databases]\npostgres = host=localhost port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\n\
         unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 2\n\
         max_prepared_statements = 200\nclient_tls_sslmode = require\nclient_tls_cert_file = tls.crt\n\
         client_tls_key_file = tls.key\nserver_tls_sslmode = verify-full\nserver_tls_ca_file = ca.crt\n",
        port(postgres),
        port(address)
    );
    fs::write(dir.join("pgbouncer.ini"), settings).unwrap();
    fs::write(dir.join("users"), "\"muster\" \"sesame\"\n").unwrap();
    let as_nobody = nix::unistd::Uid::effective()
        .is_root()
        .then_some("--user=nobody");
    let server = Process::spawn(
        tool("pgbouncer")
            .current_dir(dir)
            .args(as_nobody)
            .arg("pgbouncer.ini"),
    );
    wait_for_listener(address).await;
    server
}

async fn redis(dir: &Path, address: &str) -> Process {
    let shared = redis::Client::open(fresh_stores().await.redis_url).unwrap();
    let info: redis::InfoDict = redis::cmd("INFO")
        .query(&mut shared.get_connection().unwrap())
        .unwrap();
    let flags = "--port 0 --bind 127.0.0.1 --requirepass sesame --tls-auth-clients no --tls-cert-file tls.crt --tls-key-file tls.key";
    let mut command = tool(info.get::<String>("executable").unwrap());
    let server = Process::spawn(
        command
            .current_dir(dir)
            .args(flags.split(' '))
            .args(["--tls-port", port(address)]),
    );
    wait_for_listener(address).await;
    server
}

#[tokio::test]
async fn everything_works_over_tls_and_behind_pgbouncer() {
    let (dir, strangers) = (Certificates::issue(), Certificates::issue());
    let [direct, pooled, cache] = [(); 3].map(|()| spare_address());
    let url = |address: &str, ca: &str| {
        format!("postgres://muster:sesame@{address}/postgres?sslmode=verify-full&sslrootcert={ca}")
    };
    let _postgres = postgres(dir.dir(), &direct, &url(&direct, &dir.ca_file())).await;
    let _others = (
        pgbouncer(dir.dir(), &pooled, &direct).await,
        redis(dir.dir(), &cache).await,
    );
    let muster = Muster::split_with(&[
        ("MUSTER_DATABASE_URL", &url(&pooled, &dir.ca_file())),
        ("MUSTER_MIGRATION_URL", &url(&direct, &dir.ca_file())),
        ("MUSTER_REDIS_URL", &format!("rediss://:sesame@{cache}")),
        ("MUSTER_REDIS_CA_FILE", &dir.ca_file()),
        ("MUSTER_TLS_CERT_FILE", &dir.cert_file()),
        ("MUSTER_TLS_KEY_FILE", &dir.key_file()),
        ("MUSTER_TLS_CA_FILE", &dir.ca_file()),
        SHORT_WINDOW,
    ])
    .await;

    let app = TestApp::new(muster).await;
    let work = async |_| {
        let agent = app.muster.agent().await;
        for _ in 0..3 {
            agent.check_in(example_check_in()).await;
        }
        agent
            .ok(
                OVERRIDE_MOOD,
                override_body(&agent.ok(REPORT_MOOD, json!({"mood": 5})).await, 2),
            )
            .await;
        let found = app
            .runner
            .post_finding(
                &app.claim_new_task(external("ci"), json!({})).await,
                finding("ci", "holds"),
            )
            .await;
        assert_eq!(found["verdict"], "PASS");
    };
    join_all((0..5).map(work)).await;
    assert_eq!(wait_for_batch(&app.person).await["count"], 5);
    app.muster.assert_log_intact().await;

    let answers = async |own: Option<&Path>| {
        let read = |dir: &Path, name| fs::read(dir.join(name)).unwrap();
        let tls =
            ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(dir.dir(), "ca.crt")));
        let tls = own.into_iter().fold(tls, |tls, own| {
            tls.identity(Identity::from_pem(
                read(own, "tls.crt"),
                read(own, "tls.key"),
            ))
        });
        let channel = Channel::from_shared(format!("https://{}", app.muster.grpc["ingest"]))
            .unwrap()
            .tls_config(tls);
        HealthClient::new(channel.unwrap().connect_lazy())
            .check(HealthCheckRequest::default())
            .await
            .is_ok()
    };
    assert_eq!(
        [
            answers(Some(dir.dir())).await,
            answers(Some(strangers.dir())).await,
            answers(None).await
        ],
        [true, false, false]
    );
    assert_eq!(
        app.agent
            .over(Transport::Grpc)
            .call("GET /agents/me", Value::Null)
            .await
            .status,
        503
    );

    // And we trust no server that another authority signed.
    let other = strangers.dir().join("ca.crt").display().to_string();
    let Exit { code, printed } = run_muster(
        &["migrate"],
        &[("MUSTER_DATABASE_URL", &url(&direct, &other))],
    )
    .await;
    assert!(
        code == 1 && printed.contains("certificate") && !printed.contains("sesame"),
        "{printed}"
    );
    let mut wary = Muster::at(spare_address(), |name| app.muster.grpc[name].clone());
    wary.env = [&app.muster.env[..], &[("MUSTER_TLS_CA_FILE".into(), other)]].concat();
    wary.start("gateway").await;
    app.agent
        .on(&wary)
        .call("GET /agents/me", Value::Null)
        .await
        .assert_refused(503, "unavailable");
}

#[tokio::test]
async fn half_a_tls_setup_is_refused() {
    let (dir, other) = (Certificates::issue(), Certificates::issue());
    let [ca, cert, key] = [(&dir, "ca.crt"), (&dir, "tls.crt"), (&other, "tls.key")]
        .map(|(dir, name)| dir.dir().join(name).display().to_string());
    for (settings, complaint) in [
        (
            &[("MUSTER_TLS_CA_FILE", ca.as_str())][..],
            "MUSTER_TLS_CERT is required",
        ),
        (
            &[("MUSTER_TLS_CERT_FILE", &cert)],
            "MUSTER_TLS_KEY is required",
        ),
        (
            &[
                ("MUSTER_TLS_CERT_FILE", &cert),
                ("MUSTER_TLS_KEY_FILE", &key),
            ],
            "is not the certificate's key",
        ),
        (
            &[("MUSTER_TLS_CA", &ca)],
            "to name a file, set MUSTER_TLS_CA_FILE",
        ),
        (
            &[
                ("MUSTER_REDIS_CA_FILE", &ca),
                ("MUSTER_REDIS_URL", "redis://127.0.0.1:9"),
            ],
            "must begin with rediss://",
        ),
    ] {
        let Exit { code, printed } =
            run_muster(&["serve", "rules", "--grpc", "127.0.0.1:0"], settings).await;
        assert!(code == 1 && printed.contains(complaint), "{printed}");
    }
}
