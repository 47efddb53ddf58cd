//! The metric that Muster fills in: the distinct trees that were verified in a week.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::{
    digest::Digest,
    event::{Time, VerifiedTask},
    numbers::hours,
    thresholds::{CAPS, RULEBOOK},
};

/// The tasks that can still bear on the metric or on its trend, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct VerifiedTasks(Vec<Task>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Task {
    #[serde(with = "chrono::serde::ts_microseconds")]
    verified_at: Time,
    id: Digest,
    tree: Digest,
}

/// The metric's value at some moment, and the value that its trend compares that with.
#[derive(Clone, Copy)]
pub(crate) struct Counts {
    pub day_before: f64,
    pub now: f64,
}

impl VerifiedTasks {
    /// Replaces what was said of a task, in an event of the time `at`.
    pub fn record(&mut self, task: &VerifiedTask, at: Time) {
        let id = Digest::of(&task.task_id);
        let forgotten = at - week() - trend_span();
        self.0
            .retain(|kept| kept.id != id && kept.verified_at > forgotten);

        let Some(tree) = &task.tree else {
            return;
        };
        let verified_at = task.verified_at.min(at);
        let added = Task {
            verified_at,
            id,
            tree: Digest::of(tree),
        };
        let index = self
            .0
            .partition_point(|kept| kept.verified_at <= verified_at);
        self.0.insert(index, added);

        if self.0.len() > CAPS.verified_tasks {
            self.0.remove(0);
        }
    }

    /// The distinct trees that were verified in the week up to `moment`.
    pub fn count_at(&self, moment: Time) -> f64 {
        let began = moment - week();
        let trees: BTreeSet<_> = self
            .0
            .iter()
            .filter(|task| task.verified_at > began && task.verified_at <= moment)
            .map(|task| task.tree)
            .collect();
        trees.len() as f64
    }

    pub fn counts(&self, now: Time) -> Counts {
        Counts {
            day_before: self.count_at(now - trend_span()),
            now: self.count_at(now),
        }
    }

    /// The first moment after `now` at which time alone could change [`Self::counts`].
    pub fn next_change(&self, now: Time) -> Option<Time> {
        let next_to_reach = |age: TimeDelta| {
            let mut moments = self.0.iter().map(|task| task.verified_at + age);
            moments.find(|moment| *moment > now)
        };

        let ages = [trend_span(), week(), week() + trend_span()];
        ages.into_iter().filter_map(next_to_reach).min()
    }
}

fn week() -> TimeDelta {
    hours(RULEBOOK.week_hours)
}

fn trend_span() -> TimeDelta {
    hours(RULEBOOK.verified_tasks_trend_hours)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_events::{hour, task};

    #[test]
    fn past_the_cap_the_oldest_task_is_forgotten() {
        let mut tasks = VerifiedTasks::default();
        tasks.record(&task("oldest", 0), hour(0));
        for number in 0..CAPS.verified_tasks {
            tasks.record(&task(&number.to_string(), 1), hour(1));
        }

        assert_eq!(tasks.count_at(hour(0)), 0.0);
        assert_eq!(tasks.count_at(hour(1)), CAPS.verified_tasks as f64);
    }

    #[test]
    fn a_task_that_can_count_no_more_is_forgotten() {
        let mut tasks = VerifiedTasks::default();
        tasks.record(&task("old", 0), hour(0));
        tasks.record(&task("new", 192), hour(192));

        assert_eq!(tasks.0.len(), 1);
    }
}
