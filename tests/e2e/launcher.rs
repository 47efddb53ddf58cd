//! `muster up` with servers of its own, and what the commands say about bad settings.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use muster_test_support::{
    client::Transport, deployment::Muster, files::temp_path, fixtures::example_check_in,
    json::pluck, process::Process, time::eventually,
};
use nix::sys::signal::Signal;
use serde_json::json;

fn servers_run_in(dir: &Path) -> [bool; 2] {
    let redis_socket = fs::read_dir(dir.join("redis")).unwrap().next();
    [
        dir.join("postgres/data/postmaster.pid").exists(),
        redis_socket.is_some(),
    ]
}

#[tokio::test]
async fn the_data_directory_is_private_and_keeps_the_key_and_the_data() {
    let dir = temp_path();
    let env = vec![("MUSTER_DATA_DIR".to_owned(), dir.display().to_string())];
    let first = Muster::up_from(env.clone()).await;
    let admin = first
        .client(Transport::Http)
        .with_key(fs::read_to_string(dir.join("admin-key")).unwrap().trim());
    admin.ok("POST /agents", json!({"name": "kept"})).await;
    let mode = |name| fs::metadata(dir.join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [".", "admin-key", "postgres", "redis"].map(mode),
        [0o700, 0o600, 0o700, 0o700]
    );
    assert!(!first.process("up").output().contains(&admin.key));

    let rival = Process::muster(
        &["up", "--http", "127.0.0.1:0", "--grpc", "127.0.0.1:0"],
        &env,
    );
    assert!(
        !rival.wait().await.success() && rival.output().contains("another Muster is using"),
        "{}",
        rival.output()
    );

    first.process("up").signal(Signal::SIGTERM);
    assert!(first.process("up").wait().await.success());
    assert_eq!(servers_run_in(&dir), [false, false]);
    assert_eq!(
        pluck(
            &admin.on(&Muster::up_from(env).await).get("/agents").await["agents"],
            "name"
        ),
        ["kept"]
    );
}

#[tokio::test]
async fn two_run_side_by_side_and_a_killed_one_takes_its_servers_along() {
    let (plain, awkward) = (
        temp_path(),
        temp_path().join("a long path, with 'quotes' & spaces ".repeat(3)),
    );
    let (mut killed, other) = tokio::join!(
        Muster::up_from(Muster::env_with_own_servers(&plain)),
        Muster::up_from(Muster::env_with_own_servers(&awkward))
    );
    assert_eq!(servers_run_in(&plain), [true, true]);
    killed.kill("up");
    eventually("its servers have stopped", async || {
        (servers_run_in(&plain) == [false, false]).then_some(())
    })
    .await;
    other.agent().await.check_in(example_check_in()).await;
    other.process("up").signal(Signal::SIGINT);
    assert!(other.process("up").wait().await.success());
}

#[tokio::test]
async fn every_bad_setting_is_reported_at_once_and_no_password_is_shown() {
    let env = [
        ("MUSTER_DATABASE_URL", "mysql://user:hunter2@host/db"),
        ("MUSTER_RATE_LIMIT_PER_MINUTE", "lots"),
        ("MUSTER_REGISTRATION", "ajar"),
        ("MUSTER_SERVICE_KEY", "short"),
        ("MUSTER_ADMIN_KEY_FILE", "/nonexistent"),
    ];
    let process = Process::muster(&["serve", "ingest", "--grpc", "127.0.0.1:0"], &env);
    assert!(!process.wait().await.success());
    let output = process.output();
    let mut named: Vec<_> = output
        .lines()
        .skip(1)
        .filter_map(|line| line.split_whitespace().next()?.strip_prefix("MUSTER_"))
        .collect();
    named.sort();
    let expected = [
        "ADMIN_KEY",
        "DATABASE_URL",
        "RATE_LIMIT_PER_MINUTE",
        "REDIS_URL",
        "REGISTRATION",
        "RULES_URL",
        "SERVICE_KEY",
    ];
    assert!(named == expected && !output.contains("hunter2"), "{output}");
}

#[tokio::test]
async fn migrating_is_repeatable_concurrent_and_tolerates_a_newer_schema() {
    let muster = Muster::up().await;
    let db = muster.database().await;
    sqlx::raw_sql("DROP SCHEMA ingest CASCADE")
        .execute(&db)
        .await
        .unwrap();
    let together = [(); 3].map(|()| Process::muster(&["migrate"], &muster.env));
    for process in &together {
        assert!(process.wait().await.success(), "{}", process.output());
    }
    let later = "INSERT INTO ingest.migrations (version, description, success, checksum, execution_time) VALUES (9999, '', true, '', 0)";
    sqlx::raw_sql(later).execute(&db).await.unwrap();
    assert!(
        Process::muster(&["migrate"], &muster.env)
            .wait()
            .await
            .success()
    );
}
