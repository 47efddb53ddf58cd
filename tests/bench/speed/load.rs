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
    callers::{Caller, Http},
    fleet,
};

pub const CONNECTIONS: usize = 32;
const WARM_UP: Duration = Duration::from_secs(2);
pub const RUN: Duration = Duration::from_secs(8);

/// Agents take turns, and each alternates between a new check-in and a merge.
pub struct Turns {
    keys: Vec<String>,
    numbers: Range<usize>,
    days: i64,
    taken: Cell<usize>,
}

impl Turns {
    pub fn of(numbers: Range<usize>, days: i64) -> Self {
        Turns {
            keys: numbers.clone().map(fleet::key).collect(),
            numbers,
            days,
            taken: Cell::new(0),
        }
    }

    pub async fn take(&self, caller: &mut Caller) {
        let turn = self.taken.replace(self.taken.get() + 1);
        // A stride that visits all, and not in the order in which their rows were written.
        let (agent, visit) = (turn * 7919 % self.keys.len(), turn / self.keys.len());
        let opened = (visit + 2 - agent % 2) / 2;
        caller
            .check_in(
                &self.keys[agent],
                (agent + visit) % 2 == 1,
                self.days + opened as i64,
            )
            .await;
    }

    pub async fn are_all_stored(&self, db: &PgPool) {
        let sql = "SELECT count(position) FROM generate_series($1::bigint, $2 - 1) n
                   LEFT JOIN ingest.events ON agent_id = md5(n::text)::uuid AND position > $3 GROUP BY n ORDER BY n";
        let query = sqlx::query_scalar(sql)
            .bind(self.numbers.start as i64)
            .bind(self.numbers.end as i64)
            .bind(self.days + 2);
        let (stored, mut sent): (Vec<i64>, _) =
            (query.fetch_all(db).await.unwrap(), vec![0; self.keys.len()]);
        (0..self.taken.get()).for_each(|turn| sent[turn * 7919 % self.keys.len()] += 1);
        assert!(
            stored == sent,
            "what is stored is not what was acknowledged"
        );
    }
}

/// Steps a second, with every connection taking one after another. `step` says whether there is more to do.
async fn flat_out<C>(connections: Vec<C>, step: impl AsyncFn(&mut C) -> bool) -> f64 {
    let (from, done, last) = (
        Instant::now() + WARM_UP,
        Cell::new(0),
        Cell::new(Instant::now()),
    );
    let work = async |mut connection| {
        while last.get() < from + RUN && step(&mut connection).await {
            last.set(Instant::now());
            done.set(done.get() + u32::from(last.get() > from));
        }
    };
    FuturesUnordered::from_iter(connections.into_iter().map(work))
        .count()
        .await;
    f64::from(done.get()) / (last.get() - from).as_secs_f64()
}

pub async fn peak(muster: &Muster, transport: Transport, turns: &Turns) -> f64 {
    let callers = join_all((0..CONNECTIONS).map(|_| Caller::to(muster, transport))).await;
    let step = async |caller: &mut Caller| {
        turns.take(caller).await;
        true
    };
    let rate = flat_out(callers, step).await;
    turns.are_all_stored(&muster.database().await).await;
    rate
}

/// The median and the 99th percentile, in milliseconds, at a steady rate. A request's time counts from when it was due,
/// so a stall counts against all that it holds up.
pub async fn paced(muster: &Muster, turns: &Turns, rate: f64) -> [f64; 2] {
    let callers = join_all((0..CONNECTIONS).map(|_| Caller::to(muster, Transport::Http))).await;
    let ((schedule, due), start) = (mpsc::unbounded_channel(), Instant::now());
    // A thread, because the runtime's timers are no finer than a millisecond.
    std::thread::spawn(move || {
        for at in (0..((WARM_UP + RUN).as_secs_f64() * rate) as u32)
            .map(|n| start + Duration::from_secs_f64(f64::from(n) / rate))
        {
            std::thread::sleep(at.saturating_duration_since(Instant::now()));
            schedule.send(at).unwrap();
        }
    });
    let due = Mutex::new(due);
    let work = async |mut caller| {
        let mut times = Vec::new();
        while let Some(at) = async { due.lock().await.recv().await }.await {
            turns.take(&mut caller).await;
            times.extend((at > start + WARM_UP).then(|| at.elapsed().as_secs_f64() * 1000.0));
        }
        times
    };
    let mut times = FuturesUnordered::from_iter(callers.into_iter().map(work))
        .concat()
        .await;
    turns.are_all_stored(&muster.database().await).await;
    [0.5, 0.99].map(|share| percentile(&mut times, share))
}

