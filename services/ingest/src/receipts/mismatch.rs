//! The event that a receipt adds to an agent's history. No I/O.

use muster_proto::{
    ingest::v1::News,
    rules::v1::{Event, Mismatch},
};

/// Returns the event for a receipt that shows a mismatch or clears one. Other receipts have none.
pub fn mismatch_event(news: &News) -> Option<Event> {
    let details = || Mismatch {
        task_id: Some(news.task_id.clone()),
        receipt_id: Some(news.receipt_id.clone()),
    };

    if news.mismatch {
        Some(Event {
            mismatch: Some(details()),
            ..Event::default()
        })
    } else if news.mismatch_cleared {
        Some(Event {
            mismatch_cleared: Some(details()),
            ..Event::default()
        })
    } else {
        None
    }
}
