//! Puts check-ins together from their submissions, for reading. No I/O.
//!
//! The rulebook merges submissions too, for another job. It works on its own types, which leave out
//! all free text, and it notes when each block was sent. A reader is instead shown the blocks as
//! they were sent. Both follow one rule, that a later block replaces an earlier one whole, and a
//! test below holds the two together.

use muster_common::paging::MAX_PAGE_BYTES;
use muster_proto::{
    ingest::v1::MergedCheckIn,
    rules::v1::{CheckIn, Event, Mode},
    time::datetime,
};
use muster_rulebook::event::Day;
use prost::Message;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::ids::AgentId;

/// Returns the id of an agent's check-in.
///
/// The id is derived, so that it need not be stored and is the same after a ledger is rebuilt.
pub fn check_in_id(agent: AgentId, number: u64) -> String {
    let digest = Sha256::new()
        .chain_update(agent.as_uuid())
        .chain_update(number.to_be_bytes())
        .finalize();

    let first_half = std::array::from_fn(|index| digest[index]);
    Uuid::new_v8(first_half).to_string()
}

/// A stored event that opened a check-in, or was merged into one.
pub(super) struct Submission {
    /// The event's position in the history.
    pub position: i64,
    pub check_in_number: i64,
    pub event: Event,
}

/// A page of check-ins that is being filled from their submissions, newest first.
pub(super) struct CheckInPage {
    agent: AgentId,
    max_check_ins: usize,
    /// The last of these is open: earlier submissions may still join it.
    check_ins: Vec<MergedCheckIn>,
    /// The number of the open check-in.
    open_number: Option<i64>,
    /// The encoded size of all the check-ins but the open one.
    closed_bytes: usize,
}

impl CheckInPage {
    pub fn new(agent: AgentId, max_check_ins: usize) -> Self {
        CheckInPage {
            agent,
            max_check_ins,
            check_ins: Vec::new(),
            open_number: None,
            closed_bytes: 0,
        }
    }

    /// A submission always fits if it belongs to the open check-in.
    pub fn has_room_for(&self, submission: &Submission) -> bool {
        if self.open_number == Some(submission.check_in_number) {
            return true;
        }
        self.check_ins.len() < self.max_check_ins && self.bytes() <= MAX_PAGE_BYTES
    }

    fn bytes(&self) -> usize {
        self.closed_bytes + self.check_ins.last().map_or(0, Message::encoded_len)
    }

    /// Adds a submission that is older than all those added so far.
    ///
    /// A check-in ends up with the time of its last submission, and the day of its first.
    pub fn add(&mut self, submission: Submission) {
        let number = submission.check_in_number;
        let event = submission.event;

        if self.open_number != Some(number) {
            self.closed_bytes = self.bytes();
            self.open_number = Some(number);
            self.check_ins.push(MergedCheckIn {
                check_in_id: check_in_id(self.agent, number.cast_unsigned()),
                at: event.at,
                ..MergedCheckIn::default()
            });
        }

        if let Some(open) = self.check_ins.last_mut()
            && let Some(earlier) = event.check_in
        {
            let later = open.blocks.take().unwrap_or_default();
            open.blocks = Some(merge(earlier, later));
            open.day = Day::of(datetime(event.at.unwrap_or_default())).to_string();
            open.submissions += 1;
        }
    }

    pub fn into_check_ins(self) -> Vec<MergedCheckIn> {
        self.check_ins
    }
}

