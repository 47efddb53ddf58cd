//! What is accepted, but is probably not what the sender meant.

use crate::{
    Ledger,
    event::{Backing, Event, Goals, ItemReport, Risk, Submission, Time, What},
    text::{Quoted, quoted_list},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub code: &'static str,
    pub text: String,
}

/// The warnings about an event that `ledger` has not recorded yet.
pub fn about(event: &Event, ledger: &Ledger) -> Vec<Warning> {
    let mut warnings = Warnings(Vec::new());
    match &event.what {
        What::CheckIn(submission) => {
            warnings.against_history(submission, event.at, ledger);
            warnings.unsourced(submission);
            warnings.contradictions(submission);
        }
        What::Goals(goals) => warnings.dropped_goals(goals, ledger),
        What::Remove { item_ids } => {
            let advice = "Ids are exact; GET /api/v1/agents/me/items lists the adopted ones.";
            warnings.add(
                "item_not_adopted",
                quoted_list(ledger.not_adopted(item_ids)),
                "Removed, but not adopted",
                advice,
            );
        }
        _ => {}
    }
    warnings.0
}

struct Warnings(Vec<Warning>);

impl Warnings {
    /// One warning that names all of `subjects`, if there are any.
    fn add(&mut self, code: &'static str, subjects: String, problem: &str, advice: &str) {
        if !subjects.is_empty() {
            self.0.push(Warning {
                code,
                text: format!("{problem}: {subjects}. {advice}"),
            });
        }
    }

    fn against_history(&mut self, sent: &Submission, at: Time, ledger: &Ledger) {
        let target = ledger.merge_target(sent, at);
        let reports = |id: &String| sent.items.iter().any(|report| report.item_id == *id);
        if let Some(target) = target {
            let advice =
                "A block that is sent again replaces the earlier one whole, so send all of it.";
            let items = target
                .item_ids
                .iter()
                .filter(|id| !sent.items.is_empty() && !reports(id));
            self.add(
                "item_reports_dropped",
                quoted_list(items),
                "This resend dropped the reports on",
                advice,
            );
            let kpis = target
                .kpi_keys
                .iter()
                .filter(|key| !sent.kpis.is_empty() && !sent.kpis.contains_key(*key));
            self.add(
                "kpis_dropped",
                quoted_list(kpis),
                "This resend dropped the KPIs",
                advice,
            );
        }
        let keeps_reports = target.is_some() && sent.items.is_empty();
        let unreported = ledger
            .adopted()
            .iter()
            .filter(|(id, item)| !(reports(id) || keeps_reports && item.reported));
        self.add(
            "item_unreported",
            quoted_list(unreported.map(|(id, _)| id)),
            "Adopted but not reported, and so counted as unused",
            "Report every adopted item, with \"used\":false where that is so.",
        );
        self.add(
            "item_not_adopted",
            quoted_list(ledger.not_adopted(sent.items.iter().map(|report| &report.item_id))),
            "Reported but not adopted, and so given no verdict",
            "Adopt them with POST /api/v1/agents/me/items, then report them again.",
        );
        let declare = "Declare goals with PUT /api/v1/agents/me/goals.";
        let undeclared = sent
            .kpis
            .keys()
            .filter(|key| !ledger.declared.kpi_keys.contains(*key));
        self.add(
            "kpi_undeclared",
            quoted_list(undeclared),
            "Stored, but not declared as KPIs",
            declare,
        );
        if sent.north_star.is_some() && ledger.declared.north_star.is_none() {
            self.add(
                "north_star_undeclared",
                "north_star".into(),
                "Stored, but it feeds no trend while undeclared",
                declare,
            );
        }
    }

