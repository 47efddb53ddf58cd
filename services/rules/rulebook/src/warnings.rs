//! What is accepted, but is probably not what the sender meant.

use std::borrow::Cow;

use crate::{
    event::{
        Backing, Event, Goals, ItemReport, Reported, Risk, Submission, Time, VERIFIED_TASKS_KEY,
        What,
    },
    ledger::{CheckInOutline, DeclaredGoals, Ledger},
    text::{Quoted, quoted_list},
};

const RESEND_WHOLE: &str =
    "A block that is sent again replaces the earlier one whole, so send all of it.";
const DECLARE_GOALS: &str = "Declare goals with PUT /api/v1/agents/me/goals.";

/// A remark about an event, for its sender.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub code: &'static str,
    pub text: String,
}

/// The warnings about an event that `ledger` has not recorded yet.
pub fn about(event: &Event, ledger: &Ledger) -> Vec<Warning> {
    let mut warnings = Vec::new();

    let checks = match &event.what {
        What::CheckIn(submission) => {
            let submission = ledger.own_values(submission);
            if matches!(submission, Cow::Owned(_)) {
                warnings.push(verified_tasks_ignored());
            }
            check_submission(&submission, event.at, ledger)
        }
        What::Goals(goals) => vec![dropped_goals(goals, &ledger.declared)],
        What::Remove { item_ids } => vec![removed_but_not_adopted(item_ids, ledger)],
        _ => Vec::new(),
    };

    warnings.extend(checks.into_iter().filter_map(Check::into_warning));
    warnings
}

/// The warning about a check-in that came with a value of [`VERIFIED_TASKS_KEY`].
pub fn verified_tasks_ignored() -> Warning {
    Warning {
        code: "verified_tasks_ignored",
        text: format!(
            "Your value of {} was ignored. Muster counts it from your verified tasks, \
             so leave it out of check-ins.",
            Quoted(VERIFIED_TASKS_KEY)
        ),
    }
}

/// One kind of mistake, and whatever in the event makes it.
struct Check {
    code: &'static str,
    problem: &'static str,
    /// The ids or fields that have the problem, separated by commas. Empty when none has.
    subjects: String,
    advice: &'static str,
}

impl Check {
    fn into_warning(self) -> Option<Warning> {
        if self.subjects.is_empty() {
            return None;
        }

        Some(Warning {
            code: self.code,
            text: format!("{}: {}. {}", self.problem, self.subjects, self.advice),
        })
    }
}

fn check_submission(submission: &Submission, at: Time, ledger: &Ledger) -> Vec<Check> {
    let merge_target = ledger.merge_target(submission, at);
    let mut checks = Vec::new();

    if let Some(target) = merge_target {
        if !submission.items.is_empty() {
            checks.push(dropped_reports(submission, target));
        }
        if !submission.kpis.is_empty() {
            checks.push(dropped_kpis(submission, target));
        }
    }

    checks.extend([
        unreported_items(submission, merge_target, ledger),
        reported_but_not_adopted(submission, ledger),
        undeclared_kpis(submission, &ledger.declared),
        undeclared_north_star(submission, &ledger.declared),
        unsourced_values(submission),
        parts_over_totals(submission),
        counts_on_unused_items(submission),
    ]);
    checks
}

fn dropped_reports(submission: &Submission, target: &CheckInOutline) -> Check {
    let resent_ids = submission.item_ids();
    let earlier_ids = target.item_ids.iter();
    let dropped = earlier_ids.filter(|id| !resent_ids.contains(id));

    Check {
        code: "item_reports_dropped",
        problem: "This resend dropped the reports on",
        subjects: quoted_list(dropped),
        advice: RESEND_WHOLE,
    }
}

fn dropped_kpis(submission: &Submission, target: &CheckInOutline) -> Check {
    let earlier_keys = target.kpi_keys.iter();
    let dropped = earlier_keys.filter(|key| !submission.kpis.contains_key(*key));

    Check {
        code: "kpis_dropped",
        problem: "This resend dropped the KPIs",
        subjects: quoted_list(dropped),
        advice: RESEND_WHOLE,
    }
}

fn unreported_items(
    submission: &Submission,
    merge_target: Option<&CheckInOutline>,
    ledger: &Ledger,
) -> Check {
    let keeps_earlier_reports = merge_target.is_some() && submission.items.is_empty();
    let reported_ids = submission.item_ids();

    let mut unreported = Vec::new();
    for (id, adoption) in ledger.adopted() {
        let is_reported = if keeps_earlier_reports {
            adoption.reported
        } else {
            reported_ids.contains(id)
        };
        if !is_reported && !adoption.observed_only {
            unreported.push(id);
        }
    }

    let problem = if ledger.is_observed {
        "Adopted but not reported, and so counted as unused unless telemetry shows a use that day"
    } else {
        "Adopted but not reported, and so counted as unused"
    };

    Check {
        code: "item_unreported",
        problem,
        subjects: quoted_list(unreported),
        advice: r#"Report every adopted item, with "used":false where that is so."#,
    }
}

