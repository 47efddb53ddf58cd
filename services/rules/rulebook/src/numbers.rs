//! Comparisons with a threshold, and the arithmetic of metrics.

use chrono::TimeDelta;

use crate::event::{Direction, Gauge, Metric, Time};

/// A number this close to a threshold equals it, so that a fall from 1 to 0.9 is exactly 10%.
pub(crate) const TOLERANCE: f64 = 1e-9;

/// The reading of a deliverable that is complete.
pub(crate) const COMPLETE_PCT: f64 = 100.0;

/// The smallest step of time. A condition of the form "over N hours" first holds one tick after N.
pub(crate) const TICK: TimeDelta = TimeDelta::microseconds(1);

/// The bound on a change, which keeps a sum of changes, and its percentage, finite.
const MAX_CHANGE: f64 = 1e300;

const SECONDS_PER_HOUR: f64 = 3600.0;
const MICROSECONDS_PER_HOUR: f64 = 3.6e9;

/// Compares a figure with a threshold, within [`TOLERANCE`].
pub(crate) trait Compare: Copy {
    fn over(self, threshold: f64) -> bool;

    fn under(self, threshold: f64) -> bool;

    fn at_least(self, threshold: f64) -> bool {
        !self.under(threshold)
    }

    fn at_most(self, threshold: f64) -> bool {
        !self.over(threshold)
    }
}

impl Compare for f64 {
    fn over(self, threshold: f64) -> bool {
        self - threshold > TOLERANCE
    }

    fn under(self, threshold: f64) -> bool {
        threshold - self > TOLERANCE
    }
}

impl Compare for u64 {
    fn over(self, threshold: f64) -> bool {
        (self as f64).over(threshold)
    }

    fn under(self, threshold: f64) -> bool {
        (self as f64).under(threshold)
    }
}

/// An unknown figure meets no threshold.
impl Compare for Option<f64> {
    fn over(self, threshold: f64) -> bool {
        self.is_some_and(|value| value.over(threshold))
    }

    fn under(self, threshold: f64) -> bool {
        self.is_some_and(|value| value.under(threshold))
    }

    fn at_least(self, threshold: f64) -> bool {
        self.is_some_and(|value| value.at_least(threshold))
    }

    fn at_most(self, threshold: f64) -> bool {
        self.is_some_and(|value| value.at_most(threshold))
    }
}

/// `part / whole`, which is unknown when the whole is 0.
pub(crate) fn ratio(part: u64, whole: u64) -> Option<f64> {
    if whole == 0 {
        return None;
    }
    Some(part as f64 / whole as f64)
}

/// The mean, which is unknown when there are no values.
pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0_u64;
    for value in values {
        sum += value;
        count += 1;
    }

    if count == 0 {
        return None;
    }
    Some(sum / count as f64)
}

pub(crate) fn hours(hours: f64) -> TimeDelta {
    TimeDelta::microseconds((hours * MICROSECONDS_PER_HOUR) as i64)
}

pub(crate) fn hours_between(earlier: Time, later: Time) -> f64 {
    (later - earlier).as_seconds_f64() / SECONDS_PER_HOUR
}

impl Direction {
    /// Turns a rise into an improvement, which is negative when the metric should fall.
    pub(crate) fn improvement(self, rise: f64) -> f64 {
        match self {
            Direction::Up => rise,
            // Negation would turn 0 into −0.
            Direction::Down => 0.0 - rise,
        }
    }
}

impl Metric {
    /// How much better than its baseline `value` is, as a fraction.
    pub(crate) fn change(&self, value: f64) -> f64 {
        let rise = if value == self.baseline {
            0.0
        } else if self.baseline == 0.0 {
            value.signum()
        } else {
            let moved = Span::between(self.baseline, value);
            moved.divided_by(Span::between(0.0, self.baseline.abs()))
        };

        self.direction
            .improvement(rise.clamp(-MAX_CHANGE, MAX_CHANGE))
    }
}

impl Gauge {
    /// How far `value` has come from the baseline to the target, from 0 to 100.
    pub(crate) fn progress_pct(&self, value: f64) -> f64 {
        let moved = Span::between(self.baseline, value);
        let whole_way = Span::between(self.baseline, self.target);
        let pct = COMPLETE_PCT * moved.divided_by(whole_way);

        // Adding 0 turns −0 into 0.
        pct.clamp(0.0, COMPLETE_PCT) + 0.0
    }
}