    fn unsourced(&mut self, sent: &Submission) {
        let blocks = [
            ("north_star", sent.north_star.map(|block| block.backing)),
            ("releases", sent.releases.map(|block| block.backing)),
            ("work", sent.work.map(|block| block.backing)),
            ("owner_blockers", sent.blockers.map(|block| block.backing)),
        ];
        let risks = Risk::ALL.map(|risk| {
            (
                risk.block(),
                sent.risks[risk as usize].map(|block| block.backing),
            )
        });
        let blocks = blocks
            .into_iter()
            .chain(risks)
            .filter(|(_, backing)| *backing == Some(Backing::Unsourced));
        let kpis = sent
            .kpis
            .iter()
            .filter(|(_, kpi)| kpi.backing == Backing::Unsourced);
        let names = blocks
            .map(|(name, _)| name.into())
            .chain(kpis.map(|(key, _)| format!("the KPI {}", Quoted(key))));
        self.add(
            "verified_without_source",
            names.collect::<Vec<String>>().join(", "),
            "Tagged verified with no source, and so counted as self-reported",
            "Name the URL, query or system in \"source\".",
        );
    }

    fn contradictions(&mut self, sent: &Submission) {
        let risk = |risk: Risk| {
            sent.risks[risk as usize]
                .and_then(|block| Some((block.value.events, block.value.out_of?)))
        };
        let pairs = [
            (
                "releases.verified_live",
                "shipped",
                sent.releases
                    .map(|block| (block.value.verified_live, block.value.shipped)),
            ),
            (
                "owner_blockers.open_asks",
                "open_now",
                sent.blockers
                    .map(|block| (block.value.asks_listed, block.value.open_now)),
            ),
            (
                "owner_corrections.repeated",
                "total",
                risk(Risk::Corrections),
            ),
            ("claims.unsupported", "made", risk(Risk::Claims)),
            (
                "tasks.succeeded",
                "attempted",
                sent.tasks
                    .map(|(attempted, succeeded)| (succeeded, attempted)),
            ),
        ];
        let blocks = pairs.into_iter().filter_map(|(part, total, counts)| {
            counts
                .filter(|(a, b)| a > b)
                .map(|(a, b)| format!("{part} ({a}) over {total} ({b})"))
        });
        let outcomes =
            |report: &ItemReport| report.successes.unwrap_or(0) + report.failures.unwrap_or(0);
        let items = sent.items.iter().filter_map(|report| {
            let uses = report.uses.filter(|uses| outcomes(report) > *uses)?;
            Some(format!(
                "successes and failures of {} ({}) over uses ({uses})",
                Quoted(&report.item_id),
                outcomes(report)
            ))
        });
        let excess = blocks.chain(items).collect::<Vec<_>>().join(", ");
        self.add(
            "parts_exceed_total",
            excess,
            "Parts exceed their total",
            "They count as sent; resend them if wrong.",
        );

        let counted = |report: &ItemReport| {
            report.uses.unwrap_or(0) + outcomes(report) > 0 || report.minutes_saved > 0.0
        };
        let unused = sent
            .items
            .iter()
            .filter(|report| !report.used && counted(report));
        self.add(
            "counts_on_unused_item",
            quoted_list(unused.map(|report| &report.item_id)),
            "Counts were ignored on reports with \"used\":false",
            "Send \"used\":true for an item that was used.",
        );
    }

    fn dropped_goals(&mut self, goals: &Goals, before: &Ledger) {
        let mut after = Ledger::default();
        after.record(&Event {
            at: Time::default(),
            what: What::Goals(goals.clone()),
        });
        let (before, after) = (&before.declared, &after.declared);
        let parts = [
            (before.north_star.is_some() && after.north_star.is_none())
                .then(|| "the north star".to_owned()),
            (before.deliverable && !after.deliverable).then(|| "the deliverable".to_owned()),
        ];
        let kpis = before
            .kpi_keys
            .difference(&after.kpi_keys)
            .map(|key| format!("the KPI {}", Quoted(key)));
        let dropped = parts
            .into_iter()
            .flatten()
            .chain(kpis)
            .collect::<Vec<_>>()
            .join(", ");
        self.add(
            "goals_dropped",
            dropped,
            "No longer declared",
            "Goals replace the previous goals whole.",
        );
    }
}
