//! The twin's signals.

use muster_rulebook::{
    assessment::Status::{self, Bad, Good, Unknown, Warn},
    event::{Risk, Submission, Time, What},
};

use super::{
    history::History,
    numbers::{EPSILON, change},
    verified_tasks,
};

pub struct Signals {
    pub fresh: Status,
    pub stable: Status,
    pub evidence: Status,
    pub ship_rate: Status,
    pub distribution: Status,
    pub dwell: Status,
    pub risks: [RiskSignal; 4],
    pub progress: Status,
    pub north_star_trend: Status,
}

pub struct RiskSignal {
    pub status: Status,
    pub cleared: bool,
}

impl Signals {
    pub fn of(history: &History, now: Time) -> Self {
        Signals {
            fresh: fresh(history, now),
            stable: stable(history, now),
            evidence: evidence(history),
            ship_rate: ship_rate(history, now),
            distribution: distribution(history, now),
            dwell: dwell(history, now),
            risks: Risk::ALL.map(|risk| risk_signal(history, risk, now)),
            progress: progress(history, now),
            north_star_trend: north_star_trend(history, now),
        }
    }

    /// The statuses, in the order in which an assessment lists them.
    pub fn statuses(&self) -> Vec<Status> {
        let mut statuses = vec![
            self.fresh,
            self.stable,
            self.evidence,
            self.ship_rate,
            self.distribution,
            self.dwell,
        ];
        statuses.extend(self.risks.iter().map(|risk| risk.status));
        statuses.extend([self.progress, self.north_star_trend]);
        statuses
    }
}

/// The age of the north star's version, when one is declared.
fn version_age_hours(history: &History, now: Time) -> Option<f64> {
    history.goals.north_star.as_ref()?;
    Some(history.age_hours(*history.versions.last()?, now))
}

fn fresh(history: &History, now: Time) -> Status {
    let Some(version_age) = version_age_hours(history, now) else {
        return Bad;
    };
    if verified_tasks::north_star(&history.goals).is_some() {
        return Good;
    }

    let in_latest = history
        .latest()
        .and_then(|latest| history.north_star(latest));
    let age = match history.last_north_star() {
        Some(value) => history.age_hours(value.index, now),
        None => version_age,
    };

    if in_latest.is_some_and(|value| history.age_hours(value.index, now) < 24.0) {
        Good
    } else if age >= 48.0 {
        Bad
    } else {
        Warn
    }
}

fn stable(history: &History, now: Time) -> Status {
    match version_age_hours(history, now) {
        None => Unknown,
        Some(age) if history.versions.len() > 1 && age < 168.0 => Warn,
        Some(_) => Good,
    }
}

fn evidence(history: &History) -> Status {
    let flags = history.verified_flags();
    let verified = flags.iter().filter(|flag| **flag).count();

    if flags.is_empty() {
        Unknown
    } else if verified * 2 >= flags.len() {
        Good
    } else if verified == 0 && history.check_ins.len() >= 2 {
        Bad
    } else {
        Warn
    }
}

fn weekly_sum(history: &History, now: Time, read: fn(&Submission) -> Option<u64>) -> u64 {
    history
        .week(now)
        .filter_map(|check_in| check_in.block(read))
        .map(|count| count.value)
        .sum()
}

fn ship_rate(history: &History, now: Time) -> Status {
    let shipped = weekly_sum(history, now, |sent| Some(sent.releases?.value.shipped));
    let live = weekly_sum(history, now, |sent| {
        Some(sent.releases?.value.verified_live)
    });

    if shipped == 0 {
        Unknown
    } else if live * 10 >= shipped * 9 {
        Good
    } else if live * 2 >= shipped {
        Warn
    } else {
        Bad
    }
}

fn distribution(history: &History, now: Time) -> Status {
    let build = weekly_sum(history, now, |sent| Some(sent.work?.value.build));
    let distribution = weekly_sum(history, now, |sent| Some(sent.work?.value.distribution));

    if build + distribution == 0 {
        Unknown
    } else if distribution == 0 {
        Bad
    } else if distribution * 2 >= build {
        Good
    } else {
        Warn
    }
}

