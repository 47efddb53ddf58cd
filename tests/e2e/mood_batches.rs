//! Publication on real Postgres with a clock that the test moves, against a model kept in memory.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    iter::Sum,
    ops::AddAssign,
};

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

/// The model under which a pooled batch is published.
const POOLED: &str = "other";

#[derive(Clone, Debug)]
enum Step {
    Arrive {
        agent: u128,
        model: &'static str,
        mood: i32,
    },
    /// Replaces the mood that arrived `back` moods before the latest.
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
    let arrive = (0..14u128, select(&MODELS[..]), 1..=5)
        .prop_map(|(agent, model, mood)| Step::Arrive { agent, model, mood });
    let replace = (0..3usize, 1..=5).prop_map(|(back, mood)| Step::Override { back, mood });
    let wait = select(waits.to_vec()).prop_map(|seconds| Step::Wait { seconds });

    let step = prop_oneof![
        8 => arrive,
        2 => replace,
        3 => wait,
        3 => Just(Step::Publish),
    ];
    proptest::collection::vec(step, 70)
}

struct Mood {
    id: Uuid,
    agent: u128,
    model: &'static str,
    mood: i32,
    at: Time,
    overridden: bool,
}

struct Batch {
    published_at: Time,
    model: &'static str,
    moods: Vec<Mood>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Tally {
    count: i64,
    sum: i64,
}

impl Tally {
    fn from_mean(count: i64, mean: Option<f64>) -> Self {
        let sum = (mean.unwrap_or(0.0) * count as f64).round() as i64;
        Tally { count, sum }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut total = Tally::default();
        for tally in tallies {
            total += tally;
        }
        total
    }
}

/// The figures of the last 24 hours.
#[derive(Debug, PartialEq)]
struct Today {
    by_model: BTreeMap<String, Tally>,
    waiting: usize,
    withheld: usize,
}

/// What the index should hold. Every mood is in exactly one of the first three fields.
#[derive(Default)]
struct Expected {
    waiting: Vec<Mood>,
    batches: Vec<Batch>,
    /// When each withheld mood was discarded.
    withheld: Vec<Time>,
    /// When each agent may report again.
    next_turns: HashMap<u128, Time>,
    published_at: Time,
}

impl Expected {
    fn publish(&mut self, now: Time) {
        self.published_at = now;

        let expired = self
            .waiting
            .extract_if(.., |mood| now - mood.at >= COOLDOWN);
        self.withheld.extend(expired.map(|_| now));

        let settled = |mood: &Mood| now - mood.at >= POLICY.reconsider;
        for model in MODELS {
            self.publish_if_enough(model, now, |mood| settled(mood) && mood.model == model);
        }

        let overdue = |mood: &Mood| now - mood.at >= TimeDelta::hours(6);
        if self.waiting.iter().any(overdue) {
            self.publish_if_enough(POOLED, now, settled);
        }
    }

    /// Makes a batch of the waiting moods that `joins` picks, if there are enough of them.
    fn publish_if_enough(&mut self, model: &'static str, now: Time, joins: impl Fn(&Mood) -> bool) {
        if self.waiting.iter().filter(|mood| joins(mood)).count() < GROUP {
            return;
        }

        let moods: Vec<_> = self.waiting.extract_if(.., |mood| joins(mood)).collect();
        let agents: HashSet<_> = moods.iter().map(|mood| mood.agent).collect();
        assert_eq!(agents.len(), moods.len());

        self.batches.push(Batch {
            published_at: now,
            model,
            moods,
        });
    }

    /// Sums over the whole batches that were published when `counts` says. A published figure may
    /// be nothing but such a sum.
    fn totals(&self, counts: impl Fn(Time) -> bool) -> BTreeMap<String, Tally> {
        let mut totals = BTreeMap::<String, Tally>::new();
        for batch in &self.batches {
            if counts(batch.published_at) {
                *totals.entry(batch.model.into()).or_default() += Tally {
                    count: batch.moods.len() as i64,
                    sum: batch.moods.iter().map(|mood| i64::from(mood.mood)).sum(),
                };
            }
        }

        totals
    }

