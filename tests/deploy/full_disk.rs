//! `muster up` on a disk that fills, and is then freed.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::PathBuf,
    time::{Duration, Instant},
};

use muster_test_support::{
    deployment::Muster,
    files::temp_dir,
    fixtures::example_check_in,
    http::fetch,
    json::pluck,
    time::{eventually_within, wait_until},
    tools::{output_of, tool},
};
use nix::sys::signal::Signal;
use serde_json::json;
use sqlx::{Connection, PgConnection, raw_sql};

const DISK_BYTES: u64 = 192 * 1024 * 1024;
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(15);

/// More failed restarts than Muster would otherwise put up with.
const RESTARTS_TO_WAIT_FOR: usize = 7;

/// A small file system in memory, which is unmounted when this is dropped.
struct SmallDisk {
    dir: PathBuf,
}

impl SmallDisk {
    fn mount() -> Self {
        let dir = temp_dir();
        let size = format!("size={DISK_BYTES}");
        let args = ["-t", "tmpfs", "-o", &size, "tmpfs"];

        output_of(tool("mount").args(args).arg(&dir));
        SmallDisk { dir }
    }

    /// Takes whatever room is left.
    fn fill(&self) {
        let mut options = File::options();
        let mut filler = options
            .create(true)
            .append(true)
            .open(self.filler())
            .unwrap();

        let full = io::copy(&mut io::repeat(0).take(DISK_BYTES), &mut filler).unwrap_err();
        assert_eq!(full.kind(), io::ErrorKind::StorageFull);
    }

    fn free(&self) {
        fs::remove_file(self.filler()).unwrap();
    }

    fn filler(&self) -> PathBuf {
        self.dir.join("filler")
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = tool("umount").arg("--lazy").arg(&self.dir).status();
    }
}

/// Makes Postgres need new files for its log, as some minutes of traffic would.
async fn write_until_postgres_fails(url: &str) {
    const USE_UP_A_FILE: &str = "SELECT pg_logical_emit_message(true, 'test', ''), pg_switch_wal()";

    let mut connection = PgConnection::connect(url).await.unwrap();
    for _ in 0..100 {
        if raw_sql(USE_UP_A_FILE)
            .execute(&mut connection)
            .await
            .is_err()
        {
            return;
        }
    }
    panic!("Postgres did not run out of room");
}

#[tokio::test]
#[ignore = "needs root, to mount a small file system"]
async fn muster_waits_out_a_full_disk_and_loses_nothing() {
    let disk = SmallDisk::mount();
    let data_dir = disk.dir.join("data");
    let mut env = Muster::env_with_own_servers(&data_dir);
    env.push(("MUSTER_OPS".into(), "127.0.0.1:0".into()));
    env.push(("MUSTER_LOG_FORMAT".into(), "json".into()));

    let muster = Muster::up_from(env).await;
    let process = muster.process("up");
    let probe = format!("{}/readyz", process.ops_url().await);
    let agent = muster.agent_with(json!({"name": "kept"})).await;

    disk.fill();
    let socket_dir = data_dir.join("postgres");
    let url = format!(
        "postgres://muster@localhost/postgres?host={}",
        socket_dir.display()
    );
    write_until_postgres_fails(&url).await;
    wait_until("Postgres has failed again and again", async || {
        // Postgres frees a little as it ends, and whatever filled the disk would take that too.
        disk.fill();
        process.output().matches("is full").count() >= RESTARTS_TO_WAIT_FOR
    })
    .await;
    assert_eq!(fetch(&probe).await, None);

    disk.free();
    let freed_at = Instant::now();
    eventually_within(RECOVERY_TIMEOUT, "it is ready", async || {
        fetch(&probe).await
    })
    .await;
    agent.check_in(example_check_in()).await;
    println!("a check-in was taken after {:?}", freed_at.elapsed());

    let fleet = muster.admin().get("/agents").await;
    assert_eq!(pluck(&fleet["agents"], "name"), ["kept"]);

    process.signal(Signal::SIGTERM);
    assert!(process.wait().await.success());
}