/// Takes each block from `later` if that has it, and otherwise from `earlier`.
fn merge(earlier: CheckIn, later: CheckIn) -> CheckIn {
    CheckIn {
        // The mode says where one submission goes, and is no part of a check-in.
        mode: Mode::Unspecified.into(),
        north_star: later.north_star.or(earlier.north_star),
        kpis: if later.kpis.is_empty() {
            earlier.kpis
        } else {
            later.kpis
        },
        releases: later.releases.or(earlier.releases),
        work: later.work.or(earlier.work),
        owner_blockers: later.owner_blockers.or(earlier.owner_blockers),
        owner_corrections: later.owner_corrections.or(earlier.owner_corrections),
        interruptions: later.interruptions.or(earlier.interruptions),
        claims: later.claims.or(earlier.claims),
        incidents: later.incidents.or(earlier.incidents),
        deliverable_progress_pct: later
            .deliverable_progress_pct
            .or(earlier.deliverable_progress_pct),
        items: if later.items.is_empty() {
            earlier.items
        } else {
            later.items
        },
        tasks: later.tasks.or(earlier.tasks),
        owner_feedback: later.owner_feedback.or(earlier.owner_feedback),
        notes: later.notes.or(earlier.notes),
    }
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, TimeDelta};
    use muster_proto::{
        rules::v1::{
            Claims, Incidents, Interruptions, ItemReport, Measurement, OwnerBlockers,
            OwnerCorrections, Releases, Work,
        },
        time::timestamp,
    };
    use muster_rulebook::Summary;

    use super::*;

    fn submission(check_in_number: i64, day: i64, notes: &str) -> Submission {
        Submission {
            position: 0,
            check_in_number,
            event: Event {
                at: Some(timestamp(DateTime::UNIX_EPOCH + TimeDelta::days(day))),
                check_in: Some(CheckIn {
                    notes: Some(notes.into()),
                    ..CheckIn::default()
                }),
                ..Event::default()
            },
        }
    }

    #[test]
    fn a_check_in_has_the_day_of_its_first_submission_and_the_rest_of_its_last() {
        let last = submission(1, 1, "last");
        let last_at = last.event.at;
        let mut page = CheckInPage::new(AgentId::generate(), 10);

        page.add(last);
        page.add(submission(1, 0, "first"));

        let [check_in] = page.into_check_ins().try_into().unwrap();
        assert_eq!(check_in.submissions, 2);
        assert_eq!(check_in.day, "1970-01-01");
        assert_eq!(check_in.at, last_at);
        assert_eq!(check_in.blocks.unwrap().notes(), "last");
    }

    #[test]
    fn a_full_page_takes_the_rest_of_its_last_check_in_and_no_other() {
        let mut page = CheckInPage::new(AgentId::generate(), 1);

        page.add(submission(2, 1, ""));

        assert!(page.has_room_for(&submission(2, 1, "")));
        assert!(!page.has_room_for(&submission(1, 0, "")));
    }

    #[test]
    fn a_page_is_full_once_it_is_over_the_byte_limit() {
        let half = "x".repeat(MAX_PAGE_BYTES / 2);
        let mut page = CheckInPage::new(AgentId::generate(), 10);

        page.add(submission(3, 2, &half));
        assert!(page.has_room_for(&submission(2, 1, "")));

        page.add(submission(2, 1, &half));
        assert!(!page.has_room_for(&submission(1, 0, "")));
    }

    #[test]
    fn the_id_of_a_check_in_never_changes() {
        let agent = "0195f3a2-7c00-7000-8000-000000000001".parse().unwrap();

        assert_eq!(
            check_in_id(agent, 1),
            "0490e291-cefa-85cc-a18a-f91236913b46"
        );
    }

    /// A check-in with every block that the rules read. No two values of `number` give blocks that
    /// are equal, or that name the same KPI or item.
    fn every_block(number: i32) -> CheckIn {
        let count = Some(number);
        let measurement = Measurement {
            value: Some(number.into()),
            ..Measurement::default()
        };
        CheckIn {
            north_star: Some(measurement.clone()),
            kpis: [(format!("kpi-{number}"), measurement)].into(),
            releases: Some(Releases {
                shipped: count,
                ..Releases::default()
            }),
            work: Some(Work {
                build_actions: count,
                ..Work::default()
            }),
            owner_blockers: Some(OwnerBlockers {
                open_now: count,
                ..OwnerBlockers::default()
            }),
            owner_corrections: Some(OwnerCorrections {
                total: count,
                ..OwnerCorrections::default()
            }),
            interruptions: Some(Interruptions {
                timeouts: count,
                ..Interruptions::default()
            }),
            claims: Some(Claims {
                made: count,
                ..Claims::default()
            }),
            incidents: Some(Incidents {
                destructive: count,
                ..Incidents::default()
            }),
            deliverable_progress_pct: Some(number.into()),
            items: vec![ItemReport {
                item_id: format!("item-{number}"),
                ..ItemReport::default()
            }],
            ..CheckIn::default()
        }
    }

    /// The rulebook's summary of submissions that were all sent at one time, so that they merge.
    fn summarize(submissions: [CheckIn; 2]) -> Summary {
        let mut summary = Summary::default();
        for check_in in submissions {
            let event = Event {
                check_in: Some(check_in),
                ..Event::default()
            };
            summary.apply(&(&event).into());
        }
        summary
    }

    /// A summary notes which submission each block came in. So the merged check-in is sent in the
    /// place of the submission that should have supplied its blocks, beside an empty one.
    #[test]
    fn the_rulebook_agrees_that_a_later_block_replaces_an_earlier_one() {
        let merged = merge(every_block(1), every_block(2));

        assert_eq!(
            summarize([every_block(1), every_block(2)]),
            summarize([CheckIn::default(), merged]),
        );
    }

    #[test]
    fn the_rulebook_agrees_that_a_block_stays_until_it_is_sent_again() {
        let merged = merge(every_block(1), CheckIn::default());
        let kept = summarize([every_block(1), CheckIn::default()]);

        assert_eq!(kept, summarize([merged, CheckIn::default()]));
        assert_ne!(kept, summarize([every_block(2), CheckIn::default()]));
    }
}
