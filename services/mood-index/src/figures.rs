//! The arithmetic of published figures.

use chrono::{NaiveDate, TimeDelta};

type Time = chrono::DateTime<chrono::Utc>;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: i64,
    pub sum: i64,
}

impl Tally {
    /// From how many gave each answer, starting at 1.
    pub fn of(answers: &[i64]) -> Self {
        Tally {
            count: answers.iter().sum(),
            sum: answers
                .iter()
                .zip(1..)
                .map(|(count, mood)| count * mood)
                .sum(),
        }
    }

    pub fn add(&mut self, count: i64, sum: i64) {
        self.count += count;
        self.sum += sum;
    }

    pub fn mean(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }
}

/// Student's 95% interval of the mean, held within the scale.
pub fn interval(answers: &[i64]) -> Option<(f64, f64)> {
    let tally = Tally::of(answers);
    let (mean, n) = (
        tally.mean().filter(|_| tally.count > 1)?,
        tally.count as f64,
    );
    let squares: f64 = answers
        .iter()
        .zip(1..)
        .map(|(count, mood)| *count as f64 * (f64::from(mood) - mean).powi(2))
        .sum();
    let margin = t_quantile(n - 1.0) * (squares / (n - 1.0) / n).sqrt();
    Some(((mean - margin).max(1.0), (mean + margin).min(5.0)))
}

/// The 97.5% point of Student's t, by its expansion around the normal one. It is within 0.0003 from 9 degrees on.
fn t_quantile(degrees: f64) -> f64 {
    let z = |power| 1.959_963_984_540_054_f64.powi(power);
    let terms = [
        (z(3) + z(1)) / 4.0,
        (5.0 * z(5) + 16.0 * z(3) + 3.0 * z(1)) / 96.0,
        (3.0 * z(7) + 19.0 * z(5) + 17.0 * z(3) - 15.0 * z(1)) / 384.0,
    ];
    z(1) + terms
        .iter()
        .zip(1..)
        .map(|(term, order)| term / degrees.powi(order))
        .sum::<f64>()
}

/// The UTC days of a window that ends with today, oldest first.
pub fn window(days: Option<i32>, now: Time) -> Vec<NaiveDate> {
    (0..days.unwrap_or(30))
        .rev()
        .map(|back| now.date_naive() - TimeDelta::days(back.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantile_matches_the_table_of_t() {
        for (degrees, table) in [(9.0, 2.2622), (49.0, 2.0096), (1000.0, 1.9623)] {
            assert!((t_quantile(degrees) - table).abs() < 3e-4, "{degrees}");
        }
    }

    #[test]
    fn the_interval_is_students_and_stays_on_the_scale() {
        // The mean is 3 and the variance 100/49, so the margin is 2.0096 × 0.20203.
        let (low, high) = interval(&[10; 5]).unwrap();
        assert!(
            (low - 2.594).abs() < 1e-3 && (high - 3.406).abs() < 1e-3,
            "{low} {high}"
        );
        assert_eq!(interval(&[1, 0, 0, 0, 49]).unwrap().1, 5.0);
    }
}