fn reported_but_not_adopted(submission: &Submission, ledger: &Ledger) -> Check {
    let reported = submission.items.iter().map(|report| &report.item_id);

    Check {
        code: "item_not_adopted",
        problem: "Reported but not adopted, and so given no verdict",
        subjects: quoted_list(ledger.not_adopted(reported)),
        advice: "Adopt them with POST /api/v1/agents/me/items, then report them again.",
    }
}

fn undeclared_kpis(submission: &Submission, declared: &DeclaredGoals) -> Check {
    let keys = submission.kpis.keys();
    let undeclared = keys.filter(|key| !declared.kpi_keys.contains(*key));

    Check {
        code: "kpi_undeclared",
        problem: "Stored, but not declared as KPIs",
        subjects: quoted_list(undeclared),
        advice: DECLARE_GOALS,
    }
}

fn undeclared_north_star(submission: &Submission, declared: &DeclaredGoals) -> Check {
    let is_undeclared = submission.north_star.is_some() && declared.north_star_key.is_none();
    let subject = if is_undeclared { "north_star" } else { "" };

    Check {
        code: "north_star_undeclared",
        problem: "Stored, but it feeds no trend while undeclared",
        subjects: subject.into(),
        advice: DECLARE_GOALS,
    }
}

fn unsourced_values(submission: &Submission) -> Check {
    let mut unsourced: Vec<String> = Vec::new();

    if is_unsourced(submission.north_star) {
        unsourced.push("north_star".into());
    }
    if is_unsourced(submission.releases) {
        unsourced.push("releases".into());
    }
    if is_unsourced(submission.work) {
        unsourced.push("work".into());
    }
    if is_unsourced(submission.blockers) {
        unsourced.push("owner_blockers".into());
    }
    for risk in Risk::ALL {
        if is_unsourced(submission.risk(risk)) {
            unsourced.push(risk.block().into());
        }
    }
    for (key, kpi) in &submission.kpis {
        if kpi.backing == Backing::Unsourced {
            unsourced.push(kpi_name(key));
        }
    }

    Check {
        code: "verified_without_source",
        problem: "Tagged verified with no source, and so counted as self-reported",
        subjects: unsourced.join(", "),
        advice: r#"Name the URL, query or system in "source"."#,
    }
}

fn is_unsourced<T>(block: Option<Reported<T>>) -> bool {
    block.is_some_and(|block| block.backing == Backing::Unsourced)
}

fn parts_over_totals(submission: &Submission) -> Check {
    let mut excesses = excesses_in_blocks(submission);
    excesses.extend(submission.items.iter().filter_map(excess_in_report));

    Check {
        code: "parts_exceed_total",
        problem: "Parts exceed their total",
        subjects: excesses.join(", "),
        advice: "They count as sent; resend them if wrong.",
    }
}

/// Describes each count that is greater than the total that it is a part of.
fn excesses_in_blocks(submission: &Submission) -> Vec<String> {
    let mut excesses = Vec::new();
    let mut compare = |part_name: &str, part: u64, total_name: &str, total: u64| {
        if part > total {
            excesses.push(format!("{part_name} ({part}) over {total_name} ({total})"));
        }
    };

    if let Some(Reported { value, .. }) = submission.releases {
        compare(
            "releases.verified_live",
            value.verified_live,
            "shipped",
            value.shipped,
        );
    }
    if let Some(Reported { value, .. }) = submission.blockers {
        compare(
            "owner_blockers.open_asks",
            value.asks_listed,
            "open_now",
            value.open_now,
        );
    }
    if let Some(Reported { value, .. }) = submission.risk(Risk::Corrections)
        && let Some(total) = value.out_of
    {
        compare("owner_corrections.repeated", value.events, "total", total);
    }
    if let Some(Reported { value, .. }) = submission.risk(Risk::Claims)
        && let Some(made) = value.out_of
    {
        compare("claims.unsupported", value.events, "made", made);
    }
    if let Some((attempted, succeeded)) = submission.tasks {
        compare("tasks.succeeded", succeeded, "attempted", attempted);
    }

    excesses
}

/// Describes a report with more outcomes than uses.
fn excess_in_report(report: &ItemReport) -> Option<String> {
    let uses = report.uses?;
    let outcomes = outcome_count(report);
    if outcomes <= uses {
        return None;
    }

    let id = Quoted(&report.item_id);
    Some(format!(
        "successes and failures of {id} ({outcomes}) over uses ({uses})"
    ))
}

fn counts_on_unused_items(submission: &Submission) -> Check {
    let ids = submission
        .items
        .iter()
        .filter(|report| !report.used && has_counts(report))
        .map(|report| &report.item_id);

    Check {
        code: "counts_on_unused_item",
        problem: r#"Counts were ignored on reports with "used":false"#,
        subjects: quoted_list(ids),
        advice: r#"Send "used":true for an item that was used."#,
    }
}