    fn today(&self) -> Today {
        let recent = |at: Time| self.published_at - at < TimeDelta::days(1);

        Today {
            by_model: self.totals(recent),
            waiting: self.waiting.len(),
            withheld: self.withheld.iter().filter(|at| recent(**at)).count(),
        }
    }

    /// The day's tally for one model, or for all.
    fn day(&self, day: NaiveDate, model: Option<&str>) -> Tally {
        self.totals(|at| at.date_naive() == day)
            .into_iter()
            .filter(|(name, _)| model.is_none_or(|model| model == name))
            .map(|(_, tally)| tally)
            .sum()
    }
}

/// Reads today's figures, and asserts that the models and the providers each add up to the fleet.
async fn read_today(index: &Index) -> Today {
    let today: GetMoodTodayResponse = index.today().await.unwrap();

    let by_model: BTreeMap<_, _> = today
        .models
        .into_iter()
        .map(|model| (model.model, Tally::from_mean(model.count, model.mean)))
        .collect();
    let all_models: Tally = by_model.values().copied().sum();
    let all_providers: Tally = today
        .providers
        .iter()
        .map(|provider| Tally::from_mean(provider.count, provider.mean))
        .sum();
    assert_eq!(Tally::from_mean(today.count, today.mean), all_models);
    assert_eq!(all_providers, all_models);

    Today {
        by_model,
        waiting: today.waiting as usize,
        withheld: today.withheld as usize,
    }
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

/// One sequence of steps, applied both to two replicas of the index and to what is expected of
/// them.
struct Run<'a> {
    replicas: &'a [Index; 2],
    expected: Expected,
    now: Time,
    /// The ids of the entries that were accepted, oldest first.
    arrived: Vec<Uuid>,
}

impl Run<'_> {
    async fn arrive(&mut self, replica: &Index, agent: u128, model: &'static str, mood: i32) {
        let now = self.now;
        let entry = entry(model, mood);
        let expected_turn = match self.expected.next_turns.get(&agent) {
            Some(&next) if next > now => Turn::NotBefore(next),
            _ => Turn::Taken,
        };

        let subject = Uuid::from_u128(agent);
        let turn = replica.record(subject, &entry, now).await.unwrap();
        assert_eq!(turn, expected_turn);

        if turn == Turn::Taken {
            self.expected.next_turns.insert(agent, now + COOLDOWN);
            self.expected.waiting.push(Mood {
                id: entry.id,
                agent,
                model,
                mood,
                at: now,
                overridden: false,
            });
            self.arrived.push(entry.id);
        }
    }

    async fn replace(&mut self, replica: &Index, back: usize, new_mood: i32) {
        let now = self.now;
        let id = self
            .arrived
            .iter()
            .nth_back(back)
            .copied()
            .unwrap_or_default();
        let replaceable =
            self.expected.waiting.iter_mut().find(|mood| {
                mood.id == id && !mood.overridden && now - mood.at < POLICY.reconsider
            });

        let replaced = replica.reconsider(id, new_mood, now).await.unwrap();
        assert_eq!(replaced, replaceable.is_some());

        if let Some(mood) = replaceable {
            mood.mood = new_mood;
            mood.overridden = true;
        }
    }

    /// Has both replicas publish at once, while `reader` watches.
    async fn publish(&mut self, reader: &Index) {
        let before = self.expected.today();
        self.expected.publish(self.now);
        let after = self.expected.today();

        let watch = async {
            for _ in 0..3 {
                let during = read_today(reader).await;
                assert!(
                    during == before || during == after,
                    "a reading saw part of a publication"
                );
            }
        };

        let (first, second, ()) = tokio::join!(
            self.replicas[0].publish(self.now),
            self.replicas[1].publish(self.now),
            watch,
        );
        first.unwrap();
        second.unwrap();
    }

