//! The six health states, the trend and the confidence.

use crate::{
    RULEBOOK as R,
    assessment::{
        Confidence, Health, Signal, SignalId,
        Status::{Bad, Good, Unknown},
        Trend,
    },
    event::Time,
    numbers::{Compare, hours, hours_between, ratio},
    rules::signals::Signals,
    summary::Summary,
    text::Hours,
};

pub(crate) fn decide(
    summary: &Summary,
    signals: &Signals,
    trend: Trend,
    now: Time,
) -> (Health, String) {
    let Some(latest) = summary.latest.as_ref().map(|latest| &latest.activity) else {
        return (Health::NoSignal, "There is no check-in yet.".into());
    };
    if now - latest.at > hours(R.silent_hours) {
        let age = Hours(hours_between(latest.at, now));
        return (
            Health::NoSignal,
            format!(
                "The latest check-in is {age} old; the limit is {} h.",
                R.silent_hours
            ),
        );
    }
    // The details of the signals that match, or nothing when none does.
    let because = |matches: &dyn Fn(&Signal) -> bool| {
        let details = signals.all.iter().filter(|signal| matches(signal));
        details
            .map(|signal| format!("{}: {}", signal.id.name(), signal.detail))
            .reduce(|a, b| a + " " + &b)
    };
    if let Some(reason) = because(&|signal| signal.id.is_risk() && signal.status == Bad) {
        return (Health::AtRisk, reason);
    }
    if trend == Trend::Improving
        && latest
            .risks
            .iter()
            .flatten()
            .all(|block| block.value.events == 0)
        && let Some(reason) = because(&|signal| signals.cleared.contains(&signal.id))
    {
        return (
            Health::Recovering,
            format!("The trend is improving, and a risk is cleared. {reason}"),
        );
    }
    if let Some(reason) = because(&stalls) {
        return (Health::Stalled, reason);
    }
    match because(&|signal| holds_back(signal, summary)) {
        Some(reason) => (Health::NeedsAttention, reason),
        None => {
            let north_star = &signals.all[SignalId::NorthStarTrend as usize].detail;
            (
                Health::OnTrack,
                format!("The north star is fresh and ahead. {north_star}"),
            )
        }
    }
}

fn stalls(signal: &Signal) -> bool {
    matches!(
        signal.id,
        SignalId::DistributionBuildRatio | SignalId::DeliverableProgress
    ) && signal.status == Bad
}

/// Whether this signal keeps the agent from being on track.
fn holds_back(signal: &Signal, summary: &Summary) -> bool {
    match signal.id {
        SignalId::NorthStarFresh | SignalId::NorthStarTrend => signal.status != Good,
        SignalId::LiveVerifiedShipRate | SignalId::DistributionBuildRatio => {
            !matches!(signal.status, Good | Unknown)
        }
        SignalId::DeliverableProgress => {
            summary.goals.deliverable.is_some() && signal.status != Good
        }
        SignalId::EvidenceConfidence => signal.status == Bad,
        _ => false,
    }
}

pub(crate) fn trend(summary: &Summary) -> Trend {
    let gains = [north_star_gain(summary), reading_gain(summary)];
    match gains {
        _ if gains.iter().any(|gain| gain.over(0.0)) => Trend::Improving,
        _ if gains.iter().any(|gain| gain.under(0.0)) => Trend::Worsening,
        _ => Trend::Flat,
    }
}

fn north_star_gain(summary: &Summary) -> Option<f64> {
    let (previous, ..) = summary
        .earlier
        .north_star
        .filter(|(.., check_in)| check_in + 1 == summary.check_ins)?;
    let rise = summary.north_star_in_latest()?.reported.value
        - summary.current(Some(previous))?.reported.value;
    Some(summary.goals.north_star.as_ref()?.direction.adjust(rise))
}

fn reading_gain(summary: &Summary) -> Option<f64> {
    let (previous, _) = summary
        .earlier
        .readings
        .last()
        .filter(|(_, check_in)| check_in + 1 == summary.check_ins)?;
    Some(summary.latest.as_ref()?.reading(summary)? - previous)
}

pub(crate) fn confidence(summary: &Summary) -> Confidence {
    let (values, verified) = summary.values();
    match verified {
        0 => Confidence::Unverified,
        _ if ratio(verified, values).at_least(R.verified_share) => Confidence::Verified,
        _ => Confidence::PartlyVerified,
    }
}
