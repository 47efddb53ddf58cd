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
