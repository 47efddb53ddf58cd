//! What a reading of the mood index costs, with ten thousand moods published and with ten million.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark fails by panicking"
)]

use std::time::Instant;

use chrono::{DateTime, TimeDelta, Utc};
use muster_mood_index::index::{Index, Policy};
use muster_test_support::{deployment::Muster, json::pluck, stores::fresh_stores};
use serde_json::Value;
use sqlx::PgPool;

const READINGS: [&str; 3] = [
    "/mood/stats/today",
    "/mood/stats/trends?window=365",
    "/mood/stats/trends?window=365&model=m0",
];

/// How many times each reading is timed on each server.
const ROUNDS: usize = 1000;

/// Moods that arrive together, and are published together.
struct Arrival {
    at: DateTime<Utc>,
    count: i64,
}

/// Spreads the moods over a year, oldest first.
///
/// Each past day's come at once. The last day's come in as many rounds as they can fill, up to one
/// a minute.
fn arrivals(moods: i64) -> Vec<Arrival> {
    let now = Utc::now();
    let daily = moods / 364;
    let last_day = moods - 363 * daily;
    let rounds = (last_day / 25).min(1400);

    let mut arrivals = Vec::new();
    for days_ago in (1..364).rev() {
        arrivals.push(Arrival {
            at: now - TimeDelta::days(days_ago),
            count: daily,
        });
    }
    for minutes_ago in (0..rounds).rev() {
        let remainder = if minutes_ago == 0 {
            last_day % rounds
        } else {
            0
        };

        arrivals.push(Arrival {
            at: now - TimeDelta::minutes(minutes_ago),
            count: last_day / rounds + remainder,
        });
    }

    arrivals
}

/// Publishes a year of moods for five models through the real publisher, and then starts a server
/// on them.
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

    for Arrival { at, count } in arrivals(moods) {
        let arrive = "INSERT INTO mood_index.entries (id, model, mood, arrived_at, settles_at)
                      SELECT gen_random_uuid(), 'm' || n % 5, 1 + n % 7 % 5, $1, $1
                      FROM generate_series(1, $2) n";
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
    // From 100,000 on, each day is large enough to carry its distribution, which makes the fleet's
    // trend a longer reply.
    let servers = [
        serving(10_000).await,
        serving(100_000).await,
        serving(10_000_000).await,
    ];
    let readers = servers.each_ref().map(Muster::admin);

    println!("| reading | 10,000 moods | 100,000 | 10,000,000 |");
    println!("|---|---|---|---|");
    for path in READINGS {
        let mut millis = [const { Vec::new() }; 3];

        // In turn, so that all meet the same noise.
        for size in (0..3).cycle().take(3 * ROUNDS) {
            let started = Instant::now();
            readers[size].get(path).await;
            millis[size].push(started.elapsed().as_secs_f64() * 1000.0);
        }

        let medians = millis.map(|mut times| {
            let (_, median, _) = times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp);
            format!("{median:.2} ms")
        });
        println!("| `{path}` | {} |", medians.join(" | "));
    }
}
