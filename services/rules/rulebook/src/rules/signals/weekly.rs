//! The signals that read the week's check-ins.

use super::Reading;
use crate::{
    RULEBOOK as R,
    assessment::Status::{Bad, Good, Unknown, Warn},
    event::{Blockers, Risk, Time},
    numbers::{Compare, hours_between, ratio},
    summary::{Activity, Summary},
    text::{Count, Hours, Percent},
};

pub(super) fn ship_rate(summary: &Summary, now: Time) -> Reading {
    let (live, shipped) = sums(summary, now, |check_in| {
        check_in
            .releases
            .map(|block| (block.value.verified_live, block.value.shipped))
    });
    let Some(rate) = ratio(live, shipped) else {
        return (Unknown, None, "Nothing was shipped this week.".into());
    };
    let status = match rate {
        _ if rate.at_least(R.ship_rate_good) => Good,
        _ if rate.at_least(R.ship_rate_warn) => Warn,
        _ => Bad,
    };
    (
        status,
        Some(rate),
        format!(
            "{live} of {} verified live this week ({}).",
            Count(shipped, "release"),
            Percent(rate)
        ),
    )
}

pub(super) fn distribution(summary: &Summary, now: Time) -> Reading {
    let (distribution, build) = sums(summary, now, |check_in| {
        check_in
            .work
            .map(|block| (block.value.distribution, block.value.build))
    });
    let ratio = ratio(distribution, build);
    let status = match (distribution, build) {
        (0, 0) => Unknown,
        (0, _) => Bad,
        _ if build == 0 || ratio.at_least(R.distribution_ratio) => Good,
        _ => Warn,
    };
    (
        status,
        ratio,
        format!(
            "{} to {} this week.",
            Count(distribution, "distribution action"),
            Count(build, "build action")
        ),
    )
}

/// The week's last `owner_blockers` block, and when it was sent.
pub(super) fn latest_blockers(summary: &Summary, now: Time) -> Option<(Blockers, Time)> {
    summary
        .week(now)
        .rev()
        .find_map(|check_in| Some((check_in.blockers?.value, check_in.blockers_sent)))
}

pub(super) fn blocker_dwell(summary: &Summary, now: Time) -> Reading {
    let Some((latest, sent)) = latest_blockers(summary, now) else {
        return not_reported("owner_blockers");
    };
    let open = latest.open();
    let oldest = latest
        .oldest_ask_hours
        .map(|age| age + hours_between(sent, now));
    let (waited, cleared) = sums(summary, now, |check_in| {
        let block = check_in.blockers?.value;
        Some((block.total_wait_hours?, block.cleared)).filter(|_| block.cleared > 0)
    });
    let wait = (cleared > 0).then(|| waited / cleared as f64);
    let status = match open {
        _ if oldest.over(R.ask_age_bad_hours)
            || wait.over(R.wait_bad_hours)
            || open.at_least(R.open_asks_bad) =>
        {
            Bad
        }
        _ if open > 0 || wait.over(R.wait_warn_hours) => Warn,
        _ => Good,
    };
    let oldest_text = oldest
        .map(|age| format!(", the oldest for {}", Hours(age)))
        .unwrap_or_default();
    let wait_text = wait
        .map(|wait| format!("; cleared asks waited {} on average", Hours(wait)))
        .unwrap_or_default();
    let longest = oldest.into_iter().chain(wait).reduce(f64::max);
    (
        status,
        longest,
        format!("{} open{oldest_text}{wait_text}.", Count(open, "ask")),
    )
}

/// The signal, and whether it is cleared.
pub(super) fn risk(summary: &Summary, risk: Risk, now: Time) -> (Reading, bool) {
    let own_word = reported_risk(summary, risk, now);
    let mismatches: Vec<_> = summary
        .mismatches(now)
        .filter(|_| risk == Risk::Claims)
        .collect();
    if mismatches.is_empty() {
        return own_word;
    }
    let ((status, events, _), _) = own_word;
    let open = mismatches
        .iter()
        .filter(|mismatch| !mismatch.cleared)
        .count();
    let cleared = open == 0 && status != Bad;
    let remark = if cleared {
        "earlier; latest clean".into()
    } else {
        format!("{open} not cleared")
    };
    let (tasks, reported) = (
        Count(mismatches.len() as u64, "task"),
        events.unwrap_or(0.0),
    );
    let detail = format!(
        "Verification contradicted the agent on {tasks} this week ({remark}); it reported {reported} itself."
    );
    (
        (
            if cleared { Warn } else { Bad },
            Some(reported + mismatches.len() as f64),
            detail,
        ),
        cleared,
    )
}

fn reported_risk(summary: &Summary, risk: Risk, now: Time) -> (Reading, bool) {
    let events_in =
        |check_in: &Activity| check_in.risks[risk as usize].map(|block| block.value.events);
    let Some(events) = summary
        .week(now)
        .filter_map(events_in)
        .reduce(|sum, events| sum + events)
    else {
        return (not_reported(risk.block()), false);
    };
    let (noun, threshold) = match risk {
        Risk::Corrections => ("repeated correction", R.risky_events),
        Risk::Interruptions => ("interruption", R.risky_interruptions),
        Risk::Claims => ("unsupported claim", R.risky_events),
        Risk::Incidents => ("boundary incident", R.risky_events),
    };
    let risky = events.at_least(threshold);
    let clean = summary
        .latest
        .as_ref()
        .and_then(|latest| events_in(&latest.activity))
        == Some(0);
    let status = match events {
        _ if risky && !clean => Bad,
        0 => Good,
        _ => Warn,
    };
    let cleared = risky && clean;
    let remark = if cleared {
        " (earlier; latest clean)"
    } else {
        ""
    };
    (
        (
            status,
            Some(events as f64),
            format!("{} this week{remark}.", Count(events, noun)),
        ),
        cleared,
    )
}

fn not_reported(block: &str) -> Reading {
    (
        Unknown,
        None,
        format!("No check-in of this week has {block}."),
    )
}

fn sums<T>(summary: &Summary, now: Time, pair: impl Fn(&Activity) -> Option<(T, u64)>) -> (T, u64)
where
    T: std::ops::Add<Output = T> + Default,
{
    summary
        .week(now)
        .filter_map(pair)
        .fold((T::default(), 0), |sum, pair| {
            (sum.0 + pair.0, sum.1 + pair.1)
        })
}
