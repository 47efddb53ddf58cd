//! Two replicas of every service under load, while things break.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use futures_util::future::join_all;
use muster::local::{self, DataDir};
use muster_proto::rules::v1::Event;
use muster_rulebook::{Cached, Ledger, Summary};
use muster_test_support::{
    client::Client,
    deployment::{ADMIN_KEY, Muster, PROCESSES},
    files::temp_path,
    fixtures::{example_check_in, external, finding},
    http::fetch,
    json::{text, with_fields},
    mood::REPORT_MOOD,
    proxy::PostgresProxy,
    reply::Reply,
    time::{clear_of_midnight, eventually},
};
use nix::sys::signal::Signal;
use prost::Message;
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::time::{sleep, timeout};

const WORKERS: usize = 4;
const MAX_ROUNDS: usize = 1000;

/// Callers behind a load balancer. In each round one registers an agent, who checks in, gives a mood and claims a task.
struct Traffic {
    gateways: [Client; 2],
    in_rotation: [Cell<bool>; 2],
    person: Client,
    runner: Client,
    /// Without this, any failure fails the test.
    retries: bool,
    /// Callers hang up on their first attempt.
    hasty: Cell<bool>,
    sent: Cell<usize>,
    failed: Cell<usize>,
    /// Each finished round's agent and task.
    done: RefCell<Vec<(Client, String)>>,
    ending: Cell<bool>,
}

impl Traffic {
    async fn to(sets: &[Muster; 2], retries: bool) -> Self {
        Traffic {
            gateways: sets.each_ref().map(Muster::admin),
            in_rotation: [true, true].map(Cell::new),
            person: sets[0].client_with_role("person").await,
            runner: sets[0].client_with_role("runner").await,
            retries,
            hasty: Cell::default(),
            sent: Cell::default(),
            failed: Cell::default(),
            done: RefCell::default(),
            ending: Cell::default(),
        }
    }

    /// Sends until there is an answer, as one request under one idempotency key.
    async fn send(&self, key: &str, route: &str, body: Value) -> Value {
        let once = uuid::Uuid::now_v7().to_string();
        for attempt in 0..600 {
            let turn = self.sent.replace(self.sent.get() + 1);
            let gateway = &self.gateways[if self.in_rotation[turn % 2].get() {
                turn % 2
            } else {
                1 - turn % 2
            }];
            let patience = match (self.retries, self.hasty.get() && attempt == 0) {
                (false, _) => 60_000,
                (true, false) => 2000,
                (true, true) => turn as u64 % 16,
            };
            let client = gateway.with_key(key).with_header("idempotency-key", &once);
            match timeout(
                Duration::from_millis(patience),
                client.call(route, body.clone()),
            )
            .await
            .ok()
            {
                Some(Reply {
                    status: 200 | 201,
                    body,
                    ..
                }) => return body,
                Some(Reply {
                    status: 202, body, ..
                }) if self.retries => return body,
                // The mood was stored by an attempt whose answer was lost.
                Some(Reply {
                    status: 429, body, ..
                }) if route == REPORT_MOOD && attempt > 0 => return body,
                None
                | Some(Reply {
                    status: 0 | 503, ..
                }) if self.retries => self.failed.set(self.failed.get() + 1),
                other => panic!("{route}: {other:?}"),
            }
            sleep(Duration::from_millis(100)).await;
        }
        panic!("{route} never got through");
    }