/// The signed distance between two finite numbers, which may itself be too large for an `f64`.
#[derive(Clone, Copy)]
struct Span {
    from: f64,
    to: f64,
}

impl Span {
    fn between(from: f64, to: f64) -> Self {
        Span { from, to }
    }

    fn divided_by(self, divisor: Span) -> f64 {
        if self.length().is_finite() && divisor.length().is_finite() {
            self.length() / divisor.length()
        } else {
            self.half_length() / divisor.half_length()
        }
    }

    fn length(self) -> f64 {
        self.to - self.from
    }

    fn half_length(self) -> f64 {
        self.to / 2.0 - self.from / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn metric(baseline: f64, direction: Direction) -> Metric {
        Metric {
            baseline,
            direction,
            ..Metric::default()
        }
    }

    fn gauge(baseline: f64, target: f64) -> Gauge {
        Gauge {
            kpi_key: "users".into(),
            baseline,
            target,
        }
    }

    #[test]
    fn a_number_within_the_tolerance_equals_the_threshold() {
        let fall = 0.9_f64 - 1.0;

        assert!(fall.at_most(-0.1));
        assert!(fall.at_least(-0.1));
        assert!(!fall.over(-0.1));
        assert!(!fall.under(-0.1));
    }

    #[test]
    fn a_number_beyond_the_tolerance_differs_from_the_threshold() {
        assert!(0.500_001_f64.over(0.5));
        assert!(0.499_999_f64.under(0.5));
    }

    #[test]
    fn an_unknown_figure_meets_no_threshold() {
        let unknown: Option<f64> = None;

        assert!(!unknown.over(0.0));
        assert!(!unknown.under(0.0));
        assert!(!unknown.at_least(0.0));
        assert!(!unknown.at_most(0.0));
    }

    #[test]
    fn a_ratio_needs_a_whole() {
        assert_eq!(ratio(1, 4), Some(0.25));
        assert_eq!(ratio(1, 0), None);
    }

    #[test]
    fn a_mean_needs_a_value() {
        assert_eq!(mean([1.0, 2.0].into_iter()), Some(1.5));
        assert_eq!(mean([].into_iter()), None);
    }

    #[test]
    fn a_change_is_a_fraction_of_the_size_of_the_baseline() {
        assert_eq!(metric(10.0, Direction::Up).change(15.0), 0.5);
        assert_eq!(metric(-10.0, Direction::Up).change(-5.0), 0.5);
    }

    #[test]
    fn a_rise_is_a_loss_when_the_metric_should_fall() {
        assert_eq!(metric(10.0, Direction::Down).change(15.0), -0.5);
    }

    #[test]
    fn a_change_from_zero_is_all_or_nothing() {
        assert_eq!(metric(0.0, Direction::Up).change(7.0), 1.0);
        assert_eq!(metric(0.0, Direction::Up).change(0.0), 0.0);
        assert_eq!(metric(-0.0, Direction::Up).change(-3.0), -1.0);
    }

    #[test]
    fn a_change_is_finite_for_any_finite_numbers() {
        assert_eq!(metric(-f64::MAX, Direction::Up).change(f64::MAX), 2.0);
        assert_eq!(
            metric(f64::MIN_POSITIVE, Direction::Up).change(f64::MAX),
            MAX_CHANGE
        );
    }

    #[test]
    fn progress_is_measured_towards_a_target_on_either_side() {
        assert_eq!(gauge(10.0, 20.0).progress_pct(12.5), 25.0);
        assert_eq!(gauge(20.0, 10.0).progress_pct(12.5), 75.0);
    }

    #[test]
    fn progress_stays_between_0_and_100() {
        assert_eq!(gauge(10.0, 20.0).progress_pct(5.0), 0.0);
        assert_eq!(gauge(10.0, 20.0).progress_pct(25.0), 100.0);
    }

    #[test]
    fn standing_still_is_never_negative_zero() {
        assert!(gauge(20.0, 10.0).progress_pct(20.0).is_sign_positive());
        assert!(
            metric(10.0, Direction::Down)
                .change(10.0)
                .is_sign_positive()
        );
    }
}
