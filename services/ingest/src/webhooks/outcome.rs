//! Decides what follows an attempt at a delivery. No I/O.

use std::time::{Duration, SystemTime};

use chrono::TimeDelta;
use reqwest::StatusCode;

/// How long to wait after each failed attempt. When the sixth fails, the delivery has failed.
///
/// The waiting is done in the database and not by a task, so that it survives a restart.
const RETRY_DELAYS: [Duration; 5] = [
    Duration::from_secs(60),
    Duration::from_secs(5 * 60),
    Duration::from_secs(25 * 60),
    Duration::from_secs(125 * 60),
    Duration::from_secs(625 * 60),
];

/// A wait grows by a random part of itself, up to this, so that what failed together spreads out.
const MAX_JITTER: f64 = 0.2;

const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60 * 60);
/// The pause after a 429 with no `Retry-After` that can be read.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);

/// What a receiver answered.
pub struct Answer {
    pub status: StatusCode,
    /// The `Retry-After` header.
    pub retry_after: Option<String>,
}

/// How an attempt ended, and what follows it. An `error` is shown in the list of deliveries.
#[derive(Debug, PartialEq)]
pub enum AttemptOutcome {
    Delivered,
    /// The attempt failed, and the next is due after `delay`.
    Retry {
        error: String,
        delay: TimeDelta,
    },
    /// The attempt failed, and was the last.
    Failed {
        error: String,
    },
    /// The receiver wants nothing for the length of `pause`. The attempt does not count.
    Throttled {
        error: String,
        pause: TimeDelta,
    },
    /// The receiver wants nothing more.
    Gone {
        error: String,
    },
}

impl AttemptOutcome {
    /// `result` has the answer, or why there was none. `chance` is a random number from 0 to 1.
    pub fn of(result: Result<Answer, String>, earlier_attempts: i32, chance: f64) -> Self {
        let answer = match result {
            Ok(answer) if answer.status.is_success() => return AttemptOutcome::Delivered,
            Ok(answer) => answer,
            Err(error) => return AttemptOutcome::failure(error, earlier_attempts, chance),
        };

        let error = format!("it answered {}", answer.status);
        match answer.status {
            StatusCode::GONE => AttemptOutcome::Gone { error },
            StatusCode::TOO_MANY_REQUESTS => {
                let asked = answer.retry_after.as_deref().and_then(parse_retry_after);
                let pause = asked.unwrap_or(DEFAULT_PAUSE).clamp(MIN_PAUSE, MAX_PAUSE);
                AttemptOutcome::Throttled {
                    error,
                    pause: interval(with_jitter(pause, chance).min(MAX_PAUSE)),
                }
            }
            _ => AttemptOutcome::failure(error, earlier_attempts, chance),
        }
    }

    fn failure(error: String, earlier_attempts: i32, chance: f64) -> Self {
        match RETRY_DELAYS.get(earlier_attempts as usize) {
            Some(&delay) => AttemptOutcome::Retry {
                error,
                delay: interval(with_jitter(delay, chance)),
            },
            None => AttemptOutcome::Failed { error },
        }
    }
}

/// Reads a number of seconds, or a date. A date that has passed asks for no wait.
fn parse_retry_after(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }

    let date = httpdate::parse_http_date(text).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

fn with_jitter(wait: Duration, chance: f64) -> Duration {
    wait + wait.mul_f64(MAX_JITTER * chance)
}

/// In whole milliseconds, because Postgres refuses an interval with nanoseconds.
fn interval(wait: Duration) -> TimeDelta {
    TimeDelta::milliseconds(wait.as_millis() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: StatusCode, retry_after: Option<&str>) -> Answer {
        Answer {
            status,
            retry_after: retry_after.map(String::from),
        }
    }

    /// The pause in seconds after a 429 at the last attempt.
    fn pause(retry_after: Option<&str>, chance: f64) -> i64 {
        let throttled = answer(StatusCode::TOO_MANY_REQUESTS, retry_after);
        match AttemptOutcome::of(Ok(throttled), 5, chance) {
            AttemptOutcome::Throttled { pause, .. } => pause.num_seconds(),
            other => panic!("{other:?} is no pause"),
        }
    }

    #[test]
    fn a_success_ends_a_delivery_even_at_the_last_attempt() {
        let outcome = AttemptOutcome::of(Ok(answer(StatusCode::OK, None)), 5, 0.0);

        assert_eq!(outcome, AttemptOutcome::Delivered);
    }

    #[test]
    fn each_failure_waits_five_times_as_long_as_the_one_before() {
        for (earlier_attempts, minutes) in (0..).zip([1, 5, 25, 125, 625]) {
            let outcome = AttemptOutcome::of(Err("down".into()), earlier_attempts, 0.0);

            let expected = AttemptOutcome::Retry {
                error: "down".into(),
                delay: TimeDelta::minutes(minutes),
            };
            assert_eq!(outcome, expected);
        }
    }

    #[test]
    fn jitter_adds_up_to_a_fifth() {
        let expected = AttemptOutcome::Retry {
            error: "down".into(),
            delay: TimeDelta::seconds(72),
        };

        assert_eq!(AttemptOutcome::of(Err("down".into()), 0, 1.0), expected);
        assert_eq!(pause(Some("100"), 1.0), 120);
    }

    #[test]
    fn the_sixth_failure_is_final() {
        let expected = AttemptOutcome::Failed {
            error: "down".into(),
        };

        assert_eq!(AttemptOutcome::of(Err("down".into()), 5, 0.0), expected);
    }

    #[test]
    fn a_pause_lasts_from_a_second_to_an_hour() {
        assert_eq!(pause(Some("30"), 0.0), 30);
        assert_eq!(pause(Some("0"), 0.0), 1);
        assert_eq!(pause(Some("99999999999"), 1.0), 3600);
    }

    #[test]
    fn a_pause_can_be_asked_for_by_its_end() {
        let end = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(600));

        assert!((590..=600).contains(&pause(Some(&end), 0.0)));
        assert_eq!(pause(Some("Sun, 06 Nov 1994 08:49:37 GMT"), 0.0), 1);
    }

    #[test]
    fn a_pause_of_no_readable_length_lasts_a_minute() {
        for retry_after in [None, Some("soon"), Some("-1"), Some("NaN")] {
            assert_eq!(pause(retry_after, 0.0), 60, "{retry_after:?}");
        }
    }
}
