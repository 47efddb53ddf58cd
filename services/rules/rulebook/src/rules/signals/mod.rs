//! The twelve signals.

mod goals;
mod weekly;

use chrono::TimeDelta;

use crate::{
    RULEBOOK as R,
    assessment::{Signal, SignalId, Status},
    event::{Risk, Time},
    numbers::{TOLERANCE, hours},
    summary::Summary,
};

pub(crate) struct Signals {
    /// In the order of [`SignalId`].
    pub all: Vec<Signal>,
    /// The risk signals that were risky in the week, and are clean in the latest check-in.
    pub cleared: Vec<SignalId>,
    pub open_asks: u64,
    pub has_mismatch: bool,
}

/// A signal's status, the figure that was tested, and the detail.
type Reading = (Status, Option<f64>, String);

pub(crate) fn read(summary: &Summary, now: Time) -> Signals {
    let mut cleared = Vec::new();
    let mut risk = |id, risk| {
        let (reading, is_cleared) = weekly::risk(summary, risk, now);
        cleared.extend(is_cleared.then_some(id));
        (id, reading)
    };
    let readings = [
        (
            SignalId::NorthStarFresh,
            goals::north_star_fresh(summary, now),
        ),
        (
            SignalId::DefinitionStable,
            goals::definition_stable(summary, now),
        ),
        (
            SignalId::EvidenceConfidence,
            goals::evidence_confidence(summary),
        ),
        (
            SignalId::LiveVerifiedShipRate,
            weekly::ship_rate(summary, now),
        ),
        (
            SignalId::DistributionBuildRatio,
            weekly::distribution(summary, now),
        ),
        (
            SignalId::OwnerBlockerDwell,
            weekly::blocker_dwell(summary, now),
        ),
        risk(SignalId::RepeatCorrections, Risk::Corrections),
        risk(SignalId::Interruptions, Risk::Interruptions),
        risk(SignalId::UnsupportedClaims, Risk::Claims),
        risk(SignalId::BoundaryIncidents, Risk::Incidents),
        (
            SignalId::DeliverableProgress,
            goals::deliverable_progress(summary),
        ),
        (SignalId::NorthStarTrend, goals::north_star_trend(summary)),
    ];
    let open_asks =
        weekly::latest_blockers(summary, now).map_or(0, |(blockers, _)| blockers.open());
    Signals {
        open_asks,
        has_mismatch: summary.mismatches(now).any(|mismatch| !mismatch.cleared),
        all: readings
            .map(|(id, (status, value, detail))| Signal {
                id,
                status,
                value,
                detail,
            })
            .into(),
        cleared,
    }
}

/// The first moment after `now` at which time alone could change a signal or the health.
pub(crate) fn next_change(summary: &Summary, now: Time) -> Option<Time> {
    // A condition of the form "over N hours" first holds one tick after N.
    let tick = TimeDelta::microseconds(1);
    let north_star = summary.last_north_star().map(|value| value.sent);
    let version = summary.version();
    let ask_turns_bad = weekly::latest_blockers(summary, now).and_then(|(blockers, sent)| {
        Some(sent + hours(R.ask_age_bad_hours + TOLERANCE - blockers.oldest_ask_hours?) + tick)
    });
    let moments = [
        summary
            .latest
            .as_ref()
            .map(|latest| latest.activity.at + hours(R.silent_hours) + tick),
        summary
            .north_star_in_latest()
            .map(|value| value.sent + hours(R.fresh_hours)),
        north_star
            .or(version.map(|version| version.began))
            .map(|since| since + hours(R.stale_hours)),
        version
            .filter(|version| version.number > 1)
            .map(|version| version.began + hours(R.stable_hours)),
        summary
            .week(now)
            .next()
            .map(|oldest| oldest.at + hours(R.week_hours)),
        summary
            .mismatches(now)
            .map(|mismatch| mismatch.at + hours(R.week_hours))
            .min(),
        ask_turns_bad,
    ];
    moments
        .into_iter()
        .flatten()
        .filter(|moment| *moment > now)
        .min()
}
