//! Events for the unit tests.

use chrono::TimeDelta;

use crate::event::{
    Backing, Calls, Day, Event, Goals, ItemReport, Metric, Observation, Reported, Submission, Time,
    VerifiedTask, What,
};

/// The time so many hours after a midnight.
pub fn hour(hours: i64) -> Time {
    Time::default() + TimeDelta::hours(hours)
}

pub fn at_hour(hours: i64, what: What) -> Event {
    Event {
        at: hour(hours),
        what,
    }
}

pub fn ids(ids: &[&str]) -> Vec<String> {
    ids.iter().map(|&id| id.into()).collect()
}

pub fn self_reported<T>(value: T) -> Reported<T> {
    Reported {
        value,
        backing: Backing::SelfReported,
    }
}

pub fn adopt(item_ids: &[&str]) -> What {
    What::Adopt {
        item_ids: ids(item_ids),
        tags: Vec::new(),
        observes: Vec::new(),
        observed_only: None,
    }
}

pub fn declare_north_star(key: &str, baseline: f64) -> What {
    let metric = Metric {
        key: key.into(),
        baseline,
        ..Metric::default()
    };
    What::Goals(Goals {
        north_star: Some(metric),
        ..Goals::default()
    })
}

pub fn check_in(submission: Submission) -> What {
    What::CheckIn(Box::new(submission))
}

/// A check-in with nothing but a value of the north star.
pub fn measure(value: f64) -> What {
    check_in(Submission {
        north_star: Some(self_reported(value)),
        ..Submission::default()
    })
}

/// A check-in with nothing but the use of these items.
pub fn use_items(item_ids: &[&str]) -> What {
    let items = item_ids.iter().map(|&id| ItemReport {
        item_id: id.into(),
        used: true,
        ..ItemReport::default()
    });
    check_in(Submission {
        items: items.collect(),
        ..Submission::default()
    })
}

/// Adopts an item as `observed_only`.
pub fn adopt_observed(item_id: &str, observes: &[&str]) -> What {
    What::Adopt {
        item_ids: ids(&[item_id]),
        tags: Vec::new(),
        observes: ids(observes),
        observed_only: Some(true),
    }
}

pub fn calls(successes: u64, failures: u64) -> Calls {
    Calls {
        total: successes + failures,
        successes,
        failures,
    }
}

/// An observation of a day with one model request and these calls.
pub fn observe(day: i64, uses: &[(&str, Calls)]) -> What {
    let uses = uses.iter().map(|&(name, calls)| (name.into(), calls));
    What::Observed(Observation {
        day: Day::of(hour(24 * day)),
        uses: uses.collect(),
        model_requests: 1,
        ..Observation::default()
    })
}

/// A task that was verified on a tree of its own.
pub fn task(task_id: &str, at_hour: i64) -> VerifiedTask {
    VerifiedTask {
        task_id: task_id.into(),
        tree: Some(format!("the tree of {task_id}")),
        verified_at: hour(at_hour),
    }
}
