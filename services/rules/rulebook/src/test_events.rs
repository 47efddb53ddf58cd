//! Events for the unit tests.

use chrono::TimeDelta;

use crate::event::{Backing, Event, Goals, ItemReport, Metric, Reported, Submission, Time, What};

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
