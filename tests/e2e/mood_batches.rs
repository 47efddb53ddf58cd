//! Publication on real Postgres with a clock that the test moves, against a model kept in memory.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use muster_mood_index::index::{COOLDOWN, Entry, Index, Policy, Turn};
use muster_proto::mood_index::v1::GetMoodTodayResponse;
use muster_test_support::stores::fresh_stores;
use proptest::{
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};

use sqlx::PgPool;
use uuid::Uuid;

type Time = DateTime<Utc>;

const GROUP: usize = 3;
const POLICY: Policy = Policy {
    min_group: GROUP as u32,
    reconsider: TimeDelta::minutes(5),
};
const MODELS: [&str; 3] = ["gpt-5", "o3", "claude-opus-4"];

#[derive(Clone, Debug)]
enum Step {
    Arrive {
        agent: u128,
        model: &'static str,
        mood: i32,
    },
    Override {
        back: usize,
        mood: i32,
    },
    Wait {
        seconds: i64,
    },
    Publish,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let waits = [
        1,
        299,
        300,
        300,
        3600,
        6 * 3600 - 300,
        6 * 3600,
        COOLDOWN.num_seconds() - 1,
        COOLDOWN.num_seconds(),
    ];
    let step = prop_oneof![
        8 => (0..14u128, select(&MODELS[..]), 1..=5).prop_map(|(agent, model, mood)| Step::Arrive { agent, model, mood }),
        2 => (0..3usize, 1..=5).prop_map(|(back, mood)| Step::Override { back, mood }),
        3 => select(waits.to_vec()).prop_map(|seconds| Step::Wait { seconds }),
        3 => Just(Step::Publish),
    ];
    proptest::collection::vec(step, 70)
}

#[derive(Clone)]
struct Mood {
    id: Uuid,
    agent: u128,
    model: &'static str,
    mood: i32,
    at: Time,
    overridden: bool,
}

/// Every mood is in exactly one of the first three.
#[derive(Clone, Default)]
struct Model {
    waiting: Vec<Mood>,
    batches: Vec<(Time, &'static str, Vec<Mood>)>,
    withheld: Vec<Time>,
    turns: HashMap<u128, Time>,
    published_at: Time,
}

/// By model: the count and the sum.
type Totals = BTreeMap<String, (i64, i64)>;

impl Model {
    fn publish(&mut self, now: Time) {
        self.published_at = now;
        self.withheld.extend(
            self.waiting
                .extract_if(.., |mood| now - mood.at >= COOLDOWN)
                .map(|_| now),
        );
        let settled = |mood: &Mood| now - mood.at >= POLICY.reconsider;
        for name in MODELS.into_iter().chain(["other"]) {
            let joins = |mood: &Mood| settled(mood) && (mood.model == name || name == "other");
            let overdue = self
                .waiting
                .iter()
                .any(|mood| now - mood.at >= TimeDelta::hours(6));
            if self.waiting.iter().filter(|mood| joins(mood)).count() >= GROUP
                && (name != "other" || overdue)
            {
                let batch: Vec<_> = self.waiting.extract_if(.., |mood| joins(mood)).collect();
                assert_eq!(
                    batch
                        .iter()
                        .map(|mood| mood.agent)
                        .collect::<HashSet<_>>()
                        .len(),
                    batch.len()
                );
                self.batches.push((now, name, batch));
            }
        }
    }

    /// Sums over whole batches, which is all that a published figure may be.
    fn totals(&self, counts: impl Fn(Time) -> bool) -> Totals {
        let mut totals = Totals::new();
        for (_, name, moods) in self.batches.iter().filter(|(at, ..)| counts(*at)) {
            let total = totals.entry(name.to_string()).or_default();
            *total = (
                total.0 + moods.len() as i64,
                total.1 + moods.iter().map(|mood| i64::from(mood.mood)).sum::<i64>(),
            );
        }
        totals
    }

    fn today(&self) -> (Totals, usize, usize) {
        let recent = |at: Time| self.published_at - at < TimeDelta::days(1);
        (
            self.totals(recent),
            self.waiting.len(),
            self.withheld.iter().filter(|at| recent(**at)).count(),
        )
    }

