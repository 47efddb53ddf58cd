//! How an event changes the summary.

use std::{collections::BTreeMap, mem};

use crate::{
    assessment::Verdict,
    event::{Day, Event, Goals, Submission, Time, What},
    rules::{evidence::ItemEvidence, verdicts},
    summary::{
        Mismatch, Summary, Version,
        earlier::Reading,
        is_in_week,
        item::Item,
        latest::{LatestCheckIn, SubmissionContext},
    },
};

impl Summary {
    /// Adds an event that a [`Ledger`](crate::Ledger) has admitted.
    pub fn apply(&mut self, event: &Event) {
        self.position += 1;

        match &event.what {
            What::Goals(goals) => self.declare_goals(goals, event.at),
            What::Adopt { item_ids, tags, .. } => self.adopt(item_ids, tags),
            What::Remove { item_ids } | What::Pass { item_ids } => self.remove(item_ids),
            What::ConfirmRemoval { item_ids } => self.confirm_removal(item_ids),
            What::CheckIn(submission) => self.submit(submission, event.at),
            What::Mismatch { task_id } => self.add_mismatch(task_id, event.at),
            What::MismatchCleared { task_id } => self.clear_mismatch(task_id),
            What::Observed(_) | What::VerifiedTask(_) | What::Unknown => {}
        }
    }

    fn declare_goals(&mut self, goals: &Goals, at: Time) {
        let begins_version = match (&self.goals.north_star, &goals.north_star) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(current), Some(next)) => !current.same_version(next),
        };
        if begins_version {
            self.newest_version = Version {
                number: self.newest_version.number + 1,
                began: at,
            };
        }

        if goals.deliverable != self.goals.deliverable {
            self.deliverable_since = self.position;
            self.earlier.readings.clear();
        }

        self.goals = goals.clone();
        for kpi in &mut self.goals.kpis {
            kpi.tags = lower_case(&kpi.tags);
        }
    }

    /// Adopts items. One that is adopted already keeps its evidence.
    fn adopt(&mut self, item_ids: &[String], tags: &[String]) {
        for id in item_ids {
            let item = self
                .items
                .entry(id.clone())
                .or_insert(Item::adopted_at(self.position));
            if !tags.is_empty() {
                item.tags = lower_case(tags);
            }
        }
    }

    fn remove(&mut self, item_ids: &[String]) {
        for id in item_ids {
            self.items.remove(id);
        }
    }

    fn confirm_removal(&mut self, item_ids: &[String]) {
        for id in item_ids {
            if let Some(item) = self.items.get_mut(id) {
                item.removal_confirmed = true;
            }
        }
    }

    fn add_mismatch(&mut self, task_id: &str, at: Time) {
        self.mismatches
            .retain(|_, earlier| is_in_week(earlier.at, at));
        self.mismatches
            .insert(task_id.to_owned(), Mismatch { at, cleared: false });
    }

    fn clear_mismatch(&mut self, task_id: &str) {
        if let Some(mismatch) = self.mismatches.get_mut(task_id) {
            mismatch.cleared = true;
        }
    }

    fn submit(&mut self, submission: &Submission, at: Time) {
        let mut check_in = match self.latest.take() {
            Some(latest) if submission.mode.merges(Some(latest.day), at) => latest,
            previous => self.open_check_in(previous, at),
        };

        let context = SubmissionContext {
            at,
            position: self.position,
            north_star_version: self.version().map(|version| version.number),
            north_star_is_gauge: self.goals.north_star_is_gauge(),
        };
        check_in.merge(submission, &context);
        self.latest = Some(check_in);

        self.earlier
            .week
            .retain(|activity| is_in_week(activity.at, at));
        self.verdicts_after_latest = self.current_verdicts();
    }

    /// Folds the previous check-in, if there is one, and returns the empty one that follows it.
    fn open_check_in(&mut self, previous: Option<LatestCheckIn>, at: Time) -> LatestCheckIn {
        if let Some(previous) = previous {
            self.fold(previous);
        }

        self.check_ins += 1;
        self.verdicts_after_previous = mem::take(&mut self.verdicts_after_latest);
        LatestCheckIn::opened_on(Day::of(at))
    }

    /// Adds a check-in that can change no more to the totals.
    fn fold(&mut self, check_in: LatestCheckIn) {
        let check_in_number = self.check_ins;

        self.earlier.add_values(&check_in, check_in_number);
        if let Some(pct) = self.reading_in(&check_in) {
            self.earlier.add_reading(Reading {
                pct,
                check_in_number,
            });
        }

        let kpis = self.earlier.add_kpis(&check_in);
        for (id, item) in &mut self.items {
            item.fold(id, &check_in, &kpis);
        }

        self.earlier.week.push(check_in.activity);
    }

    /// Each adopted item's verdict, by id.
    fn current_verdicts(&self) -> BTreeMap<String, Verdict> {
        self.items
            .iter()
            .map(|(id, item)| {
                let evidence = ItemEvidence::gather(self, id, item);
                (id.clone(), verdicts::first_match(&evidence).verdict())
            })
            .collect()
    }
}

fn lower_case(tags: &[String]) -> Vec<String> {
    tags.iter().map(|tag| tag.to_lowercase()).collect()
}