    /// Checks the trend of each day since `start`, and that the days account for every entry.
    async fn check_trends(&self, start: Time) {
        let days: Vec<_> = start
            .date_naive()
            .iter_days()
            .take_while(|day| *day <= self.now.date_naive())
            .collect();
        let fleet = self.replicas[0].trend(&days).await.unwrap();
        let o3 = self.replicas[1].model_trend("o3", &days).await.unwrap();

        for ((day, fleet), o3) in days.iter().zip(&fleet).zip(o3) {
            assert_eq!(
                Tally::from_mean(fleet.count, fleet.mean),
                self.expected.day(*day, None)
            );
            assert_eq!(
                Tally::from_mean(o3.count, o3.mean),
                self.expected.day(*day, Some("o3"))
            );
        }

        let accounted: i64 = fleet.iter().map(|day| day.count + day.withheld()).sum();
        let rule = "each entry is published or withheld once";
        assert_eq!(accounted, self.arrived.len() as i64, "{rule}");
        assert_eq!(self.expected.waiting.len(), 0, "{rule}");
    }
}

/// Plays the steps on the replicas in turn, and returns what they should hold in the end.
async fn play(steps: Vec<Step>, replicas: &[Index; 2]) -> Expected {
    let start = "2026-03-01T20:00:00Z".parse().unwrap();
    let mut run = Run {
        replicas,
        expected: Expected::default(),
        now: start,
        arrived: Vec::new(),
    };

    let drain = [
        Step::Wait { seconds: 300 },
        Step::Publish,
        Step::Wait { seconds: 86_400 },
        Step::Publish,
    ];

    for (index, step) in steps.into_iter().chain(drain).enumerate() {
        let replica = &replicas[index % 2];
        match step {
            Step::Wait { seconds } => run.now += TimeDelta::seconds(seconds),
            Step::Arrive { agent, model, mood } => run.arrive(replica, agent, model, mood).await,
            Step::Override { back, mood } => run.replace(replica, back, mood).await,
            Step::Publish => run.publish(replica).await,
        }

        assert_eq!(
            read_today(replica).await,
            run.expected.today(),
            "after step {index}"
        );
    }

    run.check_trends(start).await;
    run.expected
}

#[tokio::test]
async fn readings_are_sums_of_whole_batches_and_each_entry_ends_once() {
    let db = database().await;
    let replicas = [(); 2].map(|()| Index::new(db.clone(), POLICY));
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(3),
        ..Config::default()
    });

    // The runs must meet each of these often enough to have tested it.
    let mut own = 0;
    let mut pooled = 0;
    let mut withheld = 0;
    let mut overridden = 0;

    for _ in 0..25 {
        let steps = steps().new_tree(&mut runner).unwrap().current();
        let expected = play(steps, &replicas).await;

        for batch in &expected.batches {
            if batch.model == POOLED {
                pooled += 1;
            } else {
                own += 1;
            }
            overridden += batch.moods.iter().filter(|mood| mood.overridden).count();
        }
        withheld += expected.withheld.len();

        let reset = "TRUNCATE
                         mood_index.cooldowns,
                         mood_index.batches,
                         mood_index.today,
                         mood_index.days,
                         mood_index.model_days";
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
            if n < 3 {
                assert!(index.reconsider(entry.id, entry.mood, now).await.unwrap());
            }
        }

        index.publish(now + POLICY.reconsider).await.unwrap();
    };

    let days = [1, 2, 3].map(|day| at(day, 0).date_naive());
    arrive(29, at(1, 12)).await;
    arrive(30, at(2, 12)).await;
    for day in index.trend(&days).await.unwrap() {
        assert!(day.distribution.is_none());
        assert!(day.override_rate.is_none());
    }

    index.publish(at(3, 0)).await.unwrap();
    let closed = index.trend(&days).await.unwrap();
    assert_eq!(closed[0].distribution, None);
    assert_eq!(closed[1].distribution.unwrap().five, 6);
    assert_eq!(closed[1].override_rate, Some(0.1));

    // The standard error is 0.26261, and t is 2.0452 at 29 degrees.
    assert!((closed[1].interval.unwrap().low - 2.4629).abs() < 1e-3);
    for day in index.model_trend("o3", &days).await.unwrap() {
        assert!(day.distribution.is_none());
    }

    // A replica whose clock is behind.
    arrive(3, at(2, 23)).await;
    let later = index.trend(&days).await.unwrap();
    assert_eq!(later[..2], closed[..2]);
    assert_eq!(later[2].count, 3);
}