/// The median milliseconds of a check-in that has the server to itself, for each group. They take turns.
pub async fn alone(muster: &Muster, groups: [Turns; 2]) -> [f64; 2] {
    let (mut caller, mut times) = (
        Caller::to(muster, Transport::Http).await,
        [Vec::new(), Vec::new()],
    );
    for group in (0..2).cycle().take(4000) {
        let started = Instant::now();
        groups[group].take(&mut caller).await;
        times[group].push(started.elapsed().as_secs_f64() * 1000.0);
    }
    let db = muster.database().await;
    join_all(groups.iter().map(|turns| turns.are_all_stored(&db))).await;
    times.map(|mut times| percentile(&mut times, 0.5))
}

/// Receipts a second. Each task gets two: one for its claim, and one for the finding that passes it.
pub async fn receipts(muster: &Muster, runner_key: &str, tasks: &[String], agents: usize) -> f64 {
    let (next, findings) = (
        Cell::new(0),
        json!({"boundary": "ci", "findings": [finding("ci", "holds")]}).to_string(),
    );
    let step = async |http: &mut Http| {
        let Some(task) = tasks.get(next.get()) else {
            return false;
        };
        let key = fleet::key(next.replace(next.get() + 1) % agents);
        let claimed = http
            .post(
                &format!("/tasks/{task}/claims"),
                &key,
                r#"{"boundary":"laptop"}"#,
            )
            .await;
        let path = format!(
            "/verifications/{}/findings",
            &claimed.split_once(r#""verification_id":""#).unwrap().1[..36]
        );
        let found = http.post(&path, runner_key, &findings).await;
        assert!(
            found.contains(r#""standing":"verified""#) && found.contains(r#""receipt_id":"#),
            "{found}"
        );
        true
    };
    let rate = 2.0
        * flat_out(
            join_all((0..CONNECTIONS).map(|_| Http::to(muster))).await,
            step,
        )
        .await;
    let logged = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM verification.log");
    assert_eq!(
        logged.fetch_one(&muster.database().await).await.unwrap() as usize,
        2 * next.get()
    );
    let db = muster.database().await;
    let untold = async || {
        sqlx::query("TABLE verification.news LIMIT 1")
            .fetch_optional(&db)
            .await
            .unwrap()
    };
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(
        untold().await.is_none(),
        "the news of the receipts has fallen behind"
    );
    muster.assert_log_intact().await;
    rate
}

/// Inserts a second by pgbench: the same JSON into a table with nothing but a key, and nothing else done.
pub async fn floor(url: &str) -> f64 {
    let db = PgPool::connect(url).await.unwrap();
    let table = "CREATE TABLE floor (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body jsonb NOT NULL); CHECKPOINT";
    sqlx::raw_sql(table).execute(&db).await.unwrap();
    let mut pgbench = tool(postgres_program(&db, "pgbench").await);
    pgbench.args([
        "--no-vacuum",
        "--protocol=prepared",
        "--jobs=2",
        &format!("--client={CONNECTIONS}"),
    ]);
    pgbench.args([
        format!("--time={}", RUN.as_secs()),
        format!("--define=body={}", example_check_in()),
    ]);
    let printed = output_of(pgbench.args([
        "--file",
        &temp_file("INSERT INTO floor (body) VALUES (:body)"),
        url,
    ]));
    sqlx::raw_sql("DROP TABLE floor")
        .execute(&db)
        .await
        .unwrap();
    printed
        .split_once("tps = ")
        .unwrap()
        .1
        .split(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

pub fn percentile(values: &mut [f64], share: f64) -> f64 {
    *values
        .select_nth_unstable_by((values.len() as f64 * share) as usize, f64::total_cmp)
        .1
}
