//! The twin's health, trend and confidence.

use muster_rulebook::{
    assessment::{
        Confidence, Health,
        Status::{Bad, Good, Unknown},
        Trend,
    },
    event::{Risk, Time},
};

use super::{
    history::History,
    numbers::{EPSILON, improvement},
    signals::Signals,
};

pub fn health(history: &History, signals: &Signals, now: Time) -> Health {
    let Some(latest) = history.latest() else {
        return Health::NoSignal;
    };

    let has_cleared_risk = signals.risks.iter().any(|risk| risk.cleared);
    let latest_has_no_events = Risk::ALL
        .into_iter()
        .all(|risk| latest.risk_events(risk).unwrap_or(0) == 0);

    if history.age_hours(latest.end(), now) > 48.0 {
        Health::NoSignal
    } else if signals.risks.iter().any(|risk| risk.status == Bad) {
        Health::AtRisk
    } else if has_cleared_risk && latest_has_no_events && trend(history) == Trend::Improving {
        Health::Recovering
    } else if signals.distribution == Bad || signals.progress == Bad {
        Health::Stalled
    } else if is_on_track(history, signals) {
        Health::OnTrack
    } else {
        Health::NeedsAttention
    }
}

fn is_on_track(history: &History, signals: &Signals) -> bool {
    signals.fresh == Good
        && signals.north_star_trend == Good
        && matches!(signals.ship_rate, Good | Unknown)
        && matches!(signals.distribution, Good | Unknown)
        && (history.goals.deliverable.is_none() || signals.progress == Good)
        && signals.evidence != Bad
}

pub fn trend(history: &History) -> Trend {
    let [.., previous, latest] = &history.check_ins[..] else {
        return Trend::Flat;
    };

    let mut gains = Vec::new();
    if let Some(metric) = &history.goals.north_star
        && let Some(after) = history.north_star(latest)
        && let Some(before) = history.north_star(previous)
    {
        gains.push(improvement(metric, after.value - before.value));
    }
    if let Some(after) = history.reading(latest)
        && let Some(before) = history.reading(previous)
    {
        gains.push(after - before);
    }

    if gains.iter().any(|gain| *gain > EPSILON) {
        Trend::Improving
    } else if gains.iter().any(|gain| *gain < -EPSILON) {
        Trend::Worsening
    } else {
        Trend::Flat
    }
}

pub fn confidence(history: &History) -> Confidence {
    let flags = history.verified_flags();
    let verified = flags.iter().filter(|flag| **flag).count();

    if verified == 0 {
        Confidence::Unverified
    } else if verified * 2 >= flags.len() {
        Confidence::Verified
    } else {
        Confidence::PartlyVerified
    }
}