    fn day(&self, day: NaiveDate, model: Option<&str>) -> (i64, i64) {
        let totals = self.totals(|at| at.date_naive() == day).into_iter();
        totals
            .filter(|(name, _)| model.is_none_or(|model| model == name))
            .fold((0, 0), |a, (_, b)| (a.0 + b.0, a.1 + b.1))
    }
}

fn tally(count: i64, mean: Option<f64>) -> (i64, i64) {
    (count, (mean.unwrap_or(0.0) * count as f64).round() as i64)
}

fn read(today: GetMoodTodayResponse) -> (Totals, usize, usize) {
    let totals: Totals = today
        .models
        .into_iter()
        .map(|it| (it.model, tally(it.count, it.mean)))
        .collect();
    let all = totals.values().fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    let by_provider = today
        .providers
        .iter()
        .map(|it| tally(it.count, it.mean))
        .fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    assert_eq!((tally(today.count, today.mean), by_provider), (all, all));
    (totals, today.waiting as usize, today.withheld as usize)
}

async fn database() -> PgPool {
    let db = PgPool::connect(&fresh_stores().await.database_url)
        .await
        .unwrap();
    muster_mood_index::migrate(&mut db.acquire().await.unwrap())
        .await
        .unwrap();
    db
}

fn entry(model: &str, mood: i32) -> Entry {
    Entry {
        id: Uuid::now_v7(),
        model: model.into(),
        mood,
        reason: None,
        task_type: None,
    }
}

/// Returns the model as it ended.
async fn play(steps: Vec<Step>, replicas: &[Index; 2]) -> Model {
    let (mut model, start) = (
        Model::default(),
        "2026-03-01T20:00:00Z".parse::<Time>().unwrap(),
    );
    let (mut now, mut arrived) = (start, Vec::new());
    let drain = [
        Step::Wait { seconds: 300 },
        Step::Publish,
        Step::Wait { seconds: 86_400 },
        Step::Publish,
    ];
    for (index, step) in steps.into_iter().chain(drain).enumerate() {
        let replica = &replicas[index % 2];
        match step {
            Step::Wait { seconds } => now += TimeDelta::seconds(seconds),
            Step::Arrive {
                agent,
                model: name,
                mood,
            } => {
                let (entry, next) = (
                    entry(name, mood),
                    model.turns.get(&agent).copied().filter(|next| *next > now),
                );
                let turn = replica
                    .record(Uuid::from_u128(agent), &entry, now)
                    .await
                    .unwrap();
                assert_eq!(turn, next.map_or(Turn::Taken, Turn::NotBefore));
                if turn == Turn::Taken {
                    model.turns.insert(agent, now + COOLDOWN);
                    model.waiting.push(Mood {
                        id: entry.id,
                        agent,
                        model: name,
                        mood,
                        at: now,
                        overridden: false,
                    });
                    arrived.push(entry.id);
                }
            }
            Step::Override { back, mood } => {
                let id = arrived.iter().nth_back(back).copied().unwrap_or_default();
                let open = model
                    .waiting
                    .iter_mut()
                    .find(|it| it.id == id && !it.overridden && now - it.at < POLICY.reconsider);
                assert_eq!(
                    replica.reconsider(id, mood, now).await.unwrap(),
                    open.is_some()
                );
                open.into_iter()
                    .for_each(|it| (it.mood, it.overridden) = (mood, true));
            }
            Step::Publish => {
                let before = model.today();
                model.publish(now);
                let watch = async {
                    for _ in 0..3 {
                        let during = read(replica.today().await.unwrap());
                        assert!(
                            during == before || during == model.today(),
                            "a reading saw part of a publication"
                        );
                    }
                };
                let (first, second, ()) =
                    tokio::join!(replicas[0].publish(now), replicas[1].publish(now), watch);
                first.and(second).unwrap();
            }
        }
        assert_eq!(
            read(replica.today().await.unwrap()),
            model.today(),
            "after step {index}"
        );
    }

    let days: Vec<_> = start
        .date_naive()
        .iter_days()
        .take_while(|day| *day <= now.date_naive())
        .collect();
    let (fleet, one) = (
        replicas[0].trend(&days).await.unwrap(),
        replicas[1].model_trend("o3", &days).await.unwrap(),
    );
    for ((day, fleet), one) in days.iter().zip(&fleet).zip(one) {
        assert_eq!(
            (tally(fleet.count, fleet.mean), tally(one.count, one.mean)),
            (model.day(*day, None), model.day(*day, Some("o3")))
        );
    }
    let accounted: i64 = fleet.iter().map(|day| day.count + day.withheld()).sum();
    assert_eq!(
        (accounted, model.waiting.len()),
        (arrived.len() as i64, 0),
        "each entry is published or withheld once"
    );
    model
}

#[tokio::test]
async fn readings_are_sums_of_whole_batches_and_each_entry_ends_once() {
    let db = database().await;
    let replicas = [(); 2].map(|()| Index::new(db.clone(), POLICY));
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(3),
        ..Config::default()
    });
    let (mut own, mut pooled, mut withheld, mut overridden) = (0, 0, 0, 0);
    for _ in 0..25 {
        let model = play(steps().new_tree(&mut runner).unwrap().current(), &replicas).await;
        own += model
            .batches
            .iter()
            .filter(|(_, name, _)| *name != "other")
            .count();
        pooled += model
            .batches
            .iter()
            .filter(|(_, name, _)| *name == "other")
            .count();
        overridden += model
            .batches
            .iter()
            .flat_map(|(.., moods)| moods)
            .filter(|mood| mood.overridden)
            .count();
        withheld += model.withheld.len();
        let reset = "TRUNCATE mood_index.cooldowns, mood_index.batches, mood_index.today, mood_index.days, mood_index.model_days";
        sqlx::raw_sql(reset).execute(&db).await.unwrap();
    }
    assert!(
        [own, pooled, withheld, overridden]
            .iter()
            .all(|seen| *seen >= 5),
        "{own} {pooled} {withheld} {overridden}"
    );
}

