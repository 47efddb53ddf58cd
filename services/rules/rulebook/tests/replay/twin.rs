//! The manual's rules, written again as plainly as possible: no running state, and the thresholds as literals.

use std::collections::BTreeMap;

use muster_rulebook::{
    assessment::{Confidence, Health, Rule, Status, Status::*, Trend, Verdict},
    event::*,
};

const EPS: f64 = 1e-9;

#[derive(Debug, PartialEq)]
pub struct Decisions {
    pub check_ins: u64,
    pub health: Health,
    pub trend: Trend,
    pub confidence: Confidence,
    pub signals: Vec<Status>,
    pub rules: BTreeMap<String, Rule>,
    pub changes: Vec<(String, Option<Verdict>, Verdict)>,
}

/// A check-in's submissions, each with its index in the history.
struct CheckIn<'a>(Vec<(usize, &'a Submission)>);

impl<'a> CheckIn<'a> {
    fn block<T>(&self, read: impl Fn(&'a Submission) -> Option<T>) -> Option<(usize, T)> {
        self.0
            .iter()
            .rev()
            .find_map(|(index, sent)| Some((*index, read(sent)?)))
    }

    fn last(&self) -> usize {
        self.0[self.0.len() - 1].0
    }

    fn kpis(&self) -> Option<(usize, &'a BTreeMap<String, Reported<f64>>)> {
        self.block(|sent| Some(&sent.kpis).filter(|kpis| !kpis.is_empty()))
    }

    fn risk(&self, risk: usize) -> Option<u64> {
        self.block(|sent| sent.risks[risk])
            .map(|(_, block)| block.value.events)
    }

    fn verified_flags(&self) -> Vec<bool> {
        let mut flags = vec![
            self.block(|sent| sent.north_star.map(|block| block.verified())),
            self.block(|sent| sent.releases.map(|block| block.verified())),
            self.block(|sent| sent.work.map(|block| block.verified())),
            self.block(|sent| sent.blockers.map(|block| block.verified())),
        ];
        flags.extend(
            (0..4).map(|risk| self.block(|sent| sent.risks[risk].map(|block| block.verified()))),
        );
        let kpis = self
            .kpis()
            .into_iter()
            .flat_map(|(_, kpis)| kpis.values().map(Reported::verified));
        flags
            .into_iter()
            .flatten()
            .map(|(_, flag)| flag)
            .chain(kpis)
            .collect()
    }
}

struct History<'a> {
    events: &'a [Event],
    check_ins: Vec<CheckIn<'a>>,
    goals: Goals,
    /// The index at which each version of the north star began.
    versions: Vec<usize>,
    deliverable_changed: Option<usize>,
    items: BTreeMap<String, (usize, Vec<String>)>,
}

impl<'a> History<'a> {
    fn read(events: &'a [Event]) -> Self {
        let (check_ins, goals, versions, items) = Default::default();
        let mut h = History {
            events,
            check_ins,
            goals,
            versions,
            deliverable_changed: None,
            items,
        };
        for (index, event) in events.iter().enumerate() {
            match &event.what {
                What::Goals(goals) => {
                    let name = |goals: &Goals| {
                        goals
                            .north_star
                            .clone()
                            .map(|metric| (metric.key, metric.definition))
                    };
                    if goals.north_star.is_some() && name(goals) != name(&h.goals) {
                        h.versions.push(index);
                    }
                    if goals.deliverable != h.goals.deliverable {
                        h.deliverable_changed = Some(index);
                    }
                    h.goals = goals.clone();
                }
                What::Adopt { item_ids, tags } => item_ids.iter().for_each(|id| {
                    let item = h.items.entry(id.clone()).or_insert((index, Vec::new()));
                    item.1 = if tags.is_empty() {
                        item.1.clone()
                    } else {
                        tags.clone()
                    };
                }),
                What::Remove { item_ids } | What::Pass { item_ids } => {
                    h.items.retain(|id, _| !item_ids.contains(id))
                }
                What::CheckIn(sent) => {
                    let today = |latest: &CheckIn| {
                        events[latest.0[0].0].at.date_naive() == event.at.date_naive()
                    };
                    match h.check_ins.last_mut() {
                        Some(latest)
                            if sent.mode == Mode::Merge
                                || (sent.mode == Mode::Auto && today(latest)) =>
                        {
                            latest.0.push((index, sent));
                        }
                        _ => h.check_ins.push(CheckIn(vec![(index, sent)])),
                    }
                }
                _ => {}
            }
        }
        h
    }

