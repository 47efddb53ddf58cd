//! The ten item rules, and the reasons that they give.

use crate::{
    RULEBOOK as R,
    assessment::{ItemVerdict, Rule},
    numbers::Compare,
    rules::evidence::Evidence,
    summary::Item,
    text::{Change, Count, Number, Percent},
};

/// The first rule that matches.
pub(crate) fn rule(e: &Evidence) -> Rule {
    match e {
        _ if owner_down(e) => Rule::OwnerDown,
        _ if unused(e) => Rule::Unused,
        _ if failing(e) => Rule::Failing,
        _ if kpi_regressed(e) => Rule::KpiRegressed,
        _ if task_scoped(e) => Rule::TaskScoped,
        _ if proven(e) => Rule::Proven,
        _ if promising(e) => Rule::Promising,
        _ if one_off(e) => Rule::OneOff,
        _ if too_early(e) => Rule::TooEarly,
        _ => Rule::Mixed,
    }
}

fn owner_down(e: &Evidence) -> bool {
    e.tally.latest_report_down
}

fn unused(e: &Evidence) -> bool {
    e.tally.idle.at_least(R.unused_idle)
}

fn failing(e: &Evidence) -> bool {
    e.attempts().at_least(R.failing_attempts) && e.rate().under(R.failing_rate)
}

fn kpi_regressed(e: &Evidence) -> bool {
    e.in_use_change.at_most(R.regressed_change) && !(e.tally.thumbs_up || e.saves() || e.helpful())
}

fn task_scoped(e: &Evidence) -> bool {
    e.task_scoped() && e.rate().at_least(R.worked_rate)
}

fn proven(e: &Evidence) -> bool {
    e.tally.used.at_least(R.proven_used)
        && e.tally.days.at_least(R.proven_days)
        && reliable(e)
        && e.trend.over(0.0)
        && vouched_for(e)
}

fn promising(e: &Evidence) -> bool {
    let gain = e.in_use_change.at_least(R.promising_change)
        || e.trend.over(0.0)
        || e.saves()
        || e.helpful();
    (e.tally.thumbs_up && e.tally.used > 0)
        || (e.tally.used.at_least(R.promising_used) && e.rate().at_least(R.promising_rate) && gain)
}

fn one_off(e: &Evidence) -> bool {
    let worked = e
        .rate()
        .map_or(e.helpful(), |rate| rate.at_least(R.worked_rate));
    e.tally.used == 1 && e.tally.idle.at_least(R.one_off_idle) && worked
}

fn too_early(e: &Evidence) -> bool {
    e.tally.used.under(R.trial_used)
}

fn rate_to_prove(e: &Evidence) -> f64 {
    if e.tally.thumbs_up {
        R.proven_rate_with_thumbs_up
    } else {
        R.proven_rate
    }
}

fn reliable(e: &Evidence) -> bool {
    e.tally.failures == 0 || e.rate().at_least(rate_to_prove(e))
}

fn vouched_for(e: &Evidence) -> bool {
    e.verified || e.tally.thumbs_up
}

pub(crate) fn judge(id: &str, item: &Item, e: &Evidence) -> ItemVerdict {
    let rule = rule(e);
    ItemVerdict {
        item_id: id.into(),
        rule,
        reason: reason(rule, e),
        missing: missing(e),
        removal_confirmed: item.removal_confirmed,
    }
}