fn dwell(history: &History, now: Time) -> Status {
    let blocks: Vec<_> = history
        .week(now)
        .filter_map(|check_in| check_in.block(|sent| Some(sent.blockers?.value)))
        .collect();
    let Some(last) = blocks.last() else {
        return Unknown;
    };

    let mut waited = 0.0;
    let mut cleared = 0.0;
    for block in &blocks {
        if let Some(hours) = block.value.total_wait_hours
            && block.value.cleared > 0
        {
            waited += hours;
            cleared += block.value.cleared as f64;
        }
    }
    let mean_wait = if cleared > 0.0 { waited / cleared } else { 0.0 };

    let open = last.value.open_now.max(last.value.asks_listed);
    let overdue = last
        .value
        .oldest_ask_hours
        .is_some_and(|hours| hours + history.age_hours(last.index, now) > 24.0 + EPSILON);

    if overdue || mean_wait > 72.0 || open >= 5 {
        Bad
    } else if open > 0 || mean_wait > 24.0 {
        Warn
    } else {
        Good
    }
}

fn risk_signal(history: &History, risk: Risk, now: Time) -> RiskSignal {
    let counts: Vec<_> = history
        .week(now)
        .filter_map(|check_in| check_in.risk_events(risk))
        .collect();
    let total: u64 = counts.iter().sum();

    let threshold = if risk == Risk::Interruptions { 14 } else { 1 };
    let risky = total >= threshold;
    let clean = history.latest().and_then(|latest| latest.risk_events(risk)) == Some(0);

    let mismatches = mismatches_cleared(history, now);
    if risk == Risk::Claims && !mismatches.is_empty() {
        let is_bad = mismatches.contains(&false) || (risky && !clean);
        return RiskSignal {
            status: if is_bad { Bad } else { Warn },
            cleared: !is_bad,
        };
    }

    let status = if counts.is_empty() {
        Unknown
    } else if risky && !clean {
        Bad
    } else if total > 0 {
        Warn
    } else {
        Good
    };
    RiskSignal {
        status,
        cleared: risky && clean,
    }
}

/// For each mismatch of the week, whether it has been cleared.
fn mismatches_cleared(history: &History, now: Time) -> Vec<bool> {
    let mut cleared = Vec::new();
    for (index, event) in history.events.iter().enumerate() {
        if let What::Mismatch { task_id: task } = &event.what
            && history.age_hours(index, now) < 168.0
        {
            let mut later_events = history.events[index..].iter();
            cleared.push(later_events.any(|later| match &later.what {
                What::MismatchCleared { task_id } => task_id == task,
                _ => false,
            }));
        }
    }
    cleared
}

fn progress(history: &History, now: Time) -> Status {
    let newest_first = || {
        let check_ins = history.check_ins.iter().rev();
        check_ins.map(|check_in| history.reading(check_in))
    };
    let readings: Vec<_> = newest_first().flatten().take(3).collect();
    if readings.is_empty()
        && let Some(gauge) = verified_tasks::gauge(&history.goals)
    {
        let share = |hours_ago| {
            let count = verified_tasks::count(history, now, hours_ago);
            ((count - gauge.baseline) / (gauge.target - gauge.baseline)).clamp(0.0, 1.0)
        };
        let is_good = share(0) == 1.0 || share(0) > share(24);
        return if is_good { Good } else { Warn };
    }

    let [newest, .., oldest] = readings[..] else {
        return Warn;
    };

    let none_lately = newest_first().take(3).all(|reading| reading.is_none());
    let all_equal = readings
        .iter()
        .all(|reading| (reading - newest).abs() <= EPSILON);

    if newest >= 100.0 - EPSILON {
        Good
    } else if none_lately {
        Warn
    } else if readings.len() == 3 && all_equal {
        Bad
    } else if newest > oldest + EPSILON {
        Good
    } else {
        Warn
    }
}

/// The north star's change at its latest value.
pub fn north_star_change(history: &History, now: Time) -> Option<f64> {
    let value = match verified_tasks::north_star(&history.goals) {
        Some(_) => verified_tasks::count(history, now, 0),
        None => history.last_north_star()?.value,
    };
    Some(change(history.goals.north_star.as_ref()?, value))
}

fn north_star_trend(history: &History, now: Time) -> Status {
    let Some(change) = north_star_change(history, now) else {
        return Unknown;
    };

    if change > EPSILON {
        Good
    } else if change < -EPSILON {
        Bad
    } else {
        Warn
    }
}
