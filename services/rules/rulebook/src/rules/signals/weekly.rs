//! The signals about the week's releases and work.

use super::evaluation::Evaluation;
use crate::{
    assessment::Status,
    event::Time,
    numbers::{Compare, ratio},
    summary::Summary,
    text::{Count, Percent},
    thresholds::RULEBOOK,
};

pub(super) fn ship_rate(summary: &Summary, now: Time) -> Evaluation {
    let mut shipped = 0;
    let mut verified_live = 0;
    for releases in summary.week(now).filter_map(|check_in| check_in.releases) {
        shipped += releases.value.shipped;
        verified_live += releases.value.verified_live;
    }

    let Some(rate) = ratio(verified_live, shipped) else {
        return Evaluation::unknown("Nothing was shipped this week.");
    };
    let status = if rate.at_least(RULEBOOK.ship_rate_good) {
        Status::Good
    } else if rate.at_least(RULEBOOK.ship_rate_warn) {
        Status::Warn
    } else {
        Status::Bad
    };

    let detail = format!(
        "{verified_live} of {shipped} verified live this week ({rate}).",
        shipped = Count(shipped, "release"),
        rate = Percent(rate),
    );
    Evaluation::new(status, Some(rate), detail)
}

pub(super) fn distribution_ratio(summary: &Summary, now: Time) -> Evaluation {
    let mut distribution = 0;
    let mut build = 0;
    for work in summary.week(now).filter_map(|check_in| check_in.work) {
        distribution += work.value.distribution;
        build += work.value.build;
    }

    let ratio = ratio(distribution, build);
    let status = if distribution == 0 && build == 0 {
        Status::Unknown
    } else if distribution == 0 {
        Status::Bad
    } else if build == 0 || ratio.at_least(RULEBOOK.distribution_ratio) {
        Status::Good
    } else {
        Status::Warn
    };

    let detail = format!(
        "{distribution} to {build} this week.",
        distribution = Count(distribution, "distribution action"),
        build = Count(build, "build action"),
    );
    Evaluation::new(status, ratio, detail)
}
