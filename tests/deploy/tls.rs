//! TLS to Postgres, PgBouncer and Redis, and between the services.

use std::fs;

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    client::Transport,
    deployment::Muster,
    files::temp_dir,
    fixtures::{example_check_in, external, finding},
    http::spare_address,
    mood::{OVERRIDE_MOOD, REPORT_MOOD, SHORT_WINDOW, override_body, wait_for_batch},
    process::{Exit, run_muster},
};
use serde_json::{Value, json};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::{
    certificates::Certificates,
    tls_servers::{PASSWORD, postgres_url, start_pgbouncer, start_postgres, start_redis},
};

#[tokio::test]
async fn everything_works_over_tls_and_behind_pgbouncer() {
    let ours = Certificates::issue();
    let foreign = Certificates::issue();
    let postgres = spare_address();
    let pgbouncer = spare_address();
    let redis = spare_address();

    let _postgres = start_postgres(&ours, &postgres).await;
    let _pgbouncer = start_pgbouncer(&ours, &pgbouncer, &postgres).await;
    let _redis = start_redis(&ours, &redis).await;
    let muster = Muster::split_with(&[
        ("MUSTER_DATABASE_URL", &postgres_url(&pgbouncer, &ours)),
        ("MUSTER_MIGRATION_URL", &postgres_url(&postgres, &ours)),
        ("MUSTER_REDIS_URL", &format!("rediss://:{PASSWORD}@{redis}")),
        ("MUSTER_REDIS_CA_FILE", &ours.ca_file()),
        ("MUSTER_TLS_CERT_FILE", &ours.cert_file()),
        ("MUSTER_TLS_KEY_FILE", &ours.key_file()),
        ("MUSTER_TLS_CA_FILE", &ours.ca_file()),
        SHORT_WINDOW,
    ])
    .await;
    let app = TestApp::new(muster).await;

    join_all((0..5).map(|_| use_every_service(&app))).await;
    assert_eq!(wait_for_batch(&app.person).await["count"], 5);
    app.muster.assert_log_intact().await;

    // A service answers only a client whose certificate our authority signed.
    let ingest = &app.muster.grpc["ingest"];
    assert!(answers_health_check(ingest, &ours, Some(&ours)).await);
    assert!(!answers_health_check(ingest, &ours, Some(&foreign)).await);
    assert!(!answers_health_check(ingest, &ours, None).await);

    let plaintext = app.agent.over(Transport::Grpc);
    assert_eq!(
        plaintext.call("GET /agents/me", Value::Null).await.status,
        503
    );

    // Muster trusts no server that another authority signed.
    assert_migrate_distrusts(&postgres_url(&postgres, &foreign)).await;
    assert_gateway_distrusts_services(&app, &foreign).await;
}

/// Has a new agent check in, and report and override a mood, and takes a task to its verdict.
async fn use_every_service(app: &TestApp) {
    let agent = app.muster.agent().await;
    for _ in 0..3 {
        agent.check_in(example_check_in()).await;
    }

    let recorded = agent.ok(REPORT_MOOD, json!({"mood": 5})).await;
    agent.ok(OVERRIDE_MOOD, override_body(&recorded, 2)).await;

    let claimed = app.claim_new_task(external("ci"), json!({})).await;
    let holds = finding("ci", "holds");
    let found = app.runner.post_finding(&claimed, holds).await;
    assert_eq!(found["verdict"], "PASS");
}

/// Whether the service answers a client that trusts `trusted` and presents `presented`.
async fn answers_health_check(
    address: &str,
    trusted: &Certificates,
    presented: Option<&Certificates>,
) -> bool {
    let ca = fs::read(trusted.ca_file()).unwrap();
    let mut tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(ca));

    if let Some(presented) = presented {
        let cert = fs::read(presented.cert_file()).unwrap();
        let key = fs::read(presented.key_file()).unwrap();
        tls = tls.identity(Identity::from_pem(cert, key));
    }

    let endpoint = Channel::from_shared(format!("https://{address}")).unwrap();
    let mut client = HealthClient::new(endpoint.tls_config(tls).unwrap().connect_lazy());
    client.check(HealthCheckRequest::default()).await.is_ok()
}

async fn assert_migrate_distrusts(database_url: &str) {
    let env = [("MUSTER_DATABASE_URL", database_url)];
    let Exit { code, printed } = run_muster(&["migrate"], &env).await;

    assert_eq!(code, 1, "{printed}");
    assert!(printed.contains("certificate"), "{printed}");
    assert!(!printed.contains(PASSWORD), "{printed}");
}

/// Asserts that a second gateway, which trusts only `trusted`, cannot reach the services.
async fn assert_gateway_distrusts_services(app: &TestApp, trusted: &Certificates) {
    let mut second = Muster::at(spare_address(), |name| app.muster.grpc[name].clone());
    let authority = ("MUSTER_TLS_CA_FILE".into(), trusted.ca_file());
    second.env.clone_from(&app.muster.env);
    second.env.push(authority);
    second.start("gateway").await;

    let agent = app.agent.on(&second);
    let reply = agent.call("GET /agents/me", Value::Null).await;
    reply.assert_refused(503, "unavailable");
}

