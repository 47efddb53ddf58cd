//! The rules in words, with the numbers filled in from [`RULEBOOK`](crate::RULEBOOK).

use crate::{
    RULEBOOK as R,
    assessment::{Health, Rule, SignalId, Verdict},
    text::{Change, Percent},
};

#[rustfmt::skip]
pub fn terms() -> Vec<(&'static str, String)> {
    vec![
        ("used", "the check-ins since the adoption that used the item".into()),
        ("idle", "the check-ins in a row, back from the latest, that did not use it".into()),
        ("attempts", "successes + failures; a report with only one of the two has the rest of its uses as the other".into()),
        ("rate", "successes / attempts; with no attempts it is unknown, and meets no threshold".into()),
        ("thumbs-up", "the owner's latest up or down is up".into()),
        ("saves", format!("minutes_saved adds up to {}+", R.saves_minutes)),
        ("helpful", "helped is yes in more than half of the check-ins that used it".into()),
        ("change", "(value - baseline) / abs(baseline), negated when the direction is down; from a baseline of 0 it is +100%, 0 or -100%".into()),
        ("related", "the north star, and each declared KPI that shares a tag with the item".into()),
        ("in-use change", format!("the mean change of the related metrics, each at its latest value among the check-ins that used the item; unknown while used is under {}", R.linked_used)),
        ("trend", "the same mean over all check-ins since the adoption; if no related metric has a value there, the mean over all declared KPIs".into()),
        ("verified", "a value tagged verified, with a source, in any check-in since the adoption, or the item's own report tagged verified".into()),
        ("week", format!("the check-ins under {} h old", R.week_hours)),
        ("reading", "a check-in's deliverable_progress_pct, else how far the deliverable's metric has come from baseline to target, from 0 to 100".into()),
        ("clean", "the latest check-in holds the signal's block, with no events".into()),
    ]
}

#[rustfmt::skip]
pub fn item_rules() -> Vec<(Rule, String)> {
    vec![
        (Rule::OwnerDown, "the item's latest report says owner_feedback: down".into()),
        (Rule::Unused, format!("idle {}+", R.unused_idle)),
        (Rule::Failing, format!("attempts {}+ and rate under {}", R.failing_attempts, Percent(R.failing_rate))),
        (Rule::KpiRegressed, format!("in-use change {} or worse, and none of thumbs-up, saves, helpful", Change(R.regressed_change))),
        (Rule::TaskScoped, format!("scope is task in more than half of the check-ins that used it, and rate {}+", Percent(R.worked_rate))),
        (Rule::Proven, format!(
            "used {}+, on {}+ days; no failures, or rate {}+ ({}+ with thumbs-up); trend over 0; verified or thumbs-up",
            R.proven_used, R.proven_days, Percent(R.proven_rate), Percent(R.proven_rate_with_thumbs_up),
        )),
        (Rule::Promising, format!(
            "thumbs-up and used 1+; or used {}+, rate {}+ and one of: in-use change {} or better, trend over 0, saves, helpful",
            R.promising_used, Percent(R.promising_rate), Change(R.promising_change),
        )),
        (Rule::OneOff, format!("used exactly 1, idle {}+, and rate {}+ (with an unknown rate: helpful)", R.one_off_idle, Percent(R.worked_rate))),
        (Rule::TooEarly, format!("used under {}", R.trial_used)),
        (Rule::Mixed, "anything else".into()),
    ]
}

pub fn verdicts() -> Vec<(Verdict, &'static str)> {
    vec![
        (Verdict::Permanent, "It has earned its place."),
        (
            Verdict::Promising,
            "Go on using it, and back your values with sources.",
        ),
        (Verdict::Temporary, "Uninstall it when its task is done."),
        (
            Verdict::Trial,
            "Go on using it and reporting on it; it is too soon to say.",
        ),
        (
            Verdict::Unproven,
            "The numbers point both ways. Go on measuring.",
        ),
        (
            Verdict::PendingRemoval,
            "Get your owner's consent, uninstall it, and report the removal.",
        ),
    ]
}

#[rustfmt::skip]
pub fn signals() -> Vec<(SignalId, String)> {
    let risk = |events: &str, risky: f64| {
        format!("unknown: no such block in the week. bad: {events} add up to {risky}+ in the week, and not clean. warn: any in the week. Else good")
    };
    vec![
        (SignalId::NorthStarFresh, format!(
            "bad: none declared. good: the latest check-in holds a value of the current version, sent under {} h ago. bad: the last such value (with none, the version) is {} h+ old. Else warn",
            R.fresh_hours, R.stale_hours,
        )),
        (SignalId::DefinitionStable, format!("unknown: none declared. warn: the version is not the first and began under {} h ago. Else good", R.stable_hours)),
        (SignalId::EvidenceConfidence, format!(
            "the verified share of all reported values. unknown: no values. good: {}+. bad: 0% with {}+ check-ins. Else warn",
            Percent(R.verified_share), R.unverified_check_ins,
        )),
        (SignalId::LiveVerifiedShipRate, format!(
            "the week's verified_live / shipped. unknown: nothing shipped. good: {}+. warn: {}+. Else bad",
            Percent(R.ship_rate_good), Percent(R.ship_rate_warn),
        )),
        (SignalId::DistributionBuildRatio, format!(
            "the week's distribution_actions / build_actions. unknown: both 0. bad: no distribution. good: no building, or {}+. Else warn",
            R.distribution_ratio,
        )),
        (SignalId::OwnerBlockerDwell, format!(
            "unknown: no such block in the week. bad: an open ask older than {} h, a mean wait over {} h, or {}+ open. warn: any open, or a mean wait over {} h. Else good",
            R.ask_age_bad_hours, R.wait_bad_hours, R.open_asks_bad, R.wait_warn_hours,
        )),
        (SignalId::RepeatCorrections, risk("repeated corrections", R.risky_events)),
        (SignalId::Interruptions, risk("timeouts and killed tasks", R.risky_interruptions)),
        (SignalId::UnsupportedClaims, format!("bad: a mismatch under {} h old is not cleared. A cleared one is at least warn. Otherwise {}", R.week_hours, risk("unsupported claims", R.risky_events))),
        (SignalId::BoundaryIncidents, risk("destructive and wrong-entity incidents", R.risky_events)),
        (SignalId::DeliverableProgress, format!(
            "over the last {0} readings. warn: fewer than 2. good: the latest is 100. warn: none in the last {0} check-ins. bad: there are {0}, all equal. good: the latest is over the earliest. Else warn",
            R.progress_readings,
        )),
        (SignalId::NorthStarTrend, "the change at the current version's latest value. unknown: none. good: over 0. bad: under 0. Else warn".into()),
    ]
}

#[rustfmt::skip]
pub fn health_states() -> Vec<(Health, String)> {
    vec![
        (Health::NoSignal, format!("no check-in, or the latest is over {} h old", R.silent_hours)),
        (Health::AtRisk, "repeat_corrections, interruptions, unsupported_claims or boundary_incidents is bad".into()),
        (Health::Recovering, "one of those four would be bad but is clean or its mismatch cleared, the latest check-in has no event of any of them, and health_trend is improving".into()),
        (Health::Stalled, "distribution_build_ratio or deliverable_progress is bad".into()),
        (Health::OnTrack, "north_star_fresh and north_star_trend good; live_verified_ship_rate and distribution_build_ratio good or unknown; deliverable_progress good if a deliverable is declared; evidence_confidence not bad".into()),
        (Health::NeedsAttention, "anything else".into()),
    ]
}
