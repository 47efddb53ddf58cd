//! The arithmetic of published figures.
//!
//! `answers` is always how many gave each answer, from the lowest mood to the highest.

use std::ops::AddAssign;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use muster_proto::mood_index::v1::Interval;

const LOWEST_MOOD: f64 = 1.0;
const HIGHEST_MOOD: f64 = 5.0;

/// The length of a window for which the caller gave none.
const DEFAULT_WINDOW_DAYS: i32 = 30;

/// The 97.5% point of the standard normal distribution.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// How many moods or ratings there are, and their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub count: i64,
    pub sum: i64,
}

impl Tally {
    pub fn from_answers(answers: &[i64]) -> Self {
        let mut tally = Tally::default();
        for (mood, count) in (1..).zip(answers) {
            tally.count += count;
            tally.sum += count * mood;
        }
        tally
    }

    /// An empty tally has no mean.
    pub fn mean(self) -> Option<f64> {
        if self.count > 0 {
            Some(self.sum as f64 / self.count as f64)
        } else {
            None
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
    }
}

/// Student's 95% interval of the mean, held within the scale. It takes at least two moods.
pub fn interval(answers: &[i64]) -> Option<Interval> {
    let tally = Tally::from_answers(answers);
    if tally.count < 2 {
        return None;
    }

    let mean = tally.mean()?;
    let squared_deviations: f64 = (1..)
        .zip(answers)
        .map(|(mood, count)| *count as f64 * (f64::from(mood) - mean).powi(2))
        .sum();

    let sample_size = tally.count as f64;
    let degrees_of_freedom = sample_size - 1.0;
    let variance = squared_deviations / degrees_of_freedom;
    let standard_error = (variance / sample_size).sqrt();
    let margin = t_quantile(degrees_of_freedom) * standard_error;

    Some(Interval {
        low: (mean - margin).max(LOWEST_MOOD),
        high: (mean + margin).min(HIGHEST_MOOD),
    })
}

/// The 97.5% point of Student's t, by its expansion around the normal one.
///
/// The result is within 0.0003 of the true value from 9 degrees of freedom on.
fn t_quantile(degrees_of_freedom: f64) -> f64 {
    let z = |power| NORMAL_QUANTILE.powi(power);
    let coefficients = [
        (z(3) + z(1)) / 4.0,
        (5.0 * z(5) + 16.0 * z(3) + 3.0 * z(1)) / 96.0,
        (3.0 * z(7) + 19.0 * z(5) + 17.0 * z(3) - 15.0 * z(1)) / 384.0,
    ];

    let correction: f64 = (1..)
        .zip(coefficients)
        .map(|(order, coefficient)| coefficient / degrees_of_freedom.powi(order))
        .sum();

    NORMAL_QUANTILE + correction
}

/// The UTC days of a window that ends with today, oldest first.
pub fn window(length: Option<i32>, now: DateTime<Utc>) -> Vec<NaiveDate> {
    let length = length.unwrap_or(DEFAULT_WINDOW_DAYS);
    let today = now.date_naive();

    (0..length)
        .rev()
        .map(|days_ago| today - TimeDelta::days(days_ago.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tally_weighs_each_answer_by_its_mood() {
        let tally = Tally::from_answers(&[1, 0, 2, 0, 1]);

        assert_eq!(tally, Tally { count: 4, sum: 12 });
        assert_eq!(tally.mean(), Some(3.0));
    }

    #[test]
    fn an_empty_tally_has_no_mean() {
        assert_eq!(Tally::default().mean(), None);
    }

    #[test]
    fn the_quantile_matches_the_table_of_t() {
        for (degrees, expected) in [(9.0, 2.2622), (49.0, 2.0096), (1000.0, 1.9623)] {
            assert!((t_quantile(degrees) - expected).abs() < 3e-4, "{degrees}");
        }
    }

    #[test]
    fn the_interval_is_students() {
        // The mean is 3 and the variance 100/49, so the margin is 2.0096 × 0.20203.
        let Interval { low, high } = interval(&[10; 5]).unwrap();

        assert!((low - 2.594).abs() < 1e-3, "{low}");
        assert!((high - 3.406).abs() < 1e-3, "{high}");
    }

    #[test]
    fn the_interval_stays_on_the_scale() {
        assert_eq!(interval(&[1, 0, 0, 0, 49]).unwrap().high, 5.0);
        assert_eq!(interval(&[49, 0, 0, 0, 1]).unwrap().low, 1.0);
    }

    #[test]
    fn one_mood_has_no_interval() {
        assert_eq!(interval(&[0, 0, 1, 0, 0]), None);
    }

    #[test]
    fn a_window_ends_with_today() {
        let now = "2026-03-01T23:59:59Z".parse().unwrap();

        let days: Vec<_> = window(Some(3), now)
            .iter()
            .map(NaiveDate::to_string)
            .collect();

        assert_eq!(days, ["2026-02-27", "2026-02-28", "2026-03-01"]);
    }

    #[test]
    fn a_window_has_thirty_days_by_default() {
        assert_eq!(window(None, DateTime::UNIX_EPOCH).len(), 30);
    }
}
