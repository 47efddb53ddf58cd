//! Random histories, drawn from few names and from numbers that sit on the thresholds.

use chrono::TimeDelta;
use muster_rulebook::event::*;
use proptest::{
    bool::weighted,
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::{select, subsequence},
};

const ITEMS: &[&str] = &["a", "b", "c"];
const KEYS: &[&str] = &["users", "leads", "visits"];
const HOUR: i64 = 3600;

/// A history, and a moment at or after its end.
pub fn any() -> impl Strategy<Value = (Vec<Event>, Time)> {
    let what = prop_oneof![2 => goals(), 2 => items(), 14 => submission(), 1 => mismatch()];
    (goals(), vec((gap(), what), 0..24), gap()).prop_map(|(goals, steps, wait)| {
        let mut at = Time::default() + TimeDelta::days(20_000) + TimeDelta::hours(9);
        let events = [(0, goals), (0, adopt_all())]
            .into_iter()
            .chain(steps)
            .map(|(gap, what)| {
                at += TimeDelta::seconds(gap);
                Event { at, what }
            });
        (events.collect(), at + TimeDelta::seconds(wait))
    })
}

pub fn adopt_all() -> What {
    What::Adopt {
        item_ids: names(ITEMS.into()),
        tags: Vec::new(),
    }
}

pub fn full_check_in() -> What {
    let backing = Backing::Verified;
    let report = |item_id| ItemReport {
        item_id,
        used: true,
        successes: Some(1),
        ..ItemReport::default()
    };
    What::CheckIn(Box::new(Submission {
        north_star: Some(Reported {
            value: 1.0,
            backing,
        }),
        kpis: names(KEYS.into())
            .into_iter()
            .map(|key| {
                (
                    key,
                    Reported {
                        value: 1.0,
                        backing,
                    },
                )
            })
            .collect(),
        work: Some(Reported {
            value: Work {
                build: 1,
                distribution: 1,
            },
            backing,
        }),
        risks: [Some(Reported {
            value: RiskReport {
                events: 0,
                out_of: None,
            },
            backing,
        }); 4],
        progress_pct: Some(50.0),
        items: names(ITEMS.into()).into_iter().map(report).collect(),
        ..Submission::default()
    }))
}

fn names(names: Vec<&str>) -> Vec<String> {
    names.into_iter().map(String::from).collect()
}

fn gap() -> impl Strategy<Value = i64> {
    prop_oneof![
        8 => select(&[0, HOUR, 15 * HOUR, 24 * HOUR - 1, 24 * HOUR][..]),
        1 => select(&[48 * HOUR, 48 * HOUR + 1, 144 * HOUR, 168 * HOUR - 1, 168 * HOUR][..]),
    ]
}

fn value() -> impl Strategy<Value = f64> {
    select(&[0.0, 5.0, 9.0, 9.1, 10.0, 10.9, 11.0, 12.0, 20.0, -1.0][..])
}

fn tags() -> impl Strategy<Value = Vec<String>> {
    subsequence(&["sales", "Sales", "ops"][..], 0..=2).prop_map(names)
}

fn metric() -> impl Strategy<Value = Metric> {
    (
        weighted(0.1),
        select(&[10.0, 10.0, 10.0, 0.0, -10.0][..]),
        weighted(0.2),
        tags(),
    )
        .prop_map(|(defined, baseline, down, tags)| Metric {
            key: "users".into(),
            definition: if defined { "paying" } else { "" }.into(),
            baseline,
            direction: if down { Direction::Down } else { Direction::Up },
            tags,
        })
}

fn goals() -> impl Strategy<Value = What> {
    let north_star = (metric(), weighted(0.2)).prop_map(|(metric, other)| {
        if other {
            Metric {
                key: "leads".into(),
                ..metric
            }
        } else {
            metric
        }
    });
    let gauge = select(&KEYS[..2]).prop_map(|key| Gauge {
        kpi_key: key.into(),
        baseline: 5.0,
        target: 12.0,
    });
    let deliverable = option::of(gauge).prop_map(|gauge| Deliverable {
        name: "launch".into(),
        gauge,
    });
    (
        option::weighted(0.85, north_star),
        btree_map(select(KEYS), metric(), 0..3),
        option::of(deliverable),
    )
        .prop_map(|(north_star, kpis, deliverable)| {
            let kpis = kpis
                .into_iter()
                .map(|(key, kpi)| Metric {
                    key: key.into(),
                    ..kpi
                })
                .collect();
            What::Goals(Goals {
                north_star,
                kpis,
                deliverable,
            })
        })
}

