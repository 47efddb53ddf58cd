//! The points of the metric that Muster fills in.

use serde::{Deserialize, Serialize};

use super::Point;
use crate::{
    event::{Backing, Day, Event, Reported, Time, VERIFIED_TASKS_KEY, What},
    numbers::TICK,
    verified_tasks::VerifiedTasks,
};

/// Follows the verified tasks of a history, and where its goals declare their metric.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct FilledMetric {
    tasks: VerifiedTasks,
    /// The time of the last event.
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub last_at: Time,
    pub is_north_star: bool,
    pub is_kpi: bool,
}

impl FilledMetric {
    pub fn apply(&mut self, event: &Event) {
        self.last_at = event.at;

        match &event.what {
            What::VerifiedTask(task) => self.tasks.record(task, event.at),
            What::Goals(goals) => {
                self.is_north_star = goals.north_star_is_verified_tasks();
                self.is_kpi = goals.kpis.iter().any(|kpi| kpi.key == VERIFIED_TASKS_KEY);
            }
            _ => {}
        }
    }

    pub fn point_at(&self, moment: Time) -> Point {
        let value = Reported {
            value: self.tasks.count_at(moment),
            backing: Backing::Verified,
        };
        (moment, value)
    }

    /// The value at the end of each day from that of the last event to the one before `now`. It
    /// stops at the first 0, since only an event can raise the value.
    pub fn points_of_days_before(&self, now: Time) -> Vec<Point> {
        let mut points = Vec::new();
        if !self.is_north_star && !self.is_kpi {
            return points;
        }

        let mut day = Day::of(self.last_at);
        while day < Day::of(now) {
            day = day.next();
            let (at, reported) = self.point_at(day.start() - TICK);
            points.push((at, reported));
            if reported.value == 0.0 {
                break;
            }
        }
        points
    }
}
