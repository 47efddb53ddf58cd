//! Callers behind a load balancer, who work in rounds.
//!
//! In each round a caller registers an agent, who checks in, reports a mood and claims a task.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use futures_util::future::join_all;
use muster_test_support::{
    client::Client,
    deployment::{ADMIN_KEY, Muster},
    fixtures::{example_check_in, external, finding},
    json::{text, with_fields},
    mood::REPORT_MOOD,
    time::wait_until,
};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

const WORKERS: usize = 4;
const MAX_ROUNDS: usize = 1000;
const MAX_ATTEMPTS: usize = 600;
const RETRY_DELAY: Duration = Duration::from_millis(100);
const TIMEOUT_WITH_RETRIES: Duration = Duration::from_secs(2);
const TIMEOUT_WITHOUT_RETRIES: Duration = Duration::from_secs(60);

/// What a caller does when a request fails.
#[derive(Clone, Copy, PartialEq)]
pub enum OnFailure {
    Retry,
    FailTheTest,
}

/// A round that got through.
pub struct Round {
    pub agent_id: String,
    pub task_id: String,
}

pub struct Traffic {
    gateways: [Client; 2],
    in_rotation: [Cell<bool>; 2],
    person: Client,
    runner: Client,
    on_failure: OnFailure,
    /// Whether callers hang up on their first attempt.
    hangs_up: Cell<bool>,
    stopping: Cell<bool>,
    attempts: Cell<usize>,
    failed_attempts: Cell<usize>,
    rounds: RefCell<Vec<Round>>,
}

impl Traffic {
    pub async fn new(sets: &[Muster; 2], on_failure: OnFailure) -> Self {
        Traffic {
            gateways: sets.each_ref().map(Muster::admin),
            in_rotation: [Cell::new(true), Cell::new(true)],
            person: sets[0].client_with_role("person").await,
            runner: sets[0].client_with_role("runner").await,
            on_failure,
            hangs_up: Cell::new(false),
            stopping: Cell::new(false),
            attempts: Cell::new(0),
            failed_attempts: Cell::new(0),
            rounds: RefCell::default(),
        }
    }

    /// Keeps every worker busy from before `faults` begins until after it has ended.
    pub async fn run_during(&self, faults: impl Future<Output = ()>) {
        let worker = async |_| {
            for _ in 0..MAX_ROUNDS {
                if self.stopping.get() {
                    break;
                }
                self.round().await;
            }
        };
        let script = async {
            self.wait_for_progress().await;
            faults.await;
            self.wait_for_progress().await;
            self.stopping.set(true);
        };

        tokio::join!(join_all((0..WORKERS).map(worker)), script);
    }

    /// Has every worker do one more round.
    pub async fn run_one_round_each(&self) {
        join_all((0..WORKERS).map(|_| self.round())).await;
    }

    /// Waits for more rounds than can be under way, so that one has got through from start to end.
    pub async fn wait_for_progress(&self) {
        let goal = self.rounds.borrow().len() + WORKERS + 1;
        wait_until("the traffic flows", async || {
            self.rounds.borrow().len() >= goal
        })
        .await;
    }

    /// Waits for as many failed attempts as there are workers.
    pub async fn wait_for_failures(&self) {
        let goal = self.failed_attempts.get() + WORKERS;
        wait_until("the fault is felt", async || {
            self.failed_attempts.get() >= goal
        })
        .await;
    }

    pub fn remove_gateway(&self, set: usize) {
        self.in_rotation[set].set(false);
    }

    pub fn restore_gateway(&self, set: usize) {
        self.in_rotation[set].set(true);
    }

    /// Has callers hang up within milliseconds of the first attempt at each request.
    pub fn start_hanging_up(&self) {
        self.hangs_up.set(true);
    }

    pub fn stop_hanging_up(&self) {
        self.hangs_up.set(false);
    }

    /// Prints the totals, and returns the rounds.
    pub fn finish(self) -> Vec<Round> {
        let rounds = self.rounds.into_inner();

        println!(
            "{} rounds, {} requests, {} failed attempts",
            rounds.len(),
            self.attempts.get(),
            self.failed_attempts.get()
        );
        rounds
    }

    async fn round(&self) {
        let profile = json!({"name": "a"});
        let registered = self.send(ADMIN_KEY, "POST /agents", profile).await;
        let agent_key = text(&registered["api_key"]);

        for number in 0..3 {
            let check_in = with_fields(example_check_in(), json!({"notes": number.to_string()}));
            self.send(agent_key, "POST /agents/me/checkins", check_in)
                .await;
        }
        self.send(agent_key, REPORT_MOOD, json!({"mood": 3})).await;
        let task_id = self.make_a_false_claim(agent_key).await;

        self.rounds.borrow_mut().push(Round {
            agent_id: text(&registered["agent_id"]).into(),
            task_id,
        });
    }

    /// Takes a new task to a mismatch, and returns the task's id.
    async fn make_a_false_claim(&self, agent_key: &str) -> String {
        let task = json!({"title": "t", "obligations": [external("ci")]});
        let task = self.send(&self.person.key, "POST /tasks", task).await;
        let task_id = text(&task["task_id"]);

        let route = format!("POST /tasks/{task_id}/take");
        self.send(agent_key, &route, json!({})).await;

        let route = format!("POST /tasks/{task_id}/claims");
        let claim = json!({"asserts": {"ci": true}});
        let claimed = self.send(agent_key, &route, claim).await;

        let verification_id = text(&claimed["verification_id"]);
        let route = format!("POST /verifications/{verification_id}/findings");
        let findings = json!({"boundary": "ci", "findings": [finding("ci", "violated")]});
        self.send(&self.runner.key, &route, findings).await;

        task_id.into()
    }

    /// Sends a request until it is answered, under one idempotency key.
    async fn send(&self, key: &str, route: &str, body: Value) -> Value {
        let idempotency_key = Uuid::now_v7().to_string();
        let retries = self.on_failure == OnFailure::Retry;

        for attempt in 0..MAX_ATTEMPTS {
            let turn = self.attempts.replace(self.attempts.get() + 1);
            let client = self
                .gateway_for(turn)
                .with_key(key)
                .with_header("idempotency-key", &idempotency_key);
            let request = client.call(route, body.clone());

            match timeout(self.timeout_for(turn, attempt), request).await {
                Ok(reply) => match reply.status {
                    200 | 201 => return reply.body,
                    202 if retries => return reply.body,
                    // The mood was stored by an attempt whose answer was lost.
                    429 if route == REPORT_MOOD && attempt > 0 => return reply.body,
                    0 | 503 if retries => {}
                    _ => panic!("{route}: {reply:?}"),
                },
                Err(_) => assert!(retries, "{route} timed out"),
            }

            self.failed_attempts.update(|count| count + 1);
            sleep(RETRY_DELAY).await;
        }

        panic!("{route} never got through");
    }

    /// The gateways take turns, but for one that is out of rotation.
    fn gateway_for(&self, turn: usize) -> &Client {
        let set = turn % 2;

        if self.in_rotation[set].get() {
            &self.gateways[set]
        } else {
            &self.gateways[1 - set]
        }
    }

    fn timeout_for(&self, turn: usize, attempt: usize) -> Duration {
        match self.on_failure {
            OnFailure::FailTheTest => TIMEOUT_WITHOUT_RETRIES,
            OnFailure::Retry if self.hangs_up.get() && attempt == 0 => {
                Duration::from_millis(turn as u64 % 16)
            }
            OnFailure::Retry => TIMEOUT_WITH_RETRIES,
        }
    }
}
