//! The twin's `muster:verified_tasks`.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use muster_rulebook::event::{Gauge, Goals, Metric, Time, What};

use super::history::History;

pub const KEY: &str = "muster:verified_tasks";

pub fn north_star(goals: &Goals) -> Option<&Metric> {
    goals.north_star.as_ref().filter(|metric| metric.key == KEY)
}

pub fn gauge(goals: &Goals) -> Option<&Gauge> {
    let gauge = goals.deliverable.as_ref()?.gauge.as_ref();
    gauge.filter(|gauge| gauge.kpi_key == KEY)
}

pub fn is_declared(goals: &Goals) -> bool {
    north_star(goals).is_some()
        || gauge(goals).is_some()
        || goals.kpis.iter().any(|kpi| kpi.key == KEY)
}

/// The value so many hours before `now`, by all that the history knows.
pub fn count(history: &History, now: Time, hours_ago: i64) -> f64 {
    let moment = now - TimeDelta::hours(hours_ago);

    let mut tasks = BTreeMap::new();
    for event in history.events {
        if let What::VerifiedTask(task) = &event.what {
            tasks.insert(&task.task_id, task);
        }
    }

    let trees: BTreeSet<_> = tasks
        .values()
        .filter(|task| task.verified_at <= moment && (moment - task.verified_at).num_hours() < 168)
        .filter_map(|task| task.tree.as_ref())
        .collect();
    trees.len() as f64
}
