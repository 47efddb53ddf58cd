//! Checks that write too much. Each writes a bounded amount, and then waits to be stopped.

use muster_test_support::{
    app::TestApp,
    files::{temp_dir, temp_file},
    http::spare_address,
    process::Process,
    reply::assert_verdict,
};
use serde_json::{Value, json};

/// A check that writes this many files of 1 MB in `dir`.
fn writes(dir: &str, megabytes: u32) -> Value {
    let run = format!(
        "for n in $(seq {megabytes}); do head -c 1M /dev/zero > {dir}/$n; done; sleep 30; false"
    );
    json!({"command": {"run": run}})
}

#[tokio::test]
async fn many_small_files_are_stopped_at_the_cap_wherever_they_are_written() {
    let app = TestApp::with_runner("limits = { disk_mb = 8 }").await;
    app.muster.cap_memory();

    for dir in [".", "/tmp", "/dev/shm"] {
        let check = app.run_check(writes(dir, 12)).await;
        assert_verdict(&check, "UNKNOWN", "8 MB of files");
    }

    let elsewhere = "! touch /dev/left && ! touch /left && ! touch /var/tmp/left";
    let check = app.run_check(json!({"command": {"run": elsewhere}})).await;
    assert_verdict(&check, "PASS", "");
}

#[tokio::test]
async fn on_a_disk_that_is_short_of_room_only_a_check_that_writes_much_is_stopped() {
    let disk = nix::sys::statvfs::statvfs(&temp_dir()).unwrap();
    let free_mb = (u128::from(disk.blocks_available()) * u128::from(disk.fragment_size())) >> 20;
    let limits = format!("limits = {{ min_free_mb = {} }}", free_mb * 3 / 2);
    let app = TestApp::with_runner(&limits).await;
    app.muster.cap_memory();

    let greedy = app.run_check(writes(".", 24)).await;
    assert_verdict(&greedy, "UNKNOWN", "of the runner's disk free");

    let modest = json!({"command": {"run": "sleep 0.5 && touch small"}});
    assert_verdict(&app.run_check(modest).await, "PASS", "");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn files_on_a_tmpfs_count_as_memory() {
    let app = TestApp::up().await;
    let in_memory = tempfile::tempdir_in("/dev/shm").unwrap();
    let dir = in_memory.path().to_str().unwrap();
    let config = temp_file("limits = { memory_mb = 20 }");
    let url = format!("http://{}", app.muster.grpc["verification"]);
    let _runner = Process::muster(
        &["runner", "--config", &config, "--dir", dir],
        &[
            ("MUSTER_RUNNER_KEY", &app.runner.key),
            ("MUSTER_VERIFICATION_URL", &url),
        ],
    );

    let check = app.run_check(writes("/dev/shm", 30)).await;

    assert_verdict(&check, "UNKNOWN", "20 MB of memory");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_executor_holds_the_directories_that_it_clears_to_the_runners_cap() {
    let app = TestApp::up().await;
    let address = spare_address();
    let shared = temp_dir().display().to_string();
    let cleared = temp_dir().display().to_string();
    let args = [
        "executor", "--listen", &address, "--shared", &shared, "--clear", &cleared,
    ];
    let _executor = Process::muster(&args, &[("CI", "true")]);
    let limits = "limits = { disk_mb = 8 }";
    let _runner = app.spawn_runner(&app.runner.key, limits, &["--executor", &address], &[]);

    let check = app.run_check(writes(&cleared, 12)).await;

    assert_verdict(&check, "UNKNOWN", "8 MB of files");
}
