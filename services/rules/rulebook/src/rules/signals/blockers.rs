//! The signal about how long an agent waits on its owner.

use super::evaluation::Evaluation;
use crate::{
    assessment::Status,
    event::{Blockers, Time},
    numbers::{Compare, hours_between},
    summary::Summary,
    text::{Count, Hours},
    thresholds::RULEBOOK,
};

/// The week's last `owner_blockers` block.
pub(crate) struct LatestBlockers {
    pub block: Blockers,
    pub sent: Time,
}

impl LatestBlockers {
    pub fn find(summary: &Summary, now: Time) -> Option<Self> {
        summary.week(now).rev().find_map(|check_in| {
            Some(LatestBlockers {
                block: check_in.blockers?.value,
                sent: check_in.blockers_sent,
            })
        })
    }

    /// The age of the oldest open ask, which has gone on waiting since the block was sent.
    fn oldest_ask_hours(&self, now: Time) -> Option<f64> {
        Some(self.block.oldest_ask_hours? + hours_between(self.sent, now))
    }
}

pub(super) fn dwell(summary: &Summary, now: Time) -> Evaluation {
    let Some(latest) = LatestBlockers::find(summary, now) else {
        return Evaluation::not_reported("owner_blockers");
    };
    let open = latest.block.open();
    let oldest = latest.oldest_ask_hours(now);
    let mean_wait = mean_wait_hours(summary, now);

    let is_bad = oldest.over(RULEBOOK.ask_age_bad_hours)
        || mean_wait.over(RULEBOOK.wait_bad_hours)
        || open.at_least(RULEBOOK.open_asks_bad);
    let status = if is_bad {
        Status::Bad
    } else if open > 0 || mean_wait.over(RULEBOOK.wait_warn_hours) {
        Status::Warn
    } else {
        Status::Good
    };

    let mut detail = format!("{} open", Count(open, "ask"));
    if let Some(age) = oldest {
        detail += &format!(", the oldest for {}", Hours(age));
    }
    if let Some(wait) = mean_wait {
        detail += &format!("; cleared asks waited {} on average", Hours(wait));
    }
    detail.push('.');

    let longest = match (oldest, mean_wait) {
        (Some(age), Some(wait)) => Some(age.max(wait)),
        _ => oldest.or(mean_wait),
    };
    Evaluation::new(status, longest, detail)
}

/// The mean wait of the week's cleared asks, over the blocks that say how long those waited.
fn mean_wait_hours(summary: &Summary, now: Time) -> Option<f64> {
    let mut waited = 0.0;
    let mut cleared = 0;
    for blockers in summary.week(now).filter_map(|check_in| check_in.blockers) {
        if let Some(wait) = blockers.value.total_wait_hours
            && blockers.value.cleared > 0
        {
            waited += wait;
            cleared += blockers.value.cleared;
        }
    }

    if cleared == 0 {
        return None;
    }
    Some(waited / cleared as f64)
}