    fn north_star(&self, check_in: &CheckIn) -> Option<(usize, f64)> {
        self.goals.north_star.as_ref()?;
        check_in
            .block(|sent| Some(sent.north_star?.value))
            .filter(|(index, _)| Some(index) > self.versions.last())
    }

    fn reading(&self, check_in: &CheckIn) -> Option<f64> {
        let counts = |index: usize| Some(index) > self.deliverable_changed;
        if let Some((_, pct)) = check_in
            .block(|sent| sent.progress_pct)
            .filter(|(index, _)| counts(*index))
        {
            return Some(pct);
        }
        let gauge = self.goals.deliverable.as_ref()?.gauge.as_ref()?;
        let kpi = check_in
            .kpis()
            .filter(|(index, _)| counts(*index))
            .and_then(|(_, kpis)| kpis.get(&gauge.kpi_key));
        let had_key = |index| {
            History::read(&self.events[..index])
                .goals
                .north_star
                .is_some_and(|it| it.key == gauge.kpi_key)
        };
        let north_star = check_in
            .block(|sent| sent.north_star)
            .filter(|(index, _)| counts(*index) && had_key(*index));
        let value = kpi.copied().or(north_star.map(|(_, value)| value))?.value;
        Some((100.0 * (value - gauge.baseline) / (gauge.target - gauge.baseline)).clamp(0.0, 100.0))
    }

    fn mean_change(&self, among: &[&CheckIn], north_star: bool, kpis: &[&Metric]) -> Option<f64> {
        let latest = among
            .iter()
            .rev()
            .find_map(|check_in| self.north_star(check_in))
            .filter(|_| north_star);
        let mut changes: Vec<_> = self
            .goals
            .north_star
            .iter()
            .zip(latest)
            .map(|(it, (_, value))| change(it, value))
            .collect();
        for kpi in kpis {
            let latest = among
                .iter()
                .rev()
                .find_map(|check_in| check_in.kpis()?.1.get(&kpi.key));
            changes.extend(latest.map(|latest| change(kpi, latest.value)));
        }
        (!changes.is_empty()).then(|| changes.iter().sum::<f64>() / changes.len() as f64)
    }

