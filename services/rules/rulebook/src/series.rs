//! Every metric's values over time, for a report.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::event::{Day, Direction, Event, Metric, Reported, Submission, Time, What};

/// The values of an agent's north star and KPIs, one for each check-in that sent one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// The north star's versions, oldest first.
    pub versions: Vec<NorthStarVersion>,
    /// The KPIs, by key.
    pub kpis: BTreeMap<String, Points>,
}

/// A period in which the north star kept its key and definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NorthStarVersion {
    /// The metric as it was first declared.
    pub metric: Metric,
    pub began: Time,
    pub ended: Option<Time>,
    /// The time, baseline and direction of the first declaration, and then of each edit.
    pub baselines: Vec<(Time, f64, Direction)>,
    pub points: Points,
}

impl NorthStarVersion {
    fn begin(metric: &Metric, at: Time) -> Self {
        NorthStarVersion {
            metric: metric.clone(),
            began: at,
            ended: None,
            baselines: vec![(at, metric.baseline, metric.direction)],
            points: Points::default(),
        }
    }

    /// Records the metric's baseline and direction, if either has been edited.
    fn redeclare(&mut self, metric: &Metric, at: Time) {
        if let Some(&(_, baseline, direction)) = self.baselines.last()
            && baseline == metric.baseline
            && direction == metric.direction
        {
            return;
        }
        self.baselines.push((at, metric.baseline, metric.direction));
    }
}

/// The latest values of one metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Points {
    /// The values that are kept, oldest first.
    pub kept: VecDeque<Point>,
    /// How many values came before those.
    pub earlier: u64,
}

impl Points {
    fn push(&mut self, point: Point, max_points: usize) {
        self.kept.push_back(point);
        if self.kept.len() > max_points {
            self.kept.pop_front();
            self.earlier += 1;
        }
    }
}

/// A value, after the time at which it was sent.
pub type Point = (Time, Reported<f64>);

/// Builds the series from a history, one event at a time.
#[derive(Default, Serialize, Deserialize)]
pub struct Builder {
    max_points: usize,
    series: Series,
    /// The day on which the latest check-in was opened.
    latest_day: Option<Day>,
    /// The latest check-in's north-star value, which a merge can still replace.
    pending_north_star: Option<VersionPoint>,
    /// The latest check-in's KPI values with their keys, which a merge can still replace.
    pending_kpis: Vec<(String, Point)>,
}

/// A north-star value, with the version that was in force when it was sent.
#[derive(Serialize, Deserialize)]
struct VersionPoint {
    version_index: usize,
    point: Point,
}

impl Builder {
    /// A builder that keeps the latest `max_points` values of each metric.
    pub fn keeping(max_points: usize) -> Self {
        Builder {
            max_points,
            ..Builder::default()
        }
    }

    /// Takes the history's next event.
    pub fn apply(&mut self, event: &Event) {
        match &event.what {
            What::Goals(goals) => self.declare(goals.north_star.as_ref(), event.at),
            What::CheckIn(submission) => self.submit(submission, event.at),
            _ => {}
        }
    }

    /// Returns the series so far, without the latest check-in's values, which can still change.
    /// From here on, the values that it returns count as earlier ones.
    pub fn take_points(&mut self) -> Series {
        let taken = self.series.clone();

        let versions = self.series.versions.iter_mut();
        let north_star = versions.map(|version| &mut version.points);
        for points in north_star.chain(self.series.kpis.values_mut()) {
            points.earlier += points.kept.len() as u64;
            points.kept.clear();
        }
        taken
    }

    pub fn finish(mut self) -> Series {
        self.close_check_in();
        self.series
    }

    fn declare(&mut self, north_star: Option<&Metric>, at: Time) {
        if let Some(index) = self.current_version_index() {
            let current = &mut self.series.versions[index];
            if let Some(metric) = north_star
                && current.metric.same_version(metric)
            {
                current.redeclare(metric, at);
                return;
            }
            current.ended = Some(at);
        }

        if let Some(metric) = north_star {
            let version = NorthStarVersion::begin(metric, at);
            self.series.versions.push(version);
        }
    }

    fn submit(&mut self, submission: &Submission, at: Time) {
        if !submission.mode.merges(self.latest_day, at) {
            self.close_check_in();
            self.latest_day = Some(Day::of(at));
        }

        if let Some(value) = submission.north_star {
            // A value that is sent while no north star is declared belongs to no series.
            let version_index = self.current_version_index();
            self.pending_north_star = version_index.map(|version_index| VersionPoint {
                version_index,
                point: (at, value),
            });
        }

        if !submission.kpis.is_empty() {
            self.pending_kpis = submission
                .kpis
                .iter()
                .map(|(key, value)| (key.clone(), (at, *value)))
                .collect();
        }
    }

    /// Moves the latest check-in's values into the series.
    fn close_check_in(&mut self) {
        if let Some(pending) = self.pending_north_star.take() {
            let version = &mut self.series.versions[pending.version_index];
            version.points.push(pending.point, self.max_points);
        }

        for (key, point) in self.pending_kpis.drain(..) {
            let points = self.series.kpis.entry(key).or_default();
            points.push(point, self.max_points);
        }
    }

    /// The index of the version that has not ended, if there is one.
    fn current_version_index(&self) -> Option<usize> {
        let (last, earlier) = self.series.versions.split_last()?;
        last.ended.is_none().then_some(earlier.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_events::{at_hour, declare_north_star, hour, measure};

    fn series_of(max_points: usize, events: &[Event]) -> Series {
        let mut builder = Builder::keeping(max_points);
        for event in events {
            builder.apply(event);
        }
        builder.finish()
    }

    fn values(points: &Points) -> Vec<f64> {
        points.kept.iter().map(|(_, sent)| sent.value).collect()
    }

    #[test]
    fn a_merge_replaces_the_value_of_its_check_in() {
        let events = [
            at_hour(0, declare_north_star("users", 0.0)),
            at_hour(1, measure(1.0)),
            at_hour(2, measure(2.0)),
            at_hour(24, measure(3.0)),
        ];

        assert_eq!(
            values(&series_of(10, &events).versions[0].points),
            [2.0, 3.0]
        );
    }

    #[test]
    fn the_oldest_values_are_counted_but_not_kept() {
        let events = [
            at_hour(0, declare_north_star("users", 0.0)),
            at_hour(0, measure(1.0)),
            at_hour(24, measure(2.0)),
            at_hour(48, measure(3.0)),
        ];

        let points = &series_of(2, &events).versions[0].points;

        assert_eq!(values(points), [2.0, 3.0]);
        assert_eq!(points.earlier, 1);
    }

    #[test]
    fn another_key_ends_the_version() {
        let events = [
            at_hour(0, declare_north_star("users", 0.0)),
            at_hour(5, declare_north_star("leads", 0.0)),
        ];

        let versions = series_of(10, &events).versions;

        assert_eq!(versions[0].ended, Some(hour(5)));
        assert_eq!(versions[1].began, hour(5));
    }

    #[test]
    fn only_an_edit_of_the_baseline_is_recorded() {
        let events = [
            at_hour(0, declare_north_star("users", 1.0)),
            at_hour(1, declare_north_star("users", 1.0)),
            at_hour(2, declare_north_star("users", 2.0)),
        ];

        assert_eq!(
            series_of(10, &events).versions[0].baselines,
            [(hour(0), 1.0, Direction::Up), (hour(2), 2.0, Direction::Up)]
        );
    }
}
