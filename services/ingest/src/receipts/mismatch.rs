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

#[cfg(test)]
mod tests {
    use super::*;

    fn news() -> News {
        News {
            task_id: "task".into(),
            receipt_id: "receipt".into(),
            ..News::default()
        }
    }

    #[test]
    fn an_ordinary_receipt_adds_nothing() {
        assert_eq!(mismatch_event(&news()), None);
    }

    #[test]
    fn a_mismatch_names_its_task_and_receipt() {
        let news = News {
            mismatch: true,
            ..news()
        };

        let mismatch = mismatch_event(&news).unwrap().mismatch.unwrap();

        assert_eq!(mismatch.task_id(), "task");
        assert_eq!(mismatch.receipt_id(), "receipt");
    }

    #[test]
    fn a_cleared_mismatch_is_an_event_of_its_own() {
        let news = News {
            mismatch_cleared: true,
            ..news()
        };

        let event = mismatch_event(&news).unwrap();

        assert_eq!(event.mismatch, None);
        assert_eq!(event.mismatch_cleared.unwrap().task_id(), "task");
    }
}
