//! What was acknowledged survives.

use std::sync::Mutex;

use futures_util::future::join_all;
use muster_test_support::{deployment::Muster, files::temp_path, time::eventually};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

/// Sends check-ins from eight agents, crashes the server in their midst, and finds each
/// acknowledged one afterwards.
async fn survives(crash: impl AsyncFn(&Muster)) {
    let env = Muster::env_with_own_servers(&temp_path());
    let muster = Muster::up_from(env.clone()).await;
    let agents = join_all((0..8).map(|_| muster.agent())).await;
    let acknowledged = Mutex::new(Vec::new());
    let load = agents.iter().map(async |agent| {
        for n in 0..400 {
            let check_in = json!({"mode": "merge", "kpis": {"n": n}});
            let reply = agent.call("POST /agents/me/checkins", check_in).await;

            match reply.status {
                200 | 202 => acknowledged.lock().unwrap().push((agent.id.clone(), n)),
                _ => return,
            }
        }

        panic!("the load ended before the crash");
    });
    let crash = async {
        eventually("the load is under way", async || {
            (acknowledged.lock().unwrap().len() >= 200).then_some(())
        })
        .await;

        crash(&muster).await;
    };

    tokio::join!(join_all(load), crash);

    let restarted = Muster::up_from(env).await;
    let acknowledged = acknowledged.into_inner().unwrap();
    for agent in agents.iter().map(|agent| agent.on(&restarted)) {
        let events = agent.list_all("/agents/me/history", "events").await;
        let stored: Vec<_> = events
            .iter()
            .map(|event| event["check_in"]["kpis"]["n"]["value"].as_i64().unwrap())
            .collect();
        let sent: Vec<_> = acknowledged
            .iter()
            .filter(|(id, _)| *id == agent.id)
            .map(|(_, n)| *n)
            .collect();

        // One more may have been stored without its answer getting out.
        assert!(
            stored.starts_with(&sent),
            "sent {sent:?}, stored {stored:?}"
        );
        assert!(
            stored.len() <= sent.len() + 1,
            "sent {sent:?}, stored {stored:?}"
        );
        let response = agent
            .check_in(json!({"mode": "new", "notes": "after"}))
            .await;
        assert_eq!(response["check_in_count"], 2);
    }
}

#[tokio::test]
async fn every_acknowledged_check_in_survives_kill_9() {
    survives(async |muster| muster.process("up").signal(Signal::SIGKILL)).await;
}

#[tokio::test]
async fn every_acknowledged_check_in_survives_a_crash_of_postgres_too() {
    survives(async |muster| {
        let pid_file = format!(
            "{}/postgres/data/postmaster.pid",
            muster.setting("MUSTER_DATA_DIR")
        );
        let contents = std::fs::read_to_string(pid_file).unwrap();
        let postgres = contents.lines().next().unwrap().parse().unwrap();

        // Postgres quits without writing anything out, and must recover from its log.
        kill(Pid::from_raw(postgres), Signal::SIGQUIT).unwrap();
        muster.process("up").signal(Signal::SIGKILL);
    })
    .await;
}
