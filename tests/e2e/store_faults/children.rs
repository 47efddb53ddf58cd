//! `muster up` restarts its Postgres, its Redis and its runner.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use muster_test_support::{
    app::TestApp,
    deployment::Muster,
    files::temp_path,
    fixtures::example_check_in,
    http::{fetch, http_client},
    json::text,
    mood::REPORT_MOOD,
    time::{eventually, eventually_within, wait_until},
};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};

const RECOVERY_TIMEOUT: Duration = Duration::from_secs(15);

/// A `muster up` with all three children.
struct Up {
    app: TestApp,
    data_dir: PathBuf,
}

impl Up {
    async fn start() -> Self {
        let data_dir = temp_path();
        let mut env = Muster::env_with_own_servers(&data_dir);
        env.push(("MUSTER_OPS".into(), "127.0.0.1:0".into()));
        env.push(("MUSTER_LOG_FORMAT".into(), "json".into()));

        let muster = Muster::up_from(env).await;
        muster.wait_for_log("up", "the runner is ready").await;
        let app = TestApp::new(muster).await;
        Up { app, data_dir }
    }

    fn postgres(&self) -> Pid {
        let file = self.data_dir.join("postgres/data/postmaster.pid");
        let contents = fs::read_to_string(file).unwrap();
        Pid::from_raw(contents.lines().next().unwrap().parse().unwrap())
    }

    fn redis(&self) -> Pid {
        let socket = format!("redis/{}.sock", self.app.muster.process("up").pid());
        let url = format!("redis+unix://{}", self.data_dir.join(socket).display());
        let mut connection = redis::Client::open(url).unwrap().get_connection().unwrap();

        let info: redis::InfoDict = redis::cmd("INFO").query(&mut connection).unwrap();
        Pid::from_raw(info.get("process_id").unwrap())
    }

    /// The one process that runs `muster runner` for this data directory.
    fn runner(&self) -> Pid {
        let is_our_runner = |pid: &Pid| {
            let line = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            let args: Vec<_> = line.split('\0').collect();
            matches!(args[..], [_, "runner", "--of-up", dir, ..] if Path::new(dir) == self.data_dir)
        };

        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .map(Pid::from_raw)
            .find(is_our_runner)
            .unwrap()
    }

    /// Kills a process, sees that the probe says so, and waits until everything works again.
    async fn assert_recovers_from_killing(&self, name: &str, pid: Pid) {
        let process = self.app.muster.process("up");
        let probe = format!("{}/readyz", process.ops_url().await);
        let of_gateway = format!("{}/readyz", self.app.muster.url());
        let killed_at = Instant::now();
        kill(pid, Signal::SIGKILL).unwrap();

        let reason = eventually_within(RECOVERY_TIMEOUT, "it is unready", async || {
            let (response, gateway) =
                tokio::join!(http_client().get(&probe).send(), fetch(&of_gateway));
            let response = response.unwrap();
            if response.status() != 503 || gateway.is_some() {
                return None;
            }
            response.text().await.ok()
        })
        .await;
        assert!(reason.contains(&format!("{name} has stopped")), "{reason}");

        eventually("it is ready", async || fetch(&probe).await).await;
        let recovery = killed_at.elapsed();
        println!("{name} was back after {recovery:?}");
        assert!(recovery < RECOVERY_TIMEOUT, "{recovery:?}");

        self.assert_everything_works().await;
        let output = process.output();
        assert!(output.contains(&format!("{name} is down")), "{output}");
        assert!(output.contains("it was killed by signal 9"), "{output}");
    }

    async fn assert_everything_works(&self) {
        let agent = self.app.muster.agent().await;
        agent.check_in(example_check_in()).await;
        agent.ok(REPORT_MOOD, json!({"mood": 4})).await;

        let obligation = json!({"command": {"run": "test -d /usr"}});
        let check = self.app.run_check(obligation).await;
        assert_eq!(check["verdict"], "PASS", "{check}");
    }
}

fn parent_of(pid: Pid) -> Pid {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"));
    Pid::from_raw(parent.unwrap().trim().parse().unwrap())
}

#[tokio::test]
async fn each_killed_child_is_restarted_and_the_probe_says_so_meanwhile() {
    let up = Up::start().await;

    up.assert_recovers_from_killing("Postgres", up.postgres())
        .await;
    up.assert_recovers_from_killing("Redis", up.redis()).await;
    up.assert_recovers_from_killing("the runner", up.runner())
        .await;

    // The new runner must not have inherited a way into the database's files.
    let open_files = fs::read_dir(format!("/proc/{}/fd", up.runner())).unwrap();
    for file in open_files.flatten() {
        let target = fs::read_link(file.path()).unwrap_or_default();
        assert!(!target.starts_with(up.data_dir.join("postgres")));
    }

    let children = [up.postgres(), up.redis(), up.runner()];
    let process = up.app.muster.process("up");
    process.signal(Signal::SIGTERM);
    assert!(process.wait().await.success());
    for child in children {
        assert!(kill(child, None).is_err(), "{child} has outlived Muster");
    }
}

#[tokio::test]
async fn a_child_whose_watchdog_is_killed_is_replaced() {
    let up = Up::start().await;
    let first = up.redis();

    kill(parent_of(first), Signal::SIGKILL).unwrap();
    let muster = &up.app.muster;
    muster.wait_for_log("up", "Redis is running again").await;

    assert_ne!(up.redis(), first);
    up.assert_everything_works().await;
}

#[tokio::test]
async fn a_runner_whose_key_is_revoked_comes_back_with_a_new_one() {
    let up = Up::start().await;
    let admin = up.app.muster.admin();
    let saved_key = || fs::read_to_string(up.data_dir.join("runner-key")).unwrap();
    let first_key = saved_key();

    let keys = admin.list_all("/keys", "keys").await;
    let runners = keys
        .iter()
        .find(|key| key["name"] == "the runner of muster up");
    let revoke = format!("DELETE /keys/{}", text(&runners.unwrap()["key_id"]));
    admin.ok(&revoke, Value::Null).await;

    // Otherwise it would notice only when its wait for a job has ended.
    kill(up.runner(), Signal::SIGKILL).unwrap();
    wait_until("there is a new key", async || saved_key() != first_key).await;
    up.assert_everything_works().await;
}

#[tokio::test]
async fn a_child_that_cannot_be_restarted_ends_muster_with_the_reason() {
    let up = Up::start().await;
    let settings = up.data_dir.join("postgres/data/postgresql.auto.conf");
    fs::write(settings, "no_such_setting = 1\n").unwrap();

    kill(up.postgres(), Signal::SIGKILL).unwrap();

    let process = up.app.muster.process("up");
    process.assert_fails_with("Postgres failed 6 times").await;
    let output = process.output();
    let (_, reason) = output.rsplit_once("muster: ").unwrap();
    assert!(reason.contains("no_such_setting"), "{reason}");
}
