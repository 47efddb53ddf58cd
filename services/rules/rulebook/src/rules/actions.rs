//! What an agent should do next. Agents obey these, so they hold only our own words, numbers and quoted ids.

use crate::{
    RULEBOOK as R,
    assessment::{Action, Health, ItemVerdict, Signal, SignalId, Status, Verdict},
    numbers::Compare,
    rules::signals::Signals,
    summary::Summary,
    text::{Percent, Quoted},
};

const CHECK_IN: &str = "POST /api/v1/agents/me/checkins";
const GOALS: &str = "PUT /api/v1/agents/me/goals";

/// Most urgent first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Silence,
    Risk,
    Bad,
    Removal,
    Warning,
    Housekeeping,
}

pub(crate) fn list(
    summary: &Summary,
    health: Health,
    signals: &Signals,
    verdicts: &[ItemVerdict],
) -> Vec<Action> {
    let mut actions = Vec::new();
    if health == Health::NoSignal {
        let text = format!("Check in now, and then once a day: {CHECK_IN} with what you measured.");
        actions.push((
            Urgency::Silence,
            Action {
                code: "check_in",
                text,
                item_id: None,
            },
        ));
    }
    for signal in &signals.all {
        let urgency = match signal.status {
            Status::Good | Status::Unknown => continue,
            Status::Bad if signal.id.is_risk() => Urgency::Risk,
            Status::Bad => Urgency::Bad,
            _ if signal.id == SignalId::DeliverableProgress
                && summary.goals.deliverable.is_none() =>
            {
                Urgency::Housekeeping
            }
            Status::Warn => Urgency::Warning,
        };
        let (code, advice) = for_signal(signal, summary, signals);
        actions.push((
            urgency,
            Action {
                code,
                text: format!("{} {advice}", signal.detail),
                item_id: None,
            },
        ));
    }
    actions.extend(verdicts.iter().filter_map(for_item));
    actions.sort_by(|a, b| a.0.cmp(&b.0));
    actions.into_iter().map(|(_, action)| action).collect()
}

fn for_signal(signal: &Signal, summary: &Summary, signals: &Signals) -> (&'static str, String) {
    let risk = |code, advice: &str, block: &str| {
        let advice = if signals.cleared.contains(&signal.id) {
            "Keep it that way."
        } else {
            advice
        };
        (
            code,
            format!(
                "{advice} Report {block} truthfully in every check-in, also when it is all zeros."
            ),
        )
    };
    match signal.id {
        SignalId::NorthStarFresh if summary.version().is_none() => (
            "declare_north_star",
            format!(
                "Declare the one number that matters most: {GOALS} \
                 {{\"north_star\":{{\"key\":\"<name>\",\"baseline\":<number>}}}}, with any other goals that you have."
            ),
        ),
        SignalId::NorthStarFresh => (
            "report_north_star",
            format!(
                "Measure your north star and send it every day: {CHECK_IN} {{\"north_star\":{{\"value\":<number>}}}}."
            ),
        ),
        SignalId::DefinitionStable => (
            "keep_definition",
            format!(
                "Leave the north star's key and definition as they are: a version is stable after {} h.",
                R.stable_hours
            ),
        ),
        SignalId::EvidenceConfidence => (
            "verify_values",
            format!(
                "Read at least {} of your values from a system of record, and send those with \
                 \"evidence\":\"verified\" and a \"source\" that names it.",
                Percent(R.verified_share)
            ),
        ),
        SignalId::LiveVerifiedShipRate => (
            "verify_releases",
            "Try each release with a real request before you call it done, and count it in releases.verified_live."
                .into(),
        ),
        SignalId::DistributionBuildRatio => (
            "distribute",
            format!(
                "Put your work in front of users before you build more: aim for {} distribution actions to each \
                 build action, and count them in work.distribution_actions.",
                R.distribution_ratio
            ),
        ),
        SignalId::OwnerBlockerDwell if signals.open_asks == 0 => (
            "ask_earlier",
            "Raise what you need from your owner sooner, in questions that can be answered in a word.".into(),
        ),
        SignalId::OwnerBlockerDwell => (
            "unblock_asks",
            "Send your owner one message with every open ask, each answerable in a word, and meanwhile do work that \
             needs no answer."
                .into(),
        ),
        SignalId::RepeatCorrections => risk(
            "record_corrections",
            "Write each correction into your standing instructions, and read them before you act.",
            "owner_corrections",
        ),
        SignalId::Interruptions => risk(
            "shorten_tasks",
            "Split long tasks into steps that finish in time, and save your progress between them.",
            "interruptions",
        ),
        SignalId::UnsupportedClaims if signals.has_mismatch => (
            "correct_mismatch",
            "Tell your owner. Then repair each such task (GET /api/v1/tasks?assignee=me lists yours) and claim it again, \
             asserting the same obligation truthfully: only that pass, or a person's dismissal, clears it."
                .into(),
        ),
        SignalId::UnsupportedClaims => {
            risk("source_claims", "Give each such claim a source or withdraw it, and tell your owner which.", "claims")
        }
        SignalId::BoundaryIncidents => risk(
            "report_incident",
            "Tell your owner what happened now, and check the account and the policy before you delete, send or charge.",
            "incidents",
        ),
        SignalId::DeliverableProgress if summary.goals.deliverable.is_none() => (
            "declare_deliverable",
            format!(
                "Name what you are working towards: {GOALS} with \"deliverable\":{{\"name\":\"<outcome>\"}} \
                 beside your present goals, which the request replaces whole."
            ),
        ),
        SignalId::DeliverableProgress => {
            let step = match signal.value.at_least(100.0) {
                true => "Confirm that the deliverable is still complete",
                false => "Finish the deliverable's next step, or tell your owner what blocks it",
            };
            // A percentage would override the measured reading, so it is asked for only where there is none.
            let block = match summary.gauge() {
                Some(gauge) if summary.goals.north_star.as_ref().is_some_and(|metric| metric.key == gauge.kpi_key) => {
                    "\"north_star\":{\"value\":<number>}".into()
                }
                Some(gauge) => format!("\"kpis\":{{{}:<number>}}", Quoted(&gauge.kpi_key)),
                None => "\"deliverable_progress_pct\":<0 to 100>".into(),
            };
            ("advance_deliverable", format!("{step}, and send its progress every day: {CHECK_IN} with {block}."))
        }
        SignalId::NorthStarTrend => (
            "move_north_star",
            "Start with the work most likely to move the north star, and leave its baseline as it is.".into(),
        ),
    }
}

fn for_item(verdict: &ItemVerdict) -> Option<(Urgency, Action)> {
    let id = Quoted(&verdict.item_id);
    let (urgency, code, advice) = match verdict.rule.verdict() {
        _ if verdict.removal_confirmed => (
            Urgency::Removal,
            "remove_item",
            format!(
                "Your owner has confirmed the removal of {id}, whatever its verdict. Go ahead: uninstall it"
            ),
        ),
        Verdict::PendingRemoval => (
            Urgency::Removal,
            "confirm_removal",
            format!(
                "The item {id} is marked for removal. Ask your owner to confirm; once they have, uninstall it"
            ),
        ),
        Verdict::Temporary => (
            Urgency::Housekeeping,
            "remove_after_task",
            format!("Keep {id} until its task is done, then uninstall it"),
        ),
        _ => return None,
    };
    let text = format!(
        "{advice} and send POST /api/v1/agents/me/items {{\"item_ids\":[{id}],\"action\":\"remove\"}}."
    );
    Some((
        urgency,
        Action {
            code,
            text,
            item_id: Some(verdict.item_id.clone()),
        },
    ))
}