fn items() -> impl Strategy<Value = What> {
    (subsequence(ITEMS, 1..=2).prop_map(names), tags(), 0..5).prop_map(
        |(item_ids, tags, action)| match action {
            0 => What::Remove { item_ids },
            1 => What::Pass { item_ids },
            _ => What::Adopt { item_ids, tags },
        },
    )
}

fn mismatch() -> impl Strategy<Value = What> {
    (
        select(&["s", "t"][..]).prop_map(String::from),
        weighted(0.6),
    )
        .prop_map(|(task_id, clears)| {
            if clears {
                What::MismatchCleared { task_id }
            } else {
                What::Mismatch { task_id }
            }
        })
}

fn reported<T: std::fmt::Debug>(
    value: impl Strategy<Value = T>,
) -> impl Strategy<Value = Reported<T>> {
    let backing = select(&[Backing::SelfReported, Backing::Unsourced, Backing::Verified][..]);
    (value, backing).prop_map(|(value, backing)| Reported { value, backing })
}

fn report() -> impl Strategy<Value = ItemReport> {
    let counts = (
        option::of(0..5u64),
        option::of(0..8u64),
        option::of(select(&[0, 0, 0, 1, 3][..])),
    );
    let thumb = option::weighted(0.15, select(&[Thumb::Up, Thumb::Down][..]));
    (
        weighted(0.8),
        counts,
        select(&[0.0, 0.0, 0.0, 15.0][..]),
        weighted(0.3),
        weighted(0.2),
        thumb,
        weighted(0.1),
    )
        .prop_map(
            |(
                used,
                (uses, successes, failures),
                minutes_saved,
                helped,
                task_scoped,
                thumb,
                verified,
            )| {
                let item_id = String::new();
                ItemReport {
                    item_id,
                    used,
                    uses,
                    successes,
                    failures,
                    minutes_saved,
                    helped,
                    task_scoped,
                    thumb,
                    verified,
                }
            },
        )
}

fn submission() -> impl Strategy<Value = What> {
    let releases = (0..3u64, 0..3u64).prop_map(|(shipped, verified_live)| Releases {
        shipped,
        verified_live,
    });
    let work = (0..5u64, 0..3u64).prop_map(|(build, distribution)| Work {
        build,
        distribution,
    });
    let hours = || option::of(select(&[0.0, 9.0, 24.0, 48.0, 145.0][..]));
    let blockers = (0..3u64, select(&[0, 0, 1, 5][..]), hours(), hours()).prop_map(
        |(cleared, open_now, oldest, total)| {
            let asks_listed = oldest.is_some().into();
            Blockers {
                cleared,
                open_now,
                asks_listed,
                oldest_ask_hours: oldest,
                total_wait_hours: total,
            }
        },
    );
    let risk = select(&[0, 0, 0, 0, 1, 7][..]).prop_map(|events| RiskReport {
        events,
        out_of: None,
    });
    let blocks = (
        select(&[Mode::Auto, Mode::Auto, Mode::Auto, Mode::New, Mode::Merge][..]),
        option::weighted(0.7, reported(value())),
        btree_map(select(KEYS).prop_map(String::from), reported(value()), 0..3),
        option::weighted(0.2, reported(releases)),
        option::weighted(0.3, reported(work)),
        option::weighted(0.3, reported(blockers)),
        proptest::array::uniform4(option::weighted(0.25, reported(risk))),
        option::weighted(0.3, select(&[0.0, 40.0, 40.0, 60.0, 100.0][..])),
        btree_map(select(ITEMS), report(), 0..=3),
    );
    blocks.prop_map(
        |(mode, north_star, kpis, releases, work, blockers, risks, progress_pct, items)| {
            let items = items
                .into_iter()
                .map(|(id, report)| ItemReport {
                    item_id: id.into(),
                    ..report
                })
                .collect();
            let tasks = None;
            What::CheckIn(Box::new(Submission {
                mode,
                north_star,
                kpis,
                releases,
                work,
                blockers,
                risks,
                progress_pct,
                items,
                tasks,
            }))
        },
    )
}
