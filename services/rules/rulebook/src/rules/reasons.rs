//! The sentences that explain an item's verdict.

use super::{
    evidence::ItemEvidence,
    verdicts::{applies, is_reliable, is_vouched_for, rate_to_prove},
};
use crate::{
    assessment::Rule,
    numbers::Compare,
    text::{Change, Count, Number, Percent},
    thresholds::RULEBOOK,
};

/// Says why `rule` matched, with the figures.
pub(crate) fn explain(rule: Rule, evidence: &ItemEvidence) -> String {
    let tally = &evidence.tally;
    let used = Count(tally.used, "check-in");
    let idle = Count(tally.idle, "check-in");
    let rate = describe_rate(evidence);
    let gains = || describe_gains(evidence);

    match rule {
        Rule::OwnerDown => {
            format!("The owner gave a thumbs-down in its latest report. It was used in {used}.")
        }
        Rule::Unused => {
            let limit = RULEBOOK.unused_idle;
            format!("Not used in the last {idle}; {limit} in a row mark it for removal.")
        }
        Rule::Failing => {
            let limit = Percent(RULEBOOK.failing_rate);
            format!("Only {rate}, which is under {limit}.")
        }
        Rule::KpiRegressed => format!("Used in {used}, and nothing shows it helping: {}", gains()),
        Rule::TaskScoped => {
            let task_scoped = tally.task_scoped;
            format!("Used for a single task in {task_scoped} of {used}, and {rate}.")
        }
        Rule::Proven => format!(
            "Used in {used} on {days}, backed by {backing}; {rate}; {gains}",
            days = Count(tally.days, "day"),
            backing = describe_backing(evidence),
            gains = gains(),
        ),
        Rule::Promising => format!(
            "Working, but not yet proven. Used in {used}; {rate}; {}",
            gains()
        ),
        Rule::OneOff if evidence.rate().is_none() => {
            format!("Used in {used}, where it helped, and not in the {idle} since.")
        }
        Rule::OneOff => format!("Used in {used}, where {rate}, and not in the {idle} since."),
        Rule::TooEarly => {
            let needed = RULEBOOK.trial_used;
            format!("Used in {used} so far; it takes {needed} to judge it.")
        }
        Rule::Mixed if evidence.rate().is_none() => format!(
            "Used in {used}, but with no success rate: report its successes and failures. \
             It has {}",
            gains()
        ),
        Rule::Mixed => format!(
            "Nothing decides it yet. Used in {used}; {rate}; {}",
            gains()
        ),
    }
}

fn describe_rate(evidence: &ItemEvidence) -> String {
    let Some(rate) = evidence.rate() else {
        return "no successes or failures were reported".into();
    };

    format!(
        "{successes} of {attempts} succeeded ({rate})",
        successes = evidence.tally.successes,
        attempts = Count(evidence.attempts(), "attempt"),
        rate = Percent(rate),
    )
}

fn describe_backing(evidence: &ItemEvidence) -> &'static str {
    if evidence.verified {
        "a verified value"
    } else {
        "the owner's thumbs-up"
    }
}

/// The end of a sentence, with every figure that can show a gain.
fn describe_gains(evidence: &ItemEvidence) -> String {
    let tally = &evidence.tally;
    let thumb = if tally.thumbs_up {
        "the owner's thumbs-up"
    } else {
        "no thumbs-up"
    };
    let reported = format!(
        "{thumb}; {minutes} minutes saved; helped in {helped} of {used}",
        minutes = Number(tally.minutes_saved),
        helped = tally.helped,
        used = tally.used,
    );

    match describe_metrics(evidence) {
        Some(metrics) => format!(
            "{reported}. Against their baselines, metrics stood at {metrics} \
             (a correlation, not proof)."
        ),
        None => format!("{reported}."),
    }
}

fn describe_metrics(evidence: &ItemEvidence) -> Option<String> {
    let in_use = evidence.in_use_change.map(Change);
    let trend = evidence.trend.map(Change);

    match (in_use, trend) {
        (Some(in_use), Some(trend)) => Some(format!(
            "{in_use} while it was in use and {trend} at their latest"
        )),
        (Some(change), None) | (None, Some(change)) => Some(format!("{change} at their latest")),
        (None, None) => None,
    }
}

/// What stands between the item and a permanent verdict.
pub(crate) fn missing_for_permanent(evidence: &ItemEvidence) -> Vec<String> {
    let mut missing = ways_past_earlier_rules(evidence);
    missing.extend(unmet_conditions_of_proof(evidence));
    missing
}

/// What it takes to get past each rule that would match before [`Rule::Proven`].
///
/// A failing item is not listed here, because the success rate is a condition of proof.
fn ways_past_earlier_rules(evidence: &ItemEvidence) -> Vec<String> {
    let mut needs = Vec::new();

    if applies(Rule::OwnerDown, evidence) {
        needs.push("a newer report with no thumbs-down".into());
    }
    if applies(Rule::Unused, evidence) {
        let idle = evidence.tally.idle;
        needs.push(format!("use in the next check-in (idle for {idle})"));
    }
    if applies(Rule::KpiRegressed, evidence) {
        let limit = Change(RULEBOOK.regressed_change);
        needs.push(format!(
            "related metrics better than {limit} while it is in use"
        ));
    }
    if applies(Rule::TaskScoped, evidence) {
        needs.push("use beyond a single task in at least half of its check-ins".into());
    }

    needs
}

/// Each condition of [`Rule::Proven`] that is not met.
fn unmet_conditions_of_proof(evidence: &ItemEvidence) -> Vec<String> {
    let tally = &evidence.tally;
    let mut needs = Vec::new();

    if tally.used.under(RULEBOOK.proven_used) {
        let needed = RULEBOOK.proven_used;
        needs.push(format!("use in {needed} check-ins (has {})", tally.used));
    }
    if tally.days.under(RULEBOOK.proven_days) {
        let needed = RULEBOOK.proven_days;
        needs.push(format!("use on {needed} days (has {})", tally.days));
    }
    if !is_reliable(evidence) {
        let needed = Percent(rate_to_prove(evidence));
        let rate = Percent(evidence.rate().unwrap_or(0.0));
        needs.push(format!("a success rate of {needed} (has {rate})"));
    }
    if !evidence.trend.over(0.0) {
        let trend = describe_trend(evidence);
        needs.push(format!("metrics better than their baselines ({trend})"));
    }
    if !is_vouched_for(evidence) {
        needs.push("a verified value or the owner's thumbs-up".into());
    }

    needs
}

fn describe_trend(evidence: &ItemEvidence) -> String {
    match evidence.trend {
        Some(trend) => format!("now {}", Change(trend)),
        None if evidence.tally.used.under(RULEBOOK.linked_used) => "not yet known".into(),
        None => "no declared metric has a value".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::item::Tally;

    #[test]
    fn a_failing_item_is_told_its_rate_and_the_threshold() {
        let evidence = ItemEvidence {
            tally: Tally {
                successes: 1,
                failures: 3,
                ..Tally::default()
            },
            ..ItemEvidence::default()
        };

        assert_eq!(
            explain(Rule::Failing, &evidence),
            "Only 1 of 4 attempts succeeded (25%), which is under 50%."
        );
    }

    #[test]
    fn a_new_item_lacks_use_a_trend_and_backing() {
        assert_eq!(
            missing_for_permanent(&ItemEvidence::default()),
            [
                "use in 5 check-ins (has 0)",
                "use on 3 days (has 0)",
                "metrics better than their baselines (not yet known)",
                "a verified value or the owner's thumbs-up",
            ]
        );
    }
}
