//! What a runner reads, each past its limit, while the runner's memory is capped.

mod http;
mod reports;
mod repositories;

use muster_test_support::{app::TestApp, reply::assert_verdict};
use serde_json::json;

async fn capped_app() -> TestApp {
    let app = TestApp::with_runner("").await;
    app.muster.cap_memory();
    app
}

/// Asserts that the runner still checks claims, and that a command inherits the cap from it.
async fn assert_serves_under_the_cap(app: &TestApp) {
    let run = if cfg!(target_os = "linux") {
        "test $(ulimit -v) = 4194304"
    } else {
        "test -d ."
    };
    let check = app.run_check(json!({"command": {"run": run}})).await;
    assert_verdict(&check, "PASS", "");

    // `muster up` would start another runner in place of one that ran out of memory.
    let log = app.muster.process("up").output();
    assert!(!log.contains("memory allocation"), "{log}");
}