    async fn round(&self) {
        let agent = self.gateways[0].with_issued_key(
            &self
                .send(ADMIN_KEY, "POST /agents", json!({"name": "a"}))
                .await,
        );
        for n in 0..3 {
            self.send(
                &agent.key,
                "POST /agents/me/checkins",
                with_fields(example_check_in(), json!({"notes": n.to_string()})),
            )
            .await;
        }
        self.send(&agent.key, REPORT_MOOD, json!({"mood": 3})).await;
        let task = self
            .send(
                &self.person.key,
                "POST /tasks",
                json!({"title": "t", "obligations": [external("ci")]}),
            )
            .await;
        let task = format!("/tasks/{}", text(&task["task_id"]));
        self.send(&agent.key, &format!("POST {task}/take"), json!({}))
            .await;
        let claim = self
            .send(
                &agent.key,
                &format!("POST {task}/claims"),
                json!({"asserts": {"ci": true}}),
            )
            .await;
        let route = format!(
            "POST /verifications/{}/findings",
            text(&claim["verification_id"])
        );
        self.send(
            &self.runner.key,
            &route,
            json!({"boundary": "ci", "findings": [finding("ci", "violated")]}),
        )
        .await;
        self.done.borrow_mut().push((agent, task));
    }

    async fn during(&self, trouble: impl Future<Output = ()>) {
        let worker = async |_| {
            for _ in (0..MAX_ROUNDS).take_while(|_| !self.ending.get()) {
                self.round().await;
            }
        };
        tokio::join!(join_all((0..WORKERS).map(worker)), async {
            self.flows().await;
            trouble.await;
            self.flows().await;
            self.ending.set(true);
        });
    }

    /// Waits for whole rounds to get through.
    async fn flows(&self) {
        let goal = self.done.borrow().len() + WORKERS + 1;
        eventually("the traffic flows", async || {
            (self.done.borrow().len() >= goal).then_some(())
        })
        .await;
    }

    async fn fails(&self) {
        let goal = self.failed.get() + WORKERS;
        eventually("the fault is felt", async || {
            (self.failed.get() >= goal).then_some(())
        })
        .await;
    }

    /// Every acknowledged write is there once, and all that derives from them agrees.
    async fn is_all_stored(&self, muster: &Muster, db: &PgPool) {
        let (done, admin) = (self.done.take(), muster.admin());
        let unsettled = "SELECT (SELECT count(*) FROM verification.news) + count(*) FROM ingest.states WHERE summary_events < events";
        let count = async |sql: &'static str| {
            sqlx::query_scalar::<_, i64>(sql)
                .fetch_one(db)
                .await
                .unwrap() as usize
        };
        eventually("the background work is done", async || {
            (count(unsettled).await == 0).then_some(())
        })
        .await;
        for (agent, task) in &done {
            let events = admin
                .list_all(&format!("/agents/{}/history", agent.id), "events")
                .await;
            let kinds = events.iter().map(|event| {
                event["check_in"]["notes"]
                    .as_str()
                    .or(event["mismatch"]["task_id"].as_str())
            });
            assert_eq!(
                Vec::from_iter(kinds),
                ["0", "1", "2", &task["/tasks/".len()..]].map(Some)
            );
        }
        let moods = "SELECT (SELECT count(*) FROM mood_index.entries) + coalesce(sum(count + withheld), 0)::bigint FROM mood_index.batches";
        let (tasks, receipts) = (
            "SELECT count(*) FROM verification.tasks",
            "SELECT count(*) FROM verification.log",
        );
        assert_eq!(
            [
                count(moods).await,
                count(tasks).await,
                count(receipts).await
            ],
            [done.len(), done.len(), 2 * done.len()]
        );
        muster.assert_log_intact().await;

        let states = "SELECT ledger, summary, array_agg(body ORDER BY position) FROM ingest.states JOIN ingest.events USING (agent_id) GROUP BY 1, 2, agent_id";
        let states = sqlx::query_as::<_, (Vec<u8>, Vec<u8>, Vec<Vec<u8>>)>(states)
            .fetch_all(db)
            .await
            .unwrap();
        assert_eq!(states.len(), done.len());
        for (stored_ledger, stored_summary, bodies) in states {
            let (mut ledger, mut summary) = (Ledger::default(), Summary::default());
            for event in bodies
                .iter()
                .map(|body| (&Event::decode(&body[..]).unwrap()).into())
            {
                ledger.record(&event);
                summary.apply(&event);
            }
            assert_eq!(
                (stored_ledger, stored_summary),
                (ledger.to_bytes(), summary.to_bytes())
            );
        }
        println!(
            "{} rounds, {} requests, {} failed attempts",
            done.len(),
            self.sent.get(),
            self.failed.get()
        );
    }
}