fn reason(rule: Rule, e: &Evidence) -> String {
    let tally = &e.tally;
    let (used, idle) = (Count(tally.used, "check-in"), Count(tally.idle, "check-in"));
    let rate = match e.rate() {
        Some(rate) => {
            format!(
                "{} of {} succeeded ({})",
                tally.successes,
                Count(e.attempts(), "attempt"),
                Percent(rate)
            )
        }
        None => "no successes or failures were reported".into(),
    };
    match rule {
        Rule::OwnerDown => {
            format!("The owner gave a thumbs-down in its latest report. It was used in {used}.")
        }
        Rule::Unused => format!(
            "Not used in the last {idle}; {} in a row mark it for removal.",
            R.unused_idle
        ),
        Rule::Failing => format!("Only {rate}, which is under {}.", Percent(R.failing_rate)),
        Rule::KpiRegressed => format!("Used in {used}, and nothing shows it helping: {}", gains(e)),
        Rule::TaskScoped => format!(
            "Used for a single task in {} of {used}, and {rate}.",
            tally.task_scoped
        ),
        Rule::Proven => {
            let backing = if e.verified {
                "a verified value"
            } else {
                "the owner's thumbs-up"
            };
            format!(
                "Used in {used} on {}, backed by {backing}; {rate}; {}",
                Count(tally.days, "day"),
                gains(e)
            )
        }
        Rule::Promising => format!(
            "Working, but not yet proven. Used in {used}; {rate}; {}",
            gains(e)
        ),
        Rule::OneOff if e.rate().is_none() => {
            format!("Used in {used}, where it helped, and not in the {idle} since.")
        }
        Rule::OneOff => format!("Used in {used}, where {rate}, and not in the {idle} since."),
        Rule::TooEarly => format!(
            "Used in {used} so far; it takes {} to judge it.",
            R.trial_used
        ),
        Rule::Mixed if e.rate().is_none() => {
            format!(
                "Used in {used}, but with no success rate: report its successes and failures. It has {}",
                gains(e)
            )
        }
        Rule::Mixed => format!(
            "Nothing decides it yet. Used in {used}; {rate}; {}",
            gains(e)
        ),
    }
}

/// The end of a sentence, with every figure that can show a gain.
fn gains(e: &Evidence) -> String {
    let tally = &e.tally;
    let thumb = if tally.thumbs_up {
        "the owner's thumbs-up"
    } else {
        "no thumbs-up"
    };
    let own = format!(
        "{thumb}; {} minutes saved; helped in {} of {}",
        Number(tally.minutes_saved),
        tally.helped,
        tally.used
    );
    let movement = match (e.in_use_change, e.trend) {
        (Some(in_use), Some(trend)) => {
            format!(
                "{} while it was in use and {} at their latest",
                Change(in_use),
                Change(trend)
            )
        }
        (Some(change), None) | (None, Some(change)) => {
            format!("{} at their latest", Change(change))
        }
        (None, None) => return format!("{own}."),
    };
    format!(
        "{own}. Against their baselines, metrics stood at {movement} (a correlation, not proof)."
    )
}

/// Each condition of R6 that is not met, and each earlier rule that would match first.
fn missing(e: &Evidence) -> Vec<String> {
    let tally = &e.tally;
    let mut missing = Vec::new();
    let mut need = |unmet: bool, what: std::fmt::Arguments<'_>| {
        missing.extend(unmet.then(|| what.to_string()))
    };
    need(
        owner_down(e),
        format_args!("a newer report with no thumbs-down"),
    );
    need(
        unused(e),
        format_args!("use in the next check-in (idle for {})", tally.idle),
    );
    need(
        kpi_regressed(e),
        format_args!(
            "related metrics better than {} while it is in use",
            Change(R.regressed_change)
        ),
    );
    need(
        task_scoped(e),
        format_args!("use beyond a single task in at least half of its check-ins"),
    );
    need(
        tally.used.under(R.proven_used),
        format_args!("use in {} check-ins (has {})", R.proven_used, tally.used),
    );
    need(
        tally.days.under(R.proven_days),
        format_args!("use on {} days (has {})", R.proven_days, tally.days),
    );
    let (needed, rate) = (Percent(rate_to_prove(e)), Percent(e.rate().unwrap_or(0.0)));
    need(
        !reliable(e),
        format_args!("a success rate of {needed} (has {rate})"),
    );
    let unknown = if tally.used.under(R.linked_used) {
        "not yet known"
    } else {
        "no declared metric has a value"
    };
    let trend = e
        .trend
        .map_or(unknown.into(), |trend| format!("now {}", Change(trend)));
    need(
        !e.trend.over(0.0),
        format_args!("metrics better than their baselines ({trend})"),
    );
    need(
        !vouched_for(e),
        format_args!("a verified value or the owner's thumbs-up"),
    );
    missing
}
