//! Ordinary check-ins, each of which must succeed, beside one caller that misbehaves.

use std::{future::pending, time::Duration};

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    client::{Client, Transport},
    deployment::Muster,
    fixtures::{example_check_in, external},
    json::text,
    misbehaving::{
        FINDINGS_ROUTE, HUGE_FRAME, UNFINISHED_POST, gzip_bomb, hold_connections, send_frame,
    },
    otlp::{Wire, Workload},
    repo::Repo,
    tools::{output_of, tool},
};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{fleet, telemetry::RECORDS_IN_A_BATCH};

/// More than a server has places for.
const TOO_MANY: usize = 600;
/// More than it has places for among exports.
const TOO_MANY_EXPORTS: usize = 150;
/// The pause between a neighbour's cheap requests, whose client shares the cores.
const SHORT_PAUSE: Duration = Duration::from_millis(5);
const SECOND: Duration = Duration::from_secs(1);

/// Writes a report of 200,000 tests, and leaves 20,000 files behind.
const LARGE_SUITE: &str = "\
mkdir junk && (cd junk && seq 20000 | xargs touch)
{ echo '<testsuite>'; seq -f '<testcase name=\"t%g\"/>' 200000; echo '</testsuite>'; } >junit.xml
test -s junit.xml";

#[derive(Clone, Copy)]
pub enum Neighbour {
    None,
    LongPolls,
    UnfinishedPosts,
    HugeHeaders,
    LockedRow,
    Reports,
    GzipBombs,
    HugeFrames,
    Exports,
    KilledRunner,
    FillingCheck,
    QueuedClaims,
    LargeJob,
}

pub const ALL: [(&str, Neighbour); 13] = [
    ("no neighbour", Neighbour::None),
    ("600 long polls", Neighbour::LongPolls),
    ("600 unfinished POSTs", Neighbour::UnfinishedPosts),
    ("headers of 17 and 100 kB", Neighbour::HugeHeaders),
    ("an agent whose row is locked", Neighbour::LockedRow),
    ("48 reports of ten years at once", Neighbour::Reports),
    ("gzip that inflates to 16 MB", Neighbour::GzipBombs),
    ("frames that claim 4 GiB", Neighbour::HugeFrames),
    ("a flood of exports", Neighbour::Exports),
    ("a runner that is killed", Neighbour::KilledRunner),
    (
        "checks that fill the disk and /dev/shm",
        Neighbour::FillingCheck,
    ),
    ("50 queued claims", Neighbour::QueuedClaims),
    ("a job of 200,000 tests", Neighbour::LargeJob),
];

impl Neighbour {
    /// Goes on until it is dropped. `veteran` is the number of an agent with a long history.
    pub async fn misbehave(self, app: &TestApp, veteran: usize) {
        let muster = &app.muster;
        let stranger = muster.client(Transport::Http);

        match self {
            Neighbour::None => {}
            Neighbour::LongPolls => hold_long_polls(app).await,
            Neighbour::UnfinishedPosts => loop {
                let _held = hold_connections(muster, TOO_MANY, UNFINISHED_POST).await;
                sleep(5 * SECOND).await;
            },
            Neighbour::HugeHeaders => send_huge_headers(&stranger).await,
            Neighbour::LockedRow => check_in_under_a_lock(app).await,
            Neighbour::Reports => ask_for_reports(&stranger.with_key(&fleet::key(veteran))).await,
            Neighbour::GzipBombs => send_bombs(&stranger).await,
            Neighbour::HugeFrames => loop {
                let path = "/muster.ingest.v1.AgentService/RegisterAgent";
                send_frame(&muster.grpc["ingest"], path, HUGE_FRAME).await;
                sleep(SHORT_PAUSE).await;
            },
            Neighbour::Exports => flood_with_exports(app).await,
            Neighbour::KilledRunner => kill_runner(muster).await,
            Neighbour::FillingCheck => {
                for folder in [".", "/dev/shm"].iter().cycle().take(10) {
                    let run = format!("head -c 1G /dev/zero >{folder}/fill");
                    app.run_check(json!({"command": {"run": run}})).await;
                }
            }
            Neighbour::QueuedClaims => queue_claims(app).await,
            Neighbour::LargeJob => run_large_job(app).await,
        }
        pending().await
    }
}

