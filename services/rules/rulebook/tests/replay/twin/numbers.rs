//! The twin's arithmetic.

use muster_rulebook::event::{Direction, Metric};

/// A number this close to a threshold equals it.
pub const EPSILON: f64 = 1e-9;

/// How much better than its baseline `value` is, as a fraction.
pub fn change(metric: &Metric, value: f64) -> f64 {
    let rise = value - metric.baseline;
    let fraction = if metric.baseline != 0.0 {
        rise / metric.baseline.abs()
    } else if rise > 0.0 {
        1.0
    } else if rise < 0.0 {
        -1.0
    } else {
        0.0
    };

    improvement(metric, fraction)
}

pub fn improvement(metric: &Metric, rise: f64) -> f64 {
    match metric.direction {
        Direction::Up => rise,
        Direction::Down => -rise,
    }
}

pub fn mean(values: &[f64]) -> Option<f64> {
    if values.is_empty() {
        return None;
    }
    Some(values.iter().sum::<f64>() / values.len() as f64)
}

#[derive(Default)]
pub struct Outcomes {
    pub successes: u64,
    pub failures: u64,
    pub days_with_failures: u64,
}

impl Outcomes {
    pub fn attempts(&self) -> u64 {
        self.successes + self.failures
    }

    /// Whether there are attempts, and at least this percentage of them succeeded.
    pub fn reach_percent(&self, percent: u64) -> bool {
        self.attempts() > 0 && self.successes * 100 >= percent * self.attempts()
    }
}