    fn rule(&self, id: &str) -> Rule {
        let (adopted, tags) = &self.items[id];
        let since: Vec<_> = self
            .check_ins
            .iter()
            .filter(|check_in| check_in.last() > *adopted)
            .collect();
        let report = |check_in: &CheckIn<'a>| {
            let (index, items) =
                check_in.block(|sent| Some(&sent.items).filter(|items| !items.is_empty()))?;
            items
                .iter()
                .find(|report| report.item_id == id && index > *adopted)
        };
        let uses_it = |check_in: &&CheckIn<'a>| report(check_in).is_some_and(|report| report.used);
        let using: Vec<_> = since.iter().copied().filter(uses_it).collect();
        let reports: Vec<_> = since
            .iter()
            .filter_map(|check_in| report(check_in))
            .collect();
        let uses: Vec<_> = reports.iter().filter(|report| report.used).collect();
        let (used, idle) = (
            uses.len(),
            since
                .iter()
                .rev()
                .take_while(|check_in| !uses_it(check_in))
                .count(),
        );
        let days: std::collections::BTreeSet<_> = using
            .iter()
            .map(|it| self.events[it.0[0].0].at.date_naive())
            .collect();
        let (won, lost) = uses.iter().fold((0, 0), |(won, lost), r| {
            match (r.successes, r.failures, r.uses.unwrap_or(0)) {
                (Some(s), Some(f), _) => (won + s, lost + f),
                (Some(s), None, uses) => (won + s, lost + uses.saturating_sub(s)),
                (None, Some(f), uses) => (won + uses.saturating_sub(f), lost + f),
                (None, None, _) => (won, lost),
            }
        });
        let rate = |percent| won + lost > 0 && won * 100 >= percent * (won + lost);
        let up = reports.iter().rev().find_map(|report| report.thumb) == Some(Thumb::Up);
        let saves = uses.iter().map(|report| report.minutes_saved).sum::<f64>() >= 30.0;
        let helpful = uses.iter().filter(|report| report.helped).count() * 2 > used;
        let shares_tag = |kpi: &&Metric| {
            kpi.tags
                .iter()
                .any(|a| tags.iter().any(|b| a.eq_ignore_ascii_case(b)))
        };
        let (all, related): (Vec<_>, Vec<_>) = (
            self.goals.kpis.iter().collect(),
            self.goals.kpis.iter().filter(shares_tag).collect(),
        );
        let in_use = self
            .mean_change(&using, true, &related)
            .filter(|_| used >= 2);
        let trend = self
            .mean_change(&since, true, &related)
            .or_else(|| self.mean_change(&since, false, &all));
        let rising = used >= 2 && trend > Some(EPS);
        let verified = since.iter().any(|it| it.verified_flags().contains(&true))
            || uses.iter().any(|it| it.verified);
        let reliable = lost == 0 || rate(70) || (up && rate(50));
        let gain = in_use >= Some(0.1 - EPS) || rising || saves || helpful;
        let table = [
            (
                reports
                    .last()
                    .is_some_and(|report| report.thumb == Some(Thumb::Down)),
                Rule::OwnerDown,
            ),
            (idle >= 3, Rule::Unused),
            (won + lost >= 3 && !rate(50), Rule::Failing),
            (
                in_use.is_some_and(|change| change <= -0.1 + EPS) && !up && !saves && !helpful,
                Rule::KpiRegressed,
            ),
            (
                uses.iter().filter(|report| report.task_scoped).count() * 2 > used && rate(50),
                Rule::TaskScoped,
            ),
            (
                used >= 5 && days.len() >= 3 && reliable && rising && (verified || up),
                Rule::Proven,
            ),
            (
                (up && used >= 1) || (used >= 2 && rate(70) && gain),
                Rule::Promising,
            ),
            (
                used == 1 && idle >= 2 && (rate(50) || (won + lost == 0 && helpful)),
                Rule::OneOff,
            ),
            (used < 2, Rule::TooEarly),
        ];
        first(table, Rule::Mixed)
    }
}

fn change(metric: &Metric, value: f64) -> f64 {
    let rise = value - metric.baseline;
    let rise = if metric.baseline != 0.0 {
        rise / metric.baseline.abs()
    } else {
        f64::from(i8::from(rise > 0.0) - i8::from(rise < 0.0))
    };
    if metric.direction == Direction::Down {
        -rise
    } else {
        rise
    }
}

fn first<T, const N: usize>(table: [(bool, T); N], otherwise: T) -> T {
    table
        .into_iter()
        .find(|(matches, _)| *matches)
        .map_or(otherwise, |(_, value)| value)
}

