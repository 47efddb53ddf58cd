//! Times, figures and identifiers, as the pages print them.

use muster_proto::{
    ingest::v1::Agent,
    scalar,
    time::{Timestamp, datetime},
};
use serde_json::json;

use crate::json::Number;

/// A time to the minute.
pub fn time(time: Option<Timestamp>) -> String {
    match time {
        Some(time) => datetime(time).format("%Y-%m-%d %H:%M UTC").to_string(),
        None => "never".into(),
    }
}

/// When an agent last checked in or was observed.
pub fn last_seen(agent: &Agent) -> String {
    let times = [agent.last_check_in_at, agent.last_observed_at];
    time(times.into_iter().flatten().max_by_key(|at| datetime(*at)))
}

/// A count, with a comma after the thousands, the millions and so on.
pub fn count(count: i64) -> String {
    if count < 1000 {
        return count.to_string();
    }
    format!("{},{:03}", self::count(count / 1000), count % 1000)
}

/// A cost to the cent. One that is unknown, or too small to show, is not passed off as nothing.
pub fn dollars(dollars: Option<f64>) -> String {
    match dollars {
        None => "unknown".into(),
        Some(dollars) if dollars > 0.0 && dollars < 0.01 => "under $0.01".into(),
        Some(dollars) => format!("${dollars:.2}"),
    }
}

/// A number as the API writes it.
pub fn number(number: f64) -> String {
    json!(Number(number)).to_string()
}

/// A boolean, a number or a text as the API writes it, so text is in quotes.
pub fn scalar(value: &scalar::Value) -> String {
    match &value.kind {
        Some(scalar::Kind::BoolValue(boolean)) => boolean.to_string(),
        Some(scalar::Kind::NumberValue(value)) => number(*value),
        Some(scalar::Kind::StringValue(text)) => json!(text).to_string(),
        _ => String::new(),
    }
}

/// Text with its identifiers, such as a signal's id or an enum's spelling, turned into words.
pub fn words(text: &str) -> String {
    text.replace('_', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_cut_to_the_minute() {
        let almost_two_minutes = Timestamp {
            seconds: 119,
            nanos: 999_000_000,
        };
        assert_eq!(time(Some(almost_two_minutes)), "1970-01-01 00:01 UTC");
    }

    #[test]
    fn a_missing_time_is_never() {
        assert_eq!(time(None), "never");
    }

    #[test]
    fn an_agent_is_seen_when_it_checks_in_or_is_observed() {
        let at = |seconds| Some(Timestamp { seconds, nanos: 0 });
        let seen = |last_check_in_at, last_observed_at| {
            last_seen(&Agent {
                last_check_in_at,
                last_observed_at,
                ..Agent::default()
            })
        };

        assert_eq!(seen(None, at(60)), "1970-01-01 00:01 UTC");
        assert_eq!(seen(at(120), at(60)), "1970-01-01 00:02 UTC");
    }

    #[test]
    fn a_count_has_commas() {
        assert_eq!(count(999), "999");
        assert_eq!(count(12_005_040), "12,005,040");
    }

    #[test]
    fn only_a_cost_of_nothing_is_shown_as_nothing() {
        assert_eq!(dollars(Some(0.0)), "$0.00");
        assert_eq!(dollars(Some(0.004)), "under $0.01");
        assert_eq!(dollars(None), "unknown");
    }

    #[test]
    fn a_number_has_no_more_digits_than_it_needs() {
        assert_eq!(number(100.0), "100");
        assert_eq!(number(0.125), "0.125");
        assert_eq!(number(1e-7), "1e-7");
    }

    #[test]
    fn quotes_tell_text_from_a_number_or_a_boolean() {
        assert_eq!(scalar(&12.0.into()), "12");
        assert_eq!(scalar(&"12".into()), r#""12""#);
        assert_eq!(scalar(&true.into()), "true");
    }
}