fn has_counts(report: &ItemReport) -> bool {
    report.uses.unwrap_or(0) > 0 || outcome_count(report) > 0 || report.minutes_saved > 0.0
}

fn outcome_count(report: &ItemReport) -> u64 {
    report.successes.unwrap_or(0) + report.failures.unwrap_or(0)
}

fn dropped_goals(goals: &Goals, before: &DeclaredGoals) -> Check {
    let after = DeclaredGoals::from(goals);
    let mut dropped: Vec<String> = Vec::new();

    if before.north_star_key.is_some() && after.north_star_key.is_none() {
        dropped.push("the north star".into());
    }
    if before.has_deliverable && !after.has_deliverable {
        dropped.push("the deliverable".into());
    }
    for key in before.kpi_keys.difference(&after.kpi_keys) {
        dropped.push(kpi_name(key));
    }

    Check {
        code: "goals_dropped",
        problem: "No longer declared",
        subjects: dropped.join(", "),
        advice: "Goals replace the previous goals whole.",
    }
}

fn removed_but_not_adopted(item_ids: &[String], ledger: &Ledger) -> Check {
    Check {
        code: "item_not_adopted",
        problem: "Removed, but not adopted",
        subjects: quoted_list(ledger.not_adopted(item_ids)),
        advice: "Ids are exact; GET /api/v1/agents/me/items lists the adopted ones.",
    }
}

fn kpi_name(key: &str) -> String {
    format!("the KPI {}", Quoted(key))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        event::Releases,
        test_events::{
            adopt, adopt_observed, at_hour, check_in, declare_north_star, measure, self_reported,
            use_items,
        },
    };

    /// The warnings about `next`, which follows `history` on the same day.
    fn warnings_after(history: &[What], next: What) -> Vec<Warning> {
        let mut ledger = Ledger::default();
        for what in history {
            ledger.record(&at_hour(0, what.clone()));
        }
        about(&at_hour(1, next), &ledger)
    }

    fn codes_after(history: &[What], next: What) -> Vec<&'static str> {
        let warnings = warnings_after(history, next);
        warnings.iter().map(|warning| warning.code).collect()
    }

    #[test]
    fn a_merge_without_items_keeps_the_earlier_reports() {
        let history = [
            declare_north_star("users", 1.0),
            adopt(&["crm"]),
            use_items(&["crm"]),
        ];

        assert_eq!(warnings_after(&history, measure(2.0)), []);
    }

    #[test]
    fn a_merge_with_fewer_items_drops_the_others() {
        let history = [adopt(&["crm", "mail"]), use_items(&["crm", "mail"])];

        let codes = codes_after(&history, use_items(&["crm"]));

        assert_eq!(codes, ["item_reports_dropped", "item_unreported"]);
    }

    #[test]
    fn a_report_on_an_item_that_is_not_adopted_is_pointed_out() {
        assert_eq!(codes_after(&[], use_items(&["crm"])), ["item_not_adopted"]);
    }

    #[test]
    fn a_value_of_an_undeclared_north_star_is_pointed_out() {
        assert_eq!(codes_after(&[], measure(1.0)), ["north_star_undeclared"]);
    }

    #[test]
    fn an_observed_only_item_is_not_expected_in_a_check_in() {
        let history = [adopt(&["crm"]), adopt_observed("notes", &[])];

        assert_eq!(warnings_after(&history, use_items(&["crm"])), []);
    }

    #[test]
    fn an_own_value_of_verified_tasks_gets_that_warning_alone() {
        let history = [declare_north_star(VERIFIED_TASKS_KEY, 0.0)];
        let as_kpi = check_in(Submission {
            kpis: [(VERIFIED_TASKS_KEY.into(), self_reported(9.0))].into(),
            ..Submission::default()
        });

        assert_eq!(
            codes_after(&history, measure(9.0)),
            ["verified_tasks_ignored"]
        );
        assert_eq!(codes_after(&[], as_kpi), ["verified_tasks_ignored"]);
    }

    #[test]
    fn one_warning_names_every_part_that_exceeds_its_total() {
        let submission = Submission {
            releases: Some(self_reported(Releases {
                shipped: 1,
                verified_live: 2,
            })),
            tasks: Some((3, 4)),
            ..Submission::default()
        };

        let warnings = warnings_after(&[], check_in(submission));

        assert_eq!(
            warnings[0].text,
            "Parts exceed their total: releases.verified_live (2) over shipped (1), \
             tasks.succeeded (4) over attempted (3). They count as sent; resend them if wrong."
        );
    }

    #[test]
    fn goals_that_leave_out_the_north_star_drop_it() {
        let history = [declare_north_star("users", 1.0)];

        assert_eq!(
            codes_after(&history, What::Goals(Goals::default())),
            ["goals_dropped"]
        );
    }
}
