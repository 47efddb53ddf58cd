//! The ten item rules.

use super::evidence::ItemEvidence;
use crate::{assessment::Rule, numbers::Compare, thresholds::RULEBOOK};

/// The first rule that matches, which gives the item its verdict.
pub(crate) fn first_match(evidence: &ItemEvidence) -> Rule {
    Rule::ALL
        .into_iter()
        .find(|rule| applies(*rule, evidence))
        .unwrap_or(Rule::Mixed)
}

/// Whether a rule's condition holds, whatever the earlier rules say.
pub(super) fn applies(rule: Rule, evidence: &ItemEvidence) -> bool {
    match rule {
        Rule::OwnerDown => evidence.tally.latest_report_down,
        Rule::Unused => is_unused(evidence),
        Rule::Failing => is_failing(evidence),
        Rule::KpiRegressed => has_regressed(evidence),
        Rule::TaskScoped => is_task_scoped(evidence),
        Rule::Proven => is_proven(evidence),
        Rule::Promising => is_promising(evidence),
        Rule::OneOff => is_one_off(evidence),
        Rule::TooEarly => evidence.used().under(RULEBOOK.trial_used),
        Rule::Mixed => true,
    }
}

fn is_unused(evidence: &ItemEvidence) -> bool {
    if evidence.observed_only {
        evidence.idle_days.at_least(RULEBOOK.unused_active_days)
    } else {
        evidence.idle.at_least(RULEBOOK.unused_idle)
    }
}

fn is_failing(evidence: &ItemEvidence) -> bool {
    let days = evidence.totals.days_with_failures;
    let may_be_an_outage = evidence.observed_only && days.under(RULEBOOK.failing_days);

    fails_too_often(evidence) && !may_be_an_outage
}

pub(super) fn fails_too_often(evidence: &ItemEvidence) -> bool {
    evidence.attempts().at_least(RULEBOOK.failing_attempts)
        && evidence.rate().under(RULEBOOK.failing_rate)
}

fn has_regressed(evidence: &ItemEvidence) -> bool {
    let helps = evidence.tally.thumbs_up || evidence.saves_time() || evidence.is_helpful();

    evidence.in_use_change.at_most(RULEBOOK.regressed_change) && !helps
}

fn is_task_scoped(evidence: &ItemEvidence) -> bool {
    evidence.is_mostly_task_scoped() && evidence.rate().at_least(RULEBOOK.worked_rate)
}

fn is_proven(evidence: &ItemEvidence) -> bool {
    evidence.used().at_least(RULEBOOK.proven_used)
        && evidence.totals.days.at_least(RULEBOOK.proven_days)
        && is_reliable(evidence)
        && evidence.trend.over(0.0)
        && is_vouched_for(evidence)
}

fn is_promising(evidence: &ItemEvidence) -> bool {
    if evidence.tally.thumbs_up && evidence.used() > 0 {
        return true;
    }

    let shows_gain = evidence.in_use_change.at_least(RULEBOOK.promising_change)
        || evidence.trend.over(0.0)
        || evidence.saves_time()
        || evidence.is_helpful();

    evidence.used().at_least(RULEBOOK.promising_used)
        && evidence.rate().at_least(RULEBOOK.promising_rate)
        && shows_gain
}

fn is_one_off(evidence: &ItemEvidence) -> bool {
    if evidence.observed_only {
        return false;
    }

    let worked = match evidence.rate() {
        Some(rate) => rate.at_least(RULEBOOK.worked_rate),
        None => evidence.is_helpful(),
    };

    evidence.used() == 1 && evidence.idle.at_least(RULEBOOK.one_off_idle) && worked
}

/// The success rate that the item needs to be proven.
pub(super) fn rate_to_prove(evidence: &ItemEvidence) -> f64 {
    if evidence.tally.thumbs_up {
        RULEBOOK.proven_rate_with_thumbs_up
    } else {
        RULEBOOK.proven_rate
    }
}

pub(super) fn is_reliable(evidence: &ItemEvidence) -> bool {
    evidence.totals.outcomes.failures == 0 || evidence.rate().at_least(rate_to_prove(evidence))
}

/// Whether anything beyond the agent's own word speaks for the item.
pub(super) fn is_vouched_for(evidence: &ItemEvidence) -> bool {
    evidence.verified || evidence.tally.thumbs_up
}
