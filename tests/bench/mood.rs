//! What a reading of the mood index costs, with ten thousand moods published and with ten million.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark fails by panicking"
)]

use std::time::Instant;

use chrono::{TimeDelta, Utc};
use muster_mood_index::index::{Index, Policy};
use muster_test_support::{deployment::Muster, json::pluck, stores::fresh_stores};
use serde_json::Value;
use sqlx::PgPool;

const READINGS: [&str; 3] = [
    "/mood/stats/today",
    "/mood/stats/trends?window=365",
    "/mood/stats/trends?window=365&model=m0",
];
const ROUNDS: usize = 1000;

/// Publishes a year of moods for five models through the real publisher, and then starts a server on them. The last
/// day's come in as many rounds as they can fill, up to one a minute.
async fn serving(moods: i64) -> Muster {
    let url = fresh_stores().await.database_url;
    let db = PgPool::connect(&url).await.unwrap();
    muster_mood_index::migrate(&mut db.acquire().await.unwrap())
        .await
        .unwrap();
    let index = Index::new(
        db.clone(),
        Policy {
            min_group: 5,
            reconsider: TimeDelta::minutes(5),
        },
    );
    let (now, daily) = (Utc::now(), moods / 364);
    let rest = moods - 363 * daily;
    let rounds = (rest / 25).min(1400);
    let past = (1..364)
        .rev()
        .map(|day| (now - TimeDelta::days(day), daily));
    let last = (0..rounds).rev().map(|n| {
        (
            now - TimeDelta::minutes(n),
            rest / rounds + if n == 0 { rest % rounds } else { 0 },
        )
    });
    for (at, count) in past.chain(last) {
        let arrive = "INSERT INTO mood_index.entries (id, model, mood, arrived_at, settles_at)
                      SELECT gen_random_uuid(), 'm' || n % 5, 1 + n % 7 % 5, $1, $1 FROM generate_series(1, $2) n";
        sqlx::query(arrive)
            .bind(at)
            .bind(count)
            .execute(&db)
            .await
            .unwrap();
        index.publish(at).await.unwrap();
        if count > 1000 {
            // Autovacuum would have had the day for this.
            sqlx::raw_sql("VACUUM mood_index.entries")
                .execute(&db)
                .await
                .unwrap();
        }
    }
    sqlx::raw_sql("VACUUM ANALYZE").execute(&db).await.unwrap();
    let muster = Muster::up_with(&[("MUSTER_DATABASE_URL", &url), ("MUSTER_LOG", "warn")]).await;
    let counts = pluck(&muster.admin().get(READINGS[1]).await["points"], "count");
    assert_eq!(counts.iter().filter_map(Value::as_i64).sum::<i64>(), moods);
    muster
}

#[tokio::main]
async fn main() {
    // From 100,000 on, each day is large enough to carry its distribution, which makes the fleet's trend a longer reply.
    let servers = [
        serving(10_000).await,
        serving(100_000).await,
        serving(10_000_000).await,
    ];
    let readers = servers.each_ref().map(Muster::admin);
    println!("| reading | 10,000 moods | 100,000 | 10,000,000 |\n|---|---|---|---|");
    for path in READINGS {
        let mut millis = [const { Vec::new() }; 3];
        // In turn, so that all meet the same noise.
        for size in (0..3).cycle().take(3 * ROUNDS) {
            let started = Instant::now();
            readers[size].get(path).await;
            millis[size].push(started.elapsed().as_secs_f64() * 1000.0);
        }
        let medians = millis.map(|mut times| {
            format!(
                "{:.2} ms",
                times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
            )
        });
        println!("| `{path}` | {} |", medians.join(" | "));
    }
}