async fn hold_long_polls(app: &TestApp) {
    let claimed = app.claim_new_task(external("ci"), json!({})).await;
    let id = text(&claimed["verification_id"]);
    let route = format!("GET /verifications/{id}?wait_seconds=300");

    let poll = async |_| {
        loop {
            app.agent.call(&route, Value::Null).await;
            sleep(5 * SECOND).await;
        }
    };
    join_all((0..TOO_MANY).map(poll)).await;
}

async fn send_huge_headers(stranger: &Client) {
    for bytes in [17_000, 100_000].into_iter().cycle() {
        let sender = stranger.with_key(&"a".repeat(bytes));
        sender.call("GET /agents/me", Value::Null).await;
        sleep(SHORT_PAUSE).await;
    }
}

async fn check_in_under_a_lock(app: &TestApp) {
    app.agent.check_in(example_check_in()).await;

    let mut blocker = app.muster.database().await.begin().await.unwrap();
    sqlx::query("SELECT FROM ingest.states WHERE agent_id = $1::uuid FOR UPDATE")
        .bind(&app.agent.id)
        .execute(&mut *blocker)
        .await
        .unwrap();

    let check_in = async |number| {
        sleep(number * SECOND / 10).await;
        let route = "POST /agents/me/checkins";
        app.agent.call(route, example_check_in()).await;
    };
    join_all((0..200).map(check_in)).await;
}

async fn ask_for_reports(veteran: &Client) {
    for path in ["/agents/me/report", "/agents/me/report?max_points=1"]
        .iter()
        .cycle()
    {
        let route = format!("GET {path}");
        join_all((0..48).map(|_| veteran.call(&route, Value::Null))).await;
    }
}

async fn send_bombs(stranger: &Client) {
    let bomb = tokio::task::spawn_blocking(gzip_bomb).await.unwrap();
    loop {
        let reply = stranger.send_http(FINDINGS_ROUTE, bomb.clone()).await;
        reply.assert_refused(401, "unauthenticated");
        sleep(SHORT_PAUSE).await;
    }
}

/// A sender that is refused waits a second, as `Retry-After` asks.
async fn flood_with_exports(app: &TestApp) {
    let workload = Workload::new(Wire::Protobuf, RECORDS_IN_A_BATCH);
    let exporter = app.muster.exporter(&app.agent, Wire::Protobuf);

    let send = async |sender_number| {
        loop {
            let answer = exporter.send_batch(&workload.batch(sender_number)).await;
            if answer.is_retryable() {
                sleep(SECOND).await;
            } else {
                answer.assert_accepted();
            }
        }
    };
    join_all((0..TOO_MANY_EXPORTS).map(send)).await;
}

async fn kill_runner(muster: &Muster) {
    sleep(3 * SECOND).await;

    let parent = muster.process("up").pid().to_string();
    let child = output_of(tool("pgrep").args(["-P", &parent, "-f", " runner"]));
    kill(
        Pid::from_raw(child.trim().parse().unwrap()),
        Signal::SIGKILL,
    )
    .unwrap();
}

async fn queue_claims(app: &TestApp) {
    let obligation = json!({"id": "it", "command": {"run": "sleep 2 && test -d /tmp"}});
    let claim = async |_| {
        let policy = json!({"obligations": [obligation]});
        let task = app.start_pinned_task(policy).await;
        app.claim(&task, json!({})).await;
    };
    join_all((0..50).map(claim)).await;
}

async fn run_large_job(app: &TestApp) {
    let repo = Repo::new(&[("README", "")]);
    let must_fix: Vec<_> = (1..=100).map(|number| format!("t{number}")).collect();
    let check = json!({"run": LARGE_SUITE, "report": "junit.xml", "must_fix": must_fix});
    let policy = json!({"repo": repo.dir, "obligations": [{"id": "it", "tests": check}]});

    let task = app.start_pinned_task(policy).await;
    for number in 0..10 {
        let commit = repo.commit(&[("README", &number.to_string())]);
        app.claim_and_wait(&task, json!({"commit": commit})).await;
    }
}
