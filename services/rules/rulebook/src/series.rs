//! Every metric's values over time, for a report.

use std::collections::{BTreeMap, VecDeque};

use crate::event::{Day, Direction, Event, Metric, Reported, Submission, Time, What};

#[derive(Debug, Default, PartialEq)]
pub struct Series {
    /// Oldest first.
    pub versions: Vec<NorthStarVersion>,
    pub kpis: BTreeMap<String, Points>,
}

#[derive(Debug, PartialEq)]
pub struct NorthStarVersion {
    /// As first declared.
    pub metric: Metric,
    pub began: Time,
    pub ended: Option<Time>,
    /// As first declared, then after each edit.
    pub baselines: Vec<(Time, f64, Direction)>,
    pub points: Points,
}

/// The latest values of one metric, oldest first.
#[derive(Debug, Default, PartialEq)]
pub struct Points {
    pub kept: VecDeque<Point>,
    pub earlier: u64,
}

pub type Point = (Time, Reported<f64>);

/// Builds the series from a history, one event at a time.
#[derive(Default)]
pub struct Builder {
    max_points: usize,
    series: Series,
    /// The latest check-in, whose values a merge can still replace. The north star is held with its version's index.
    day: Option<Day>,
    north_star: Option<(usize, Point)>,
    kpis: Vec<(String, Point)>,
}

impl Builder {
    pub fn keeping(max_points: usize) -> Self {
        Builder {
            max_points,
            ..Builder::default()
        }
    }

    pub fn apply(&mut self, event: &Event) {
        match &event.what {
            What::Goals(goals) => self.declare(goals.north_star.as_ref(), event.at),
            What::CheckIn(submission) => self.submit(submission, event.at),
            _ => {}
        }
    }

    pub fn finish(mut self) -> Series {
        self.close_check_in();
        self.series
    }

    fn declare(&mut self, metric: Option<&Metric>, at: Time) {
        if let Some(current) = self
            .series
            .versions
            .last_mut()
            .filter(|version| version.ended.is_none())
        {
            match metric.filter(|metric| current.metric.same_version(metric)) {
                Some(metric) => {
                    let edit = (metric.baseline, metric.direction);
                    if current
                        .baselines
                        .last()
                        .is_none_or(|&(_, baseline, direction)| (baseline, direction) != edit)
                    {
                        current
                            .baselines
                            .push((at, metric.baseline, metric.direction));
                    }
                    return;
                }
                None => current.ended = Some(at),
            }
        }
        self.series
            .versions
            .extend(metric.map(|metric| NorthStarVersion {
                metric: metric.clone(),
                began: at,
                ended: None,
                baselines: vec![(at, metric.baseline, metric.direction)],
                points: Points::default(),
            }));
    }

    fn submit(&mut self, submission: &Submission, at: Time) {
        if !submission.mode.merges(self.day, at) {
            self.close_check_in();
            self.day = Some(Day::of(at));
        }
        if let Some(value) = submission.north_star {
            let current = self
                .series
                .versions
                .iter()
                .enumerate()
                .next_back()
                .filter(|(_, last)| last.ended.is_none());
            self.north_star = current.map(|(index, _)| (index, (at, value)));
        }
        if !submission.kpis.is_empty() {
            self.kpis = submission
                .kpis
                .iter()
                .map(|(key, value)| (key.clone(), (at, *value)))
                .collect();
        }
    }

    fn close_check_in(&mut self) {
        if let Some((index, point)) = self.north_star.take() {
            self.series.versions[index]
                .points
                .push(point, self.max_points);
        }
        for (key, point) in self.kpis.drain(..) {
            self.series
                .kpis
                .entry(key)
                .or_default()
                .push(point, self.max_points);
        }
    }
}

impl Points {
    fn push(&mut self, point: Point, max: usize) {
        self.kept.push_back(point);
        if self.kept.len() > max {
            self.kept.pop_front();
            self.earlier += 1;
        }
    }
}
