//! The signals about an agent's goals and its evidence, which have no weekly window.

use super::Reading;
use crate::{
    RULEBOOK as R,
    assessment::Status::{Bad, Good, Unknown, Warn},
    event::Time,
    numbers::{Compare, hours, hours_between, ratio},
    summary::Summary,
    text::{Change, Count, Hours, Number, Percent},
};

const UNDECLARED: &str = "No north star is declared.";

pub(super) fn north_star_fresh(summary: &Summary, now: Time) -> Reading {
    let Some(version) = summary.version() else {
        return (Bad, None, UNDECLARED.into());
    };
    let sent = summary.last_north_star().map(|value| value.sent);
    let since = sent.unwrap_or(version.began);
    let in_latest = summary.north_star_in_latest().is_some();
    let status = match now - since {
        age if in_latest && age < hours(R.fresh_hours) => Good,
        age if age >= hours(R.stale_hours) => Bad,
        _ => Warn,
    };
    let age = hours_between(since, now);
    let detail = match sent {
        None => format!(
            "No value has been sent in the {} since it was declared.",
            Hours(age)
        ),
        Some(_) if in_latest => format!("Its last value was sent {} ago.", Hours(age)),
        Some(_) => format!(
            "Its last value was sent {} ago; the latest check-in has none.",
            Hours(age)
        ),
    };
    (status, sent.map(|_| age), detail)
}

pub(super) fn definition_stable(summary: &Summary, now: Time) -> Reading {
    let Some(version) = summary.version() else {
        return (Unknown, None, UNDECLARED.into());
    };
    let status = if version.number > 1 && now - version.began < hours(R.stable_hours) {
        Warn
    } else {
        Good
    };
    let age = hours_between(version.began, now);
    (
        status,
        Some(age),
        format!("Version {} has existed for {}.", version.number, Hours(age)),
    )
}

pub(super) fn evidence_confidence(summary: &Summary) -> Reading {
    let (values, verified) = summary.values();
    let Some(share) = ratio(verified, values) else {
        return (Unknown, None, "No values have been reported.".into());
    };
    let status = match share {
        _ if share.at_least(R.verified_share) => Good,
        _ if verified == 0 && summary.check_ins.at_least(R.unverified_check_ins) => Bad,
        _ => Warn,
    };
    (
        status,
        Some(share),
        format!(
            "{verified} of {} verified ({}).",
            Count(values, "reported value"),
            Percent(share)
        ),
    )
}

pub(super) fn deliverable_progress(summary: &Summary) -> Reading {
    let window = R.progress_readings as usize;
    let in_latest = summary
        .latest
        .as_ref()
        .and_then(|latest| latest.reading(summary));
    let mut readings = summary.earlier.readings.clone();
    readings.extend(in_latest.map(|reading| (reading, summary.check_ins)));
    let readings = &readings[readings.len().saturating_sub(window)..];

    let (earliest, latest, latest_check_in) = match *readings {
        [] if summary.goals.deliverable.is_none() => {
            return (Warn, None, "No deliverable is declared.".into());
        }
        [] => return (Warn, None, "No progress has been reported.".into()),
        [(only, _)] => {
            return (
                Warn,
                Some(only),
                format!(
                    "One reading, {}%; it takes two to show movement.",
                    Number(only)
                ),
            );
        }
        [(earliest, _), .., (latest, check_in)] => (earliest, latest, check_in),
    };
    let unread = summary.check_ins - latest_check_in;
    let still = readings
        .iter()
        .all(|(reading, _)| reading.at_least(latest) && reading.at_most(latest));
    let (status, remark) = match latest {
        _ if latest.at_least(100.0) => (Good, "it is complete".into()),
        _ if unread.at_least(R.progress_readings) => (
            Warn,
            format!("none in the last {}", Count(unread, "check-in")),
        ),
        _ if still && readings.len() == window => (Bad, "it has stopped".into()),
        _ if latest.over(earliest) => (Good, "it is moving".into()),
        _ => (Warn, "it has not gained".into()),
    };
    let shown: Vec<_> = readings
        .iter()
        .map(|(reading, _)| format!("{}%", Number(*reading)))
        .collect();
    (
        status,
        Some(latest),
        format!("Last readings {}: {remark}.", shown.join(", ")),
    )
}

pub(super) fn north_star_trend(summary: &Summary) -> Reading {
    let Some(metric) = &summary.goals.north_star else {
        return (Unknown, None, UNDECLARED.into());
    };
    let Some(last) = summary.last_north_star() else {
        return (Unknown, None, "This version has no value yet.".into());
    };
    let change = metric.change(last.reported.value);
    let status = match change {
        _ if change.over(0.0) => Good,
        _ if change.under(0.0) => Bad,
        _ => Warn,
    };
    let (value, baseline) = (Number(last.reported.value), Number(metric.baseline));
    (
        status,
        Some(change),
        format!(
            "{value} against a baseline of {baseline}: {} in its direction.",
            Change(change)
        ),
    )
}
