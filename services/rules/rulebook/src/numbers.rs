//! Comparisons with a threshold, and the arithmetic of metrics.

use chrono::TimeDelta;

use crate::event::{Direction, Metric, Time};

/// A number this close to a threshold equals it, so that a fall from 1 to 0.9 is exactly 10%.
pub(crate) const TOLERANCE: f64 = 1e-9;

pub(crate) trait Compare: Copy {
    fn over(self, threshold: f64) -> bool;
    fn under(self, threshold: f64) -> bool;
    fn at_least(self, threshold: f64) -> bool;
    fn at_most(self, threshold: f64) -> bool;
}

macro_rules! compare {
    ($($number:ty),*) => {$(
        impl Compare for $number {
            fn over(self, threshold: f64) -> bool {
                self as f64 - threshold > TOLERANCE
            }
            fn under(self, threshold: f64) -> bool {
                threshold - self as f64 > TOLERANCE
            }
            fn at_least(self, threshold: f64) -> bool {
                !self.under(threshold)
            }
            fn at_most(self, threshold: f64) -> bool {
                !self.over(threshold)
            }
        }
    )*};
}

compare!(f64, u64);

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

pub(crate) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

pub(crate) fn hours(hours: f64) -> TimeDelta {
    TimeDelta::microseconds((hours * 3.6e9) as i64)
}

pub(crate) fn hours_between(earlier: Time, later: Time) -> f64 {
    (later - earlier).as_seconds_f64() / 3600.0
}

impl Direction {
    /// Turns a rise into an improvement.
    pub(crate) fn adjust(self, rise: f64) -> f64 {
        match self {
            Direction::Up => rise,
            Direction::Down => 0.0 - rise,
        }
    }
}

impl Metric {
    /// How much better than its baseline `value` is, as a fraction.
    pub(crate) fn change(&self, value: f64) -> f64 {
        // Keeps a sum of changes, and its percentage, finite.
        const LARGEST: f64 = 1e300;
        let rise = match self.baseline {
            _ if value == self.baseline => 0.0,
            0.0 => value.signum(),
            baseline => quotient((value, baseline), (baseline.abs(), 0.0)),
        };
        self.direction.adjust(rise.clamp(-LARGEST, LARGEST))
    }
}

/// (a − b) / (c − d), also where a difference would overflow.
pub(crate) fn quotient((a, b): (f64, f64), (c, d): (f64, f64)) -> f64 {
    if (a - b).is_finite() && (c - d).is_finite() {
        (a - b) / (c - d)
    } else {
        (a / 2.0 - b / 2.0) / (c / 2.0 - d / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_finite_for_any_finite_numbers() {
        let metric = |baseline| Metric {
            baseline,
            ..Metric::default()
        };
        assert_eq!(metric(-f64::MAX).change(f64::MAX), 2.0);
        assert_eq!(metric(f64::MIN_POSITIVE).change(f64::MAX), 1e300);
        assert_eq!(metric(-0.0).change(-3.0), -1.0);
    }
}