#[tokio::test]
async fn sslmode_require_verifies_as_soon_as_there_is_an_authority() {
    struct Case<'a> {
        parameters: &'a str,
        env: &'a [(&'a str, &'a str)],
        connects: bool,
    }

    let ours = Certificates::issue();
    let foreign = Certificates::issue();
    let address = spare_address();
    let _postgres = start_postgres(&ours, &address).await;

    let empty_home = temp_dir().display().to_string();
    let foreign_home = temp_dir();
    fs::create_dir(foreign_home.join(".postgresql")).unwrap();
    fs::copy(foreign.ca_file(), foreign_home.join(".postgresql/root.crt")).unwrap();

    let cases = [
        Case {
            parameters: "",
            env: &[],
            connects: true,
        },
        Case {
            parameters: &format!("&sslrootcert={}", ours.ca_file()),
            env: &[],
            connects: true,
        },
        // As in psql, the name in the certificate is not checked.
        Case {
            parameters: &format!(
                "&sslrootcert={}&host=other.invalid&hostaddr=127.0.0.1",
                ours.ca_file()
            ),
            env: &[],
            connects: true,
        },
        Case {
            parameters: &format!("&sslrootcert={}", foreign.ca_file()),
            env: &[],
            connects: false,
        },
        Case {
            parameters: "",
            env: &[("PGSSLROOTCERT", &foreign.ca_file())],
            connects: false,
        },
        Case {
            parameters: "",
            env: &[("HOME", foreign_home.to_str().unwrap())],
            connects: false,
        },
        Case {
            parameters: "&sslrootcert=system",
            env: &[("SSL_CERT_FILE", &ours.ca_file())],
            connects: true,
        },
        Case {
            parameters: "&sslrootcert=system",
            env: &[("SSL_CERT_FILE", &foreign.ca_file())],
            connects: false,
        },
    ];

    for case in cases {
        let parameters = case.parameters;
        let url =
            format!("postgres://muster:{PASSWORD}@{address}/postgres?sslmode=require{parameters}");
        let env = [("MUSTER_DATABASE_URL", url.as_str()), ("HOME", &empty_home)];
        let Exit { code, printed } = run_muster(&["migrate"], &[&env, case.env].concat()).await;

        let context = format!("{parameters} {:?}: {printed}", case.env);
        assert_eq!(code == 0, case.connects, "{context}");
        assert_eq!(printed.contains("certificate"), !case.connects, "{context}");
    }
}

#[tokio::test]
async fn the_public_authorities_are_trusted_only_where_no_other_is_named() {
    let certificates = Certificates::issue();
    let address = spare_address();
    let _postgres = start_postgres(&certificates, &address).await;
    let home = temp_dir().display().to_string();
    let no_authorities = format!("{home}/empty.pem");
    fs::write(&no_authorities, "").unwrap();

    // No public authority will sign for a test, so the error has to show who was trusted.
    let named = format!("sslmode=require&sslrootcert={no_authorities}");
    let cases = [
        (named.as_str(), "no root trust anchors"),
        ("sslmode=verify-full", "UnknownIssuer"),
    ];

    for (parameters, error) in cases {
        let url = format!("postgres://muster:{PASSWORD}@{address}/postgres?{parameters}");
        let env = [("MUSTER_DATABASE_URL", url.as_str()), ("HOME", &home)];
        let Exit { code, printed } = run_muster(&["migrate"], &env).await;

        assert_ne!(code, 0, "{parameters}: {printed}");
        assert!(printed.contains(error), "{parameters}: {printed}");
    }
}

#[tokio::test]
async fn half_a_tls_setup_is_refused() {
    struct Case<'a> {
        settings: &'a [(&'a str, &'a str)],
        error: &'a str,
    }

    let ours = Certificates::issue();
    let foreign = Certificates::issue();
    let ca = ours.ca_file();
    let cert = ours.cert_file();
    let foreign_key = foreign.key_file();

    let cases = [
        Case {
            settings: &[("MUSTER_TLS_CA_FILE", &ca)],
            error: "MUSTER_TLS_CERT is required",
        },
        Case {
            settings: &[("MUSTER_TLS_CERT_FILE", &cert)],
            error: "MUSTER_TLS_KEY is required",
        },
        Case {
            settings: &[
                ("MUSTER_TLS_CERT_FILE", &cert),
                ("MUSTER_TLS_KEY_FILE", &foreign_key),
            ],
            error: "is not the certificate's key",
        },
        Case {
            settings: &[("MUSTER_TLS_CA", &ca)],
            error: "to name a file, set MUSTER_TLS_CA_FILE",
        },
        Case {
            settings: &[
                ("MUSTER_REDIS_CA_FILE", &ca),
                ("MUSTER_REDIS_URL", "redis://127.0.0.1:9"),
            ],
            error: "must begin with rediss://",
        },
    ];

    for case in cases {
        let args = ["serve", "rules", "--grpc", "127.0.0.1:0"];
        let Exit { code, printed } = run_muster(&args, case.settings).await;

        assert_eq!(code, 1, "{printed}");
        assert!(printed.contains(case.error), "{printed}");
    }
}
