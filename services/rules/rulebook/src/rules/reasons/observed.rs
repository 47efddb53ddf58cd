//! What a reason says about telemetry.

use crate::{
    assessment::Rule,
    numbers::Compare,
    rules::{evidence::ItemEvidence, verdicts::fails_too_often},
    text::Count,
    thresholds::RULEBOOK,
};

/// The sentences that follow the reason. An item that is judged by reports alone has none.
pub(super) fn remarks(rule: Rule, evidence: &ItemEvidence) -> impl Iterator<Item = String> {
    let remarks = [
        observed_counts(evidence),
        days_with_failures(rule, evidence),
        days_without_use(rule, evidence),
    ];
    remarks.into_iter().flatten()
}

fn observed_counts(evidence: &ItemEvidence) -> Option<String> {
    let totals = &evidence.totals;
    if totals.observed_days == 0 {
        return None;
    }

    let observed = totals.observed;
    let uses = Count(observed.total, "use");
    let days = Count(totals.observed_days, "day");
    if observed.attempts() == 0 {
        return Some(format!("Telemetry observed {uses} on {days}."));
    }
    Some(format!(
        "Telemetry observed {uses} on {days}, of which {} succeeded and {} failed.",
        observed.successes, observed.failures,
    ))
}

/// Why an `observed_only` item that mostly fails is, or is not yet, marked for it.
fn days_with_failures(rule: Rule, evidence: &ItemEvidence) -> Option<String> {
    if !evidence.observed_only || !fails_too_often(evidence) {
        return None;
    }

    let days = evidence.totals.days_with_failures;
    let needed = RULEBOOK.failing_days;
    if rule == Rule::Failing {
        Some(format!("It failed on {}.", Count(days, "day")))
    } else if days.under(needed) {
        let days = Count(days, "day");
        Some(format!(
            "It failed on {days}; it takes {needed} to call it failing."
        ))
    } else {
        None
    }
}

/// How near an `observed_only` item is to being marked as unused, unless its reason is just that.
fn days_without_use(rule: Rule, evidence: &ItemEvidence) -> Option<String> {
    let is_the_reason = rule == Rule::Unused || (rule == Rule::TooEarly && evidence.used() == 0);
    let is_idle = evidence.observed_only && evidence.idle_days > 0;

    (is_idle && !is_the_reason).then(|| describe_idle_days(evidence))
}

pub(super) fn describe_idle_days(evidence: &ItemEvidence) -> String {
    let days = Count(evidence.idle_days, "active day");
    let limit = RULEBOOK.unused_active_days;
    format!("No use was observed in the last {days}; {limit} in a row mark it for removal.")
}

/// The reason of an `observed_only` item on trial that has not been used at all.
pub(super) fn describe_no_use(evidence: &ItemEvidence) -> String {
    if evidence.idle_days > 0 {
        return describe_idle_days(evidence);
    }

    let limit = RULEBOOK.unused_active_days;
    format!("No use has been observed yet; {limit} active days without one mark it for removal.")
}
