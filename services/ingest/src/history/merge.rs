//! Puts check-ins together from their submissions, for reading.

use muster_common::{
    Result,
    paging::{MAX_PAGE_BYTES, Page},
};
use muster_proto::{
    ingest::v1::{ListCheckInsResponse, MergedCheckIn},
    rules::v1::CheckIn,
    time::datetime,
};
use muster_rulebook::event::Day;
use prost::Message;
use sha2::{Digest, Sha256};
use sqlx::PgPool;
use uuid::Uuid;

use crate::{history::store::events, history::store::states::AgentState};

/// Derived, so that it need not be stored, and is the same after a ledger is rebuilt.
pub fn check_in_id(agent: Uuid, number: u64) -> String {
    let digest = Sha256::new()
        .chain_update(agent)
        .chain_update(number.to_be_bytes())
        .finalize();
    Uuid::new_v8(std::array::from_fn(|index| digest[index])).to_string()
}

/// Walks back through the history. A page ends where a check-in does, and its token is that position.
pub async fn list(
    db: &PgPool,
    state: &AgentState,
    page: &Page<i64>,
) -> Result<ListCheckInsResponse> {
    let mut check_ins: Vec<MergedCheckIn> = Vec::new();
    let (mut before, mut number, mut bytes) = (page.after.unwrap_or(state.events + 1), 0, 0);
    loop {
        let submissions = events::submissions_before(db, state.agent_id, before).await?;
        if submissions.is_empty() {
            return Ok(ListCheckInsResponse {
                check_ins,
                next_page_token: String::new(),
            });
        }
        for submission in submissions {
            if submission.check_in != number {
                bytes += check_ins.last().map_or(0, Message::encoded_len);
                if check_ins.len() == page.size || bytes > MAX_PAGE_BYTES {
                    return Ok(ListCheckInsResponse {
                        check_ins,
                        next_page_token: Page::token(&before),
                    });
                }
                number = submission.check_in;
                let check_in_id = check_in_id(state.agent_id, number.cast_unsigned());
                check_ins.push(MergedCheckIn {
                    check_in_id,
                    at: submission.event.at,
                    ..MergedCheckIn::default()
                });
            }
            before = submission.position;
            if let (Some(merged), Some(earlier)) = (check_ins.last_mut(), submission.event.check_in)
            {
                merged.submissions += 1;
                merged.day = Day::of(datetime(submission.event.at.unwrap_or_default())).to_string();
                merged.blocks = Some(overlay(earlier, merged.blocks.take().unwrap_or_default()));
            }
        }
    }
}

fn overlay(earlier: CheckIn, later: CheckIn) -> CheckIn {
    CheckIn {
        mode: 0,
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
