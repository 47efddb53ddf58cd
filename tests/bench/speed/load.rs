//! The loads. Each ends by finding in the database all that was acknowledged.

use std::{
    cell::Cell,
    ops::Range,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use muster_test_support::{
    client::Transport,
    deployment::Muster,
    files::temp_file,
    fixtures::{example_check_in, finding},
    tools::{output_of, postgres_program, tool},
};
use serde_json::json;
use sqlx::PgPool;
use tokio::sync::{Mutex, mpsc};

use crate::{
    callers::{Caller, Http, Mode},
    fleet,
};

pub const CONNECTIONS: usize = 32;
const WARM_UP: Duration = Duration::from_secs(2);
pub const RUN: Duration = Duration::from_secs(8);

/// A step that visits every agent, and not in the order in which their rows were written.
const STRIDE: usize = 7919;

/// The length of a UUID as text.
const ID_LENGTH: usize = 36;

/// Agents take turns, and each alternates between a new check-in and a merge.
pub struct Turns {
    keys: Vec<String>,
    /// The numbers of the agents.
    numbers: Range<usize>,
    /// How many daily check-ins each agent had at the start.
    days: i64,
    /// How many turns have been taken.
    taken: Cell<usize>,
}

impl Turns {
    pub fn new(numbers: Range<usize>, days: i64) -> Self {
        Turns {
            keys: numbers.clone().map(fleet::key).collect(),
            numbers,
            days,
            taken: Cell::new(0),
        }
    }

    fn agent_of(&self, turn: usize) -> usize {
        turn * STRIDE % self.keys.len()
    }

    /// Sends the next agent's check-in.
    pub async fn take(&self, caller: &mut Caller) {
        let turn = self.taken.replace(self.taken.get() + 1);
        let agent = self.agent_of(turn);
        let visit = turn / self.keys.len();

        // Even agents begin with a new check-in, and odd ones with a merge.
        let mode = if (agent + visit) % 2 == 1 {
            Mode::Merge
        } else {
            Mode::New
        };

        let opened = (visit + 2 - agent % 2) / 2;
        let count = self.days + opened as i64;

        caller.check_in(&self.keys[agent], mode, count).await;
    }

    /// Asserts that each agent has one new event for each turn that it took.
    pub async fn assert_all_stored(&self, db: &PgPool) {
        let sql = "SELECT count(position)
                   FROM generate_series($1::bigint, $2 - 1) n
                   LEFT JOIN ingest.events ON agent_id = md5(n::text)::uuid AND position > $3
                   GROUP BY n
                   ORDER BY n";
        let stored: Vec<i64> = sqlx::query_scalar(sql)
            .bind(self.numbers.start as i64)
            .bind(self.numbers.end as i64)
            .bind(self.days + 2)
            .fetch_all(db)
            .await
            .unwrap();

        let mut sent = vec![0; self.keys.len()];
        for turn in 0..self.taken.get() {
            sent[self.agent_of(turn)] += 1;
        }

        assert!(
            stored == sent,
            "what is stored is not what was acknowledged"
        );
    }
}

/// Steps a second, with every connection taking one after another. `step` says whether there is
/// more to do.
pub async fn flat_out<C>(connections: Vec<C>, step: impl AsyncFn(&mut C) -> bool) -> f64 {
    let from = Instant::now() + WARM_UP;
    let done = Cell::new(0);
    let last = Cell::new(Instant::now());
    let work = async |mut connection| {
        while last.get() < from + RUN && step(&mut connection).await {
            last.set(Instant::now());
            done.set(done.get() + u32::from(last.get() > from));
        }
    };

    let workers: FuturesUnordered<_> = connections.into_iter().map(work).collect();
    workers.count().await;

    f64::from(done.get()) / (last.get() - from).as_secs_f64()
}

/// Check-ins a second, with every connection kept busy.
pub async fn peak(muster: &Muster, transport: Transport, turns: &Turns) -> f64 {
    let callers = join_all((0..CONNECTIONS).map(|_| Caller::connect(muster, transport))).await;
    let step = async |caller: &mut Caller| {
        turns.take(caller).await;
        true
    };

    let rate = flat_out(callers, step).await;
    turns.assert_all_stored(&muster.database().await).await;
    rate
}

/// Milliseconds from when a request was due until its reply.
pub struct Latency {
    pub p50: f64,
    pub p99: f64,
}

/// The latency at a steady rate.
///
/// A request's time counts from when it was due, so a stall counts against all that it holds up.
pub async fn paced(muster: &Muster, turns: &Turns, rate: f64) -> Latency {
    let callers =
        join_all((0..CONNECTIONS).map(|_| Caller::connect(muster, Transport::Http))).await;
    let (schedule, due) = mpsc::unbounded_channel();
    let start = Instant::now();

    // A thread, because the runtime's timers are no finer than a millisecond.
    std::thread::spawn(move || {
        let requests = ((WARM_UP + RUN).as_secs_f64() * rate) as u32;
        for request in 0..requests {
            let at = start + Duration::from_secs_f64(f64::from(request) / rate);
            std::thread::sleep(at.saturating_duration_since(Instant::now()));
            schedule.send(at).unwrap();
        }
    });
    let due = Mutex::new(due);
    let work = async |mut caller| {
        let mut times = Vec::new();
        while let Some(at) = async { due.lock().await.recv().await }.await {
            turns.take(&mut caller).await;
            if at > start + WARM_UP {
                times.push(at.elapsed().as_secs_f64() * 1000.0);
            }
        }

        times
    };

    let workers: FuturesUnordered<_> = callers.into_iter().map(work).collect();
    let mut times = workers.concat().await;
    turns.assert_all_stored(&muster.database().await).await;

    Latency {
        p50: percentile(&mut times, 0.5),
        p99: percentile(&mut times, 0.99),
    }
}

/// The median milliseconds of a check-in that has the server to itself, for each group. They take
/// turns.
pub async fn alone(muster: &Muster, groups: [Turns; 2]) -> [f64; 2] {
    let mut caller = Caller::connect(muster, Transport::Http).await;
    let mut times = [Vec::new(), Vec::new()];
    for group in (0..2).cycle().take(4000) {
        let started = Instant::now();
        groups[group].take(&mut caller).await;
        times[group].push(started.elapsed().as_secs_f64() * 1000.0);
    }

    let db = muster.database().await;
    join_all(groups.iter().map(|turns| turns.assert_all_stored(&db))).await;
    times.map(|mut times| percentile(&mut times, 0.5))
}

/// Receipts a second. Each task gets two: one for its claim, and one for the finding that passes
/// it.
pub async fn receipts(muster: &Muster, runner_key: &str, tasks: &[String], agents: usize) -> f64 {
    let next = Cell::new(0);
    let findings = json!({"boundary": "ci", "findings": [finding("ci", "holds")]}).to_string();
    let step = async |http: &mut Http| {
        let Some(task) = tasks.get(next.get()) else {
            return false;
        };

        let key = fleet::key(next.replace(next.get() + 1) % agents);

        let path = format!("/tasks/{task}/claims");
        let claimed = http.post(&path, &key, r#"{"boundary":"laptop"}"#).await;
        let (_, from_id) = claimed.split_once(r#""verification_id":""#).unwrap();

        let path = format!("/verifications/{}/findings", &from_id[..ID_LENGTH]);
        let found = http.post(&path, runner_key, &findings).await;
        assert!(found.contains(r#""standing":"verified""#), "{found}");
        assert!(found.contains(r#""receipt_id":"#), "{found}");

        true
    };

    let connections = join_all((0..CONNECTIONS).map(|_| Http::connect(muster))).await;
    let rate = 2.0 * flat_out(connections, step).await;

    assert_all_logged(muster, 2 * next.get()).await;
    rate
}

/// Asserts that the log is intact with this many receipts, and that the outbox has kept up.
async fn assert_all_logged(muster: &Muster, receipts: usize) {
    let db = muster.database().await;
    let logged: i64 = sqlx::query_scalar("SELECT count(*) FROM verification.log")
        .fetch_one(&db)
        .await
        .unwrap();
    assert_eq!(logged as usize, receipts);

    tokio::time::sleep(Duration::from_secs(1)).await;
    let pending = sqlx::query("TABLE verification.news LIMIT 1")
        .fetch_optional(&db)
        .await
        .unwrap();
    assert!(
        pending.is_none(),
        "the news of the receipts has fallen behind"
    );

    muster.assert_log_intact().await;
}

/// Inserts a second by pgbench: the same JSON into a table with nothing but a key, and nothing else
/// done.
pub async fn floor(url: &str) -> f64 {
    let db = PgPool::connect(url).await.unwrap();
    let table = "CREATE TABLE floor (
                     id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                     body jsonb NOT NULL
                 );
                 CHECKPOINT";
    sqlx::raw_sql(table).execute(&db).await.unwrap();

    let script = temp_file("INSERT INTO floor (body) VALUES (:body)");
    let mut pgbench = tool(postgres_program(&db, "pgbench").await);
    pgbench
        .arg("--no-vacuum")
        .arg("--protocol=prepared")
        .arg("--jobs=2")
        .arg(format!("--client={CONNECTIONS}"))
        .arg(format!("--time={}", RUN.as_secs()))
        .arg(format!("--define=body={}", example_check_in()))
        .args(["--file", &script])
        .arg(url);
    let printed = output_of(&mut pgbench);
    sqlx::raw_sql("DROP TABLE floor")
        .execute(&db)
        .await
        .unwrap();

    let (_, from_rate) = printed.split_once("tps = ").unwrap();
    from_rate.split(' ').next().unwrap().parse().unwrap()
}

/// The value below which this share of `values` lies. It reorders them.
pub fn percentile(values: &mut [f64], share: f64) -> f64 {
    let rank = (values.len() as f64 * share) as usize;
    let (_, value, _) = values.select_nth_unstable_by(rank, f64::total_cmp);
    *value
}