pub fn assess(events: &[Event], now: Time) -> Decisions {
    let h = History::read(events);
    let age = |index: usize| (now - events[index].at).as_seconds_f64() / 3600.0;
    let week: Vec<_> = h
        .check_ins
        .iter()
        .filter(|check_in| age(check_in.last()) < 168.0)
        .collect();
    let (latest, previous) = (h.check_ins.last(), h.check_ins.iter().nth_back(1));
    let declared = h.goals.north_star.as_ref();
    let began = h.versions.last().map_or(0.0, |index| age(*index));
    let last_value = h
        .check_ins
        .iter()
        .rev()
        .find_map(|check_in| h.north_star(check_in));

    let recent = latest
        .and_then(|latest| h.north_star(latest))
        .is_some_and(|(index, _)| age(index) < 24.0);
    let stale = last_value.map_or(began, |(index, _)| age(index)) >= 48.0;
    let fresh = first(
        [(declared.is_none(), Bad), (recent, Good), (stale, Bad)],
        Warn,
    );
    let stable = first(
        [
            (declared.is_none(), Unknown),
            (h.versions.len() > 1 && began < 168.0, Warn),
        ],
        Good,
    );
    let flags: Vec<_> = h
        .check_ins
        .iter()
        .flat_map(CheckIn::verified_flags)
        .collect();
    let verified = flags.iter().filter(|flag| **flag).count();
    let half = verified * 2 >= flags.len();
    let evidence = first(
        [
            (flags.is_empty(), Unknown),
            (half, Good),
            (verified == 0 && h.check_ins.len() >= 2, Bad),
        ],
        Warn,
    );

    let sum = |read: fn(&Submission) -> Option<u64>| {
        week.iter()
            .filter_map(|it| it.block(read))
            .map(|(_, n)| n)
            .sum::<u64>()
    };
    let (shipped, live) = (
        sum(|s| Some(s.releases?.value.shipped)),
        sum(|s| Some(s.releases?.value.verified_live)),
    );
    let ship = first(
        [
            (shipped == 0, Unknown),
            (live * 10 >= shipped * 9, Good),
            (live * 2 >= shipped, Warn),
        ],
        Bad,
    );
    let (built, spread) = (
        sum(|s| Some(s.work?.value.build)),
        sum(|s| Some(s.work?.value.distribution)),
    );
    let distribution = first(
        [
            (built + spread == 0, Unknown),
            (spread == 0, Bad),
            (spread * 2 >= built, Good),
        ],
        Warn,
    );

    let blockers: Vec<_> = week
        .iter()
        .filter_map(|it| it.block(|sent| Some(sent.blockers?.value)))
        .collect();
    let timed = || {
        blockers
            .iter()
            .map(|(_, it)| it)
            .filter(|it| it.cleared > 0 && it.total_wait_hours.is_some())
    };
    let wait = timed().filter_map(|it| it.total_wait_hours).sum::<f64>()
        / timed().map(|it| it.cleared as f64).sum::<f64>();
    let dwell = blockers.last().map_or(Unknown, |(index, block)| {
        let open = block.open_now.max(block.asks_listed);
        let overdue = block
            .oldest_ask_hours
            .is_some_and(|hours| hours + age(*index) > 24.0 + EPS);
        first(
            [
                (overdue || wait > 72.0 || open >= 5, Bad),
                (open > 0 || wait > 24.0, Warn),
            ],
            Good,
        )
    });

    // For each mismatch of the week, whether it has been cleared.
    let mismatches = events
        .iter()
        .enumerate()
        .filter(|(index, _)| age(*index) < 168.0)
        .filter_map(|(index, event)| {
            let What::Mismatch { task_id: task } = &event.what else {
                return None;
            };
            Some(events[index..].iter().any(
                |later| matches!(&later.what, What::MismatchCleared { task_id } if task_id == task),
            ))
        });
    let mismatches: Vec<_> = mismatches.collect();
    let risks = [0, 1, 2, 3].map(|risk| {
        let counts: Vec<_> = week
            .iter()
            .filter_map(|check_in| check_in.risk(risk))
            .collect();
        let total: u64 = counts.iter().sum();
        let risky = total
            >= if risk == Risk::Interruptions as usize {
                14
            } else {
                1
            };
        let clean = latest.and_then(|latest| latest.risk(risk)) == Some(0);
        if risk == Risk::Claims as usize && !mismatches.is_empty() {
            return if mismatches.contains(&false) || (risky && !clean) {
                (Bad, false)
            } else {
                (Warn, true)
            };
        }
        (
            first(
                [
                    (counts.is_empty(), Unknown),
                    (risky && !clean, Bad),
                    (total > 0, Warn),
                ],
                Good,
            ),
            risky && clean,
        )
    });

    let readings: Vec<_> = h
        .check_ins
        .iter()
        .rev()
        .filter_map(|check_in| h.reading(check_in))
        .take(3)
        .collect();
    let unread = h
        .check_ins
        .iter()
        .rev()
        .take(3)
        .all(|check_in| h.reading(check_in).is_none());
    let still = readings.len() == 3
        && readings
            .iter()
            .all(|reading| (reading - readings[0]).abs() <= EPS);
    let progress = match readings[..] {
        [new, .., old] => first(
            [
                (new >= 100.0 - EPS, Good),
                (unread, Warn),
                (still, Bad),
                (new > old + EPS, Good),
            ],
            Warn,
        ),
        _ => Warn,
    };
    let ahead = declared
        .zip(last_value)
        .map(|(metric, (_, value))| change(metric, value));
    let ahead = ahead.map_or(Unknown, |change| {
        first([(change > EPS, Good), (change < -EPS, Bad)], Warn)
    });

    let gains = latest
        .zip(previous)
        .map_or(Vec::new(), |(latest, previous)| {
            let sign = if declared.is_some_and(|metric| metric.direction == Direction::Down) {
                -1.0
            } else {
                1.0
            };
            let north_star = h
                .north_star(latest)
                .zip(h.north_star(previous))
                .map(|(a, b)| sign * (a.1 - b.1));
            north_star
                .into_iter()
                .chain(
                    h.reading(latest)
                        .zip(h.reading(previous))
                        .map(|(a, b)| a - b),
                )
                .collect()
        });
    let (better, worse) = (
        gains.iter().any(|gain| *gain > EPS),
        gains.iter().any(|gain| *gain < -EPS),
    );
    let calm = latest.is_some_and(|latest| (0..4).all(|risk| latest.risk(risk).unwrap_or(0) == 0));
    let on_track = [fresh, ahead] == [Good, Good]
        && [ship, distribution]
            .iter()
            .all(|status| matches!(status, Good | Unknown))
        && (h.goals.deliverable.is_none() || progress == Good)
        && evidence != Bad;
    let health = [
        (
            latest.is_none_or(|latest| age(latest.last()) > 48.0),
            Health::NoSignal,
        ),
        (
            risks.iter().any(|(status, _)| *status == Bad),
            Health::AtRisk,
        ),
        (
            risks.iter().any(|(_, cleared)| *cleared) && calm && better,
            Health::Recovering,
        ),
        (distribution == Bad || progress == Bad, Health::Stalled),
        (on_track, Health::OnTrack),
    ];

    let rules: BTreeMap<_, _> = h.items.keys().map(|id| (id.clone(), h.rule(id))).collect();
    let then = History::read(&events[..previous.map_or(0, |previous| previous.last() + 1)]);
    let from = |id: &String| then.items.contains_key(id).then(|| then.rule(id).verdict());
    let changes = rules
        .iter()
        .map(|(id, rule)| (id.clone(), from(id), rule.verdict()));
    let general = [fresh, stable, evidence, ship, distribution, dwell].into_iter();
    Decisions {
        check_ins: h.check_ins.len() as u64,
        health: first(health, Health::NeedsAttention),
        trend: first(
            [(better, Trend::Improving), (worse, Trend::Worsening)],
            Trend::Flat,
        ),
        confidence: first(
            [
                (verified == 0, Confidence::Unverified),
                (half, Confidence::Verified),
            ],
            Confidence::PartlyVerified,
        ),
        signals: general
            .chain(risks.map(|(status, _)| status))
            .chain([progress, ahead])
            .collect(),
        changes: changes.filter(|(_, from, to)| *from != Some(*to)).collect(),
        rules,
    }
}