#[tokio::test]
async fn nothing_is_lost_or_doubled_when_parts_fail_and_all_recovers_by_itself() {
    clear_of_midnight().await;
    let data = DataDir::open(&temp_path()).unwrap();
    let (postgres, redis) = (
        local::postgres(&data).await.unwrap(),
        local::redis(&data).await.unwrap(),
    );
    let (url, link) = (
        postgres.url().to_owned(),
        PostgresProxy::start(postgres.url()).await,
    );
    let mut sets = Muster::unstarted(&[
        ("MUSTER_DATABASE_URL", &url),
        ("MUSTER_REDIS_URL", redis.url()),
        ("MUSTER_MOOD_RECONSIDER_SECONDS", "1"),
    ])
    .await;
    sets[0]
        .env
        .push(("MUSTER_DATABASE_URL".into(), link.url.clone()));
    join_all(sets.iter_mut().map(Muster::start_all)).await;

    let (traffic, mut restarted) = (Traffic::to(&sets, true).await, Vec::new());
    let trouble = async {
        for (set, name) in [0, 1]
            .into_iter()
            .flat_map(|set| PROCESSES.map(|name| (set, name)))
        {
            sets[set].kill(name);
            traffic.flows().await;
            sets[set].start(name).await;
        }

        drop(postgres);
        traffic.fails().await;
        restarted.push(local::postgres(&data).await.unwrap());
        traffic.flows().await;

        // Only moods need Redis, so each caller gets as far as its mood.
        drop(redis);
        traffic.fails().await;
        assert!(
            sets[1]
                .agent()
                .await
                .call("GET /agents/me", Value::Null)
                .await
                .status
                == 200
        );
        restarted.push(local::redis(&data).await.unwrap());

        link.stall();
        traffic.fails().await;
        link.resume();
        traffic.flows().await;

        // A frozen process keeps its sockets open, and whatever locks it held.
        for name in ["ingest", "verification"] {
            sets[1].process(name).signal(Signal::SIGSTOP);
            traffic.flows().await;
            sets[1].process(name).signal(Signal::SIGCONT);
        }

        traffic.hasty.set(true);
        for _ in 0..3 {
            traffic.flows().await;
        }
        traffic.hasty.set(false);
    };
    traffic.during(trouble).await;

    // The set whose link stalled must be able to do it all alone.
    PROCESSES.iter().for_each(|name| sets[1].kill(name));
    traffic.in_rotation[1].set(false);
    join_all((0..WORKERS).map(|_| traffic.round())).await;
    traffic
        .is_all_stored(&sets[0], &PgPool::connect(&url).await.unwrap())
        .await;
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
        set.env
            .push(("MUSTER_SHUTDOWN_DELAY_SECONDS".into(), "3".into()));
        set.start("gateway").await;
    }
    let traffic = Traffic::to(&sets, false).await;
    let rollout = async {
        for (name, set) in PROCESSES
            .into_iter()
            .flat_map(|name| [(name, 0), (name, 1)])
        {
            let (process, probe) = (
                sets[set].process(name),
                sets[set].process(name).ops_url().await + "/readyz",
            );
            assert!(fetch(&probe).await.is_some());
            process.signal(Signal::SIGTERM);
            eventually("it is unready", async || {
                fetch(&probe).await.is_none().then_some(())
            })
            .await;
            traffic.in_rotation[set].set(name != "gateway");
            assert!(process.wait().await.success());
            sets[set].start(name).await;
            traffic.in_rotation[set].set(true);
            traffic.flows().await;
        }
    };
    traffic.during(rollout).await;
    traffic
        .is_all_stored(&sets[0], &sets[0].database().await)
        .await;
}
