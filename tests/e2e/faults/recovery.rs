//! The faults, one after another, and a rolling restart.

use futures_util::future::join_all;
use muster::local::{self, DataDir};
use muster_test_support::{
    deployment::{Muster, PROCESSES},
    files::temp_path,
    http::fetch,
    process::Process,
    proxy::PostgresProxy,
    time::{clear_of_midnight, wait_until},
};
use nix::sys::signal::Signal;
use serde_json::Value;
use sqlx::PgPool;

use super::{
    stored::assert_all_stored,
    traffic::{OnFailure, Traffic},
};

#[tokio::test]
async fn nothing_is_lost_or_doubled_when_parts_fail_and_all_recovers_by_itself() {
    clear_of_midnight().await;
    let data = DataDir::open(&temp_path()).unwrap();
    let postgres = local::postgres(&data).await.unwrap();
    let redis = local::redis(&data).await.unwrap();
    let database_url = postgres.url().to_owned();
    let proxy = PostgresProxy::start(&database_url).await;

    let mut sets = Muster::unstarted(&[
        ("MUSTER_DATABASE_URL", &database_url),
        ("MUSTER_REDIS_URL", redis.url()),
        ("MUSTER_MOOD_RECONSIDER_SECONDS", "1"),
    ])
    .await;
    let through_proxy = ("MUSTER_DATABASE_URL".into(), proxy.url.clone());
    sets[0].env.push(through_proxy);
    join_all(sets.iter_mut().map(Muster::start_all)).await;

    let traffic = Traffic::new(&sets, OnFailure::Retry).await;
    let mut restarted_servers = Vec::new();
    let faults = async {
        kill_each_process(&mut sets, &traffic).await;

        drop(postgres);
        traffic.wait_for_failures().await;
        restarted_servers.push(local::postgres(&data).await.unwrap());
        traffic.wait_for_progress().await;

        // Only moods need Redis, so each caller gets as far as its mood.
        drop(redis);
        traffic.wait_for_failures().await;
        let agent = sets[1].agent().await;
        assert_eq!(agent.call("GET /agents/me", Value::Null).await.status, 200);
        restarted_servers.push(local::redis(&data).await.unwrap());

        proxy.stall();
        traffic.wait_for_failures().await;
        proxy.resume();
        traffic.wait_for_progress().await;

        freeze_each_writer(&sets[1], &traffic).await;
        hang_up_for_a_while(&traffic).await;
    };
    traffic.run_during(faults).await;

    // The set whose connections stalled must be able to do it all alone.
    for name in PROCESSES {
        sets[1].kill(name);
    }
    traffic.remove_gateway(1);
    traffic.run_one_round_each().await;

    let db = PgPool::connect(&database_url).await.unwrap();
    assert_all_stored(&traffic.finish(), &sets[0], &db).await;
}

async fn kill_each_process(sets: &mut [Muster; 2], traffic: &Traffic) {
    for set in sets {
        for name in PROCESSES {
            set.kill(name);
            traffic.wait_for_progress().await;
            set.start(name).await;
        }
    }
}

/// A frozen process keeps its sockets open, and whatever locks it held.
async fn freeze_each_writer(set: &Muster, traffic: &Traffic) {
    for name in ["ingest", "verification"] {
        set.process(name).signal(Signal::SIGSTOP);
        traffic.wait_for_progress().await;
        set.process(name).signal(Signal::SIGCONT);
    }
}

async fn hang_up_for_a_while(traffic: &Traffic) {
    traffic.start_hanging_up();
    for _ in 0..3 {
        traffic.wait_for_progress().await;
    }
    traffic.stop_hanging_up();
}

#[tokio::test]
async fn a_rolling_restart_fails_no_request() {
    clear_of_midnight().await;

    // Connections also reach their age limit, again and again, with calls in flight.
    let mut sets = Muster::unstarted(&[("MUSTER_CONNECTION_AGE_SECONDS", "1")]).await;
    for set in &mut sets {
        set.start_all().await;

        // Services need no notice. A load balancer does, before a gateway stops listening.
        set.kill("gateway");
        let notice = ("MUSTER_SHUTDOWN_DELAY_SECONDS".into(), "3".into());
        set.env.push(notice);
        set.start("gateway").await;
    }

    let traffic = Traffic::new(&sets, OnFailure::FailTheTest).await;
    let rollout = async {
        for name in PROCESSES {
            for (index, set) in sets.iter_mut().enumerate() {
                begin_shutdown(set.process(name)).await;
                if name == "gateway" {
                    traffic.remove_gateway(index);
                }
                assert!(set.process(name).wait().await.success());

                set.start(name).await;
                traffic.restore_gateway(index);
                traffic.wait_for_progress().await;
            }
        }
    };
    traffic.run_during(rollout).await;

    let db = sets[0].database().await;
    assert_all_stored(&traffic.finish(), &sets[0], &db).await;
}

/// Asks a ready process to stop, and waits for its readiness probe to fail.
async fn begin_shutdown(process: &Process) {
    let probe = format!("{}/readyz", process.ops_url().await);
    assert!(fetch(&probe).await.is_some());

    process.signal(Signal::SIGTERM);
    wait_until("it is unready", async || fetch(&probe).await.is_none()).await;
}