#[tokio::test]
async fn only_a_large_finished_day_shows_detail_and_it_never_changes_again() {
    let index = Index::new(database().await, POLICY);
    let at = |day: u8, hour: u8| {
        format!("2026-03-0{day}T{hour:02}:00:00Z")
            .parse::<Time>()
            .unwrap()
    };
    let arrive = async |count: i32, now: Time| {
        for n in 0..count {
            let entry = entry("o3", n % 5 + 1);
            index.record(Uuid::now_v7(), &entry, now).await.unwrap();
            assert!(n >= 3 || index.reconsider(entry.id, entry.mood, now).await.unwrap());
        }
        index.publish(now + POLICY.reconsider).await.unwrap();
    };
    let days = [1, 2, 3].map(|day| at(day, 0).date_naive());
    arrive(29, at(1, 12)).await;
    arrive(30, at(2, 12)).await;
    assert!(
        index
            .trend(&days)
            .await
            .unwrap()
            .iter()
            .all(|day| day.distribution.is_none() && day.override_rate.is_none())
    );

    index.publish(at(3, 0)).await.unwrap();
    let closed = index.trend(&days).await.unwrap();
    assert_eq!(
        (
            closed[0].distribution,
            closed[1].distribution.unwrap().five,
            closed[1].override_rate
        ),
        (None, 6, Some(0.1))
    );
    // The standard error is 0.26261, and t is 2.0452 at 29 degrees.
    assert!((closed[1].interval.unwrap().low - 2.4629).abs() < 1e-3);
    assert!(
        index
            .model_trend("o3", &days)
            .await
            .unwrap()
            .iter()
            .all(|day| day.distribution.is_none())
    );

    // A replica whose clock is behind.
    arrive(3, at(2, 23)).await;
    let later = index.trend(&days).await.unwrap();
    assert_eq!((&later[..2], later[2].count), (&closed[..2], 3));
}
