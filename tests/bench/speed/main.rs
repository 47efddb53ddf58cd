//! `make bench`: Muster beside the least that storing a check-in could cost, on one Postgres.
//!
//! An argument picks some of the measures, for a profiler: `floor`, `http`, `grpc`, `paced`, `large`, `history`, `receipts`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark fails by panicking"
)]

mod callers;
mod fleet;
mod load;

use std::collections::BTreeMap;

use load::Turns;
use muster_test_support::{
    app::TestApp, client::Transport, deployment::Muster, stores::fresh_stores,
    time::clear_of_midnight,
};
use sqlx::{AssertSqlSafe, PgPool};

const AGENTS: usize = 10_000;
const MANY_AGENTS: usize = 100_000;
const VETERANS: std::ops::Range<usize> = AGENTS..AGENTS + 200;
const TASKS: usize = 40_000;

/// A filled database, of which every measurement gets a copy of its own.
struct Template {
    url: String,
    admin: PgPool,
}

impl Template {
    async fn of(muster: Muster) -> Self {
        let (url, db) = (
            muster.setting("MUSTER_DATABASE_URL").to_owned(),
            muster.database().await,
        );
        drop(muster);
        sqlx::raw_sql("VACUUM ANALYZE").execute(&db).await.unwrap();
        db.close().await;
        Template {
            url,
            admin: PgPool::connect(&fresh_stores().await.database_url)
                .await
                .unwrap(),
        }
    }

    /// `muster up` with its usual settings, but for a rate limit that is never reached.
    async fn serve(&self) -> Muster {
        let name = self.url.split(['/', '?']).nth(3).unwrap();
        for sql in [
            "DROP DATABASE IF EXISTS copy (FORCE)",
            &format!("CREATE DATABASE copy TEMPLATE {name} STRATEGY file_copy"),
        ] {
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&self.admin)
                .await
                .unwrap();
        }
        let url = self.url.replace(&format!("/{name}?"), "/copy?");
        Muster::up_with(&[
            ("MUSTER_DATABASE_URL", &url),
            ("MUSTER_DATABASE_CONNECTIONS", ""),
            SIGNING,
        ])
        .await
    }
}

const SIGNING: (&str, &str) = (
    "MUSTER_SIGNING_SECRET",
    "the-benchmarks-signing-secret-0123456789",
);

#[derive(Default)]
struct Figures(BTreeMap<&'static str, Vec<f64>>);

impl Figures {
    fn add(&mut self, name: &'static str, value: f64) {
        eprintln!("{name}: {value:.2}");
        self.0.entry(name).or_default().push(value);
    }

    fn add_under_load(&mut self, name: &'static str, rate: f64, muster: &Muster) {
        self.add(name, rate);
        muster
            .process("up")
            .peak_megabytes()
            .into_iter()
            .for_each(|megabytes| self.add("memory", megabytes as f64));
    }

    fn median(&self, name: &str) -> f64 {
        self.0.get(name).map_or(f64::NAN, |values| {
            load::percentile(&mut values.clone(), 0.5)
        })
    }

    fn print(&self) {
        println!("\n| measure | figures | ratio |\n|---|---|---|");
        for (measure, names, unit, digits) in [
            (
                "check-ins over HTTP, over the floor",
                ["http", "floor"],
                "a second",
                0,
            ),
            (
                "check-ins over gRPC, over the floor",
                ["grpc", "floor"],
                "a second",
                0,
            ),
            (
                "signed, logged receipts, over the floor",
                ["receipts", "floor"],
                "a second",
                0,
            ),
            (
                "100,000 agents, over 10,000",
                ["large", "http"],
                "a second",
                0,
            ),
            (
                "p99 over p50, at half of peak load",
                ["p99", "p50"],
                "ms",
                2,
            ),
            (
                "3,650 days of history, over 7",
                ["3,650 days", "7 days"],
                "ms",
                2,
            ),
        ] {
            let [a, b] = names.map(|name| self.median(name));
            println!(
                "| {measure} | {a:.digits$} / {b:.digits$} {unit} | {:.2} |",
                a / b
            );
        }
        let most = self
            .0
            .get("memory")
            .into_iter()
            .flatten()
            .copied()
            .fold(f64::NAN, f64::max);
        println!("| Muster's memory, at its highest in any run | {most} MB | |");
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let picked = Vec::from_iter(std::env::args().skip(1).filter(|arg| !arg.starts_with('-')));
    let wanted = |name: &str| picked.is_empty() || picked.iter().any(|it| it == name);
    clear_of_midnight().await;

    eprintln!("Filling the databases.");
    let app = TestApp::new(Muster::up_with(&[SIGNING]).await).await;
    fleet::add_agents(&app.muster, 0..AGENTS, 7).await;
    if wanted("history") {
        fleet::add_agents(&app.muster, VETERANS, 3650).await;
    }
    let tasks = fleet::add_tasks(&app, TASKS, AGENTS).await;
    let (usual, mut large) = (Template::of(app.muster).await, None);
    if wanted("large") {
        let muster = Muster::up().await;
        fleet::add_agents(&muster, 0..MANY_AGENTS, 7).await;
        large = Some(Template::of(muster).await);
    }

    // Round by round, so that all measures meet the same noise.
    let mut figures = Figures::default();
    for _ in 0..if picked.is_empty() { 3 } else { 1 } {
        if wanted("floor") {
            figures.add(
                "floor",
                load::floor(&fresh_stores().await.database_url).await,
            );
        }
        let peaks = [
            ("http", Transport::Http, Some(&usual), AGENTS),
            ("large", Transport::Http, large.as_ref(), MANY_AGENTS),
            ("grpc", Transport::Grpc, Some(&usual), AGENTS),
        ];
        for (name, transport, template, agents) in
            peaks.into_iter().filter(|(name, ..)| wanted(name))
        {
            let muster = template.unwrap().serve().await;
            eprintln!("Measuring {name}.");
            figures.add_under_load(
                name,
                load::peak(&muster, transport, &Turns::of(0..agents, 7)).await,
                &muster,
            );
        }
        if wanted("paced") && wanted("http") {
            let [p50, p99] = load::paced(
                &usual.serve().await,
                &Turns::of(0..AGENTS, 7),
                figures.median("http") / 2.0,
            )
            .await;
            [("p50", p50), ("p99", p99)]
                .into_iter()
                .for_each(|(name, value)| figures.add(name, value));
        }
        if wanted("history") {
            let [young, old] = load::alone(
                &usual.serve().await,
                [Turns::of(0..VETERANS.len(), 7), Turns::of(VETERANS, 3650)],
            )
            .await;
            [("7 days", young), ("3,650 days", old)]
                .into_iter()
                .for_each(|(name, value)| figures.add(name, value));
        }
        if wanted("receipts") {
            let muster = usual.serve().await;
            eprintln!("Measuring receipts.");
            figures.add_under_load(
                "receipts",
                load::receipts(&muster, &app.runner.key, &tasks, AGENTS).await,
                &muster,
            );
        }
    }
    figures.print();
}
