//! Lets the requests that concern one agent or actor go one at a time.
//!
//! Those that wait do so here, in memory, where they hold no connection of the database's pool.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

/// A queue for each key that is in use.
///
/// A turn hands a `Note` on to the next in its queue. The note is dropped when nobody waits.
pub struct Turns<Key, Note = ()> {
    queues: Mutex<HashMap<Key, Weak<Queue<Note>>>>,
}

impl<Key, Note> Default for Turns<Key, Note> {
    fn default() -> Self {
        Turns {
            queues: Mutex::default(),
        }
    }
}

impl<Key: Eq + Hash, Note: Default> Turns<Key, Note> {
    /// Waits for those that came earlier with this key. The turn ends when the guard is dropped.
    pub async fn take(&self, key: Key) -> OwnedMutexGuard<Note> {
        self.queue_of(key).lock_owned().await
    }

    fn queue_of(&self, key: Key) -> Arc<Queue<Note>> {
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(queue) = queues.get(&key).and_then(Weak::upgrade) {
            return queue;
        }

        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = Arc::default();
        queues.insert(key, Arc::downgrade(&queue));
        queue
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_turn_holds_up_only_its_own_key() {
        let turns = Turns::<&str>::default();
        let _turn = turns.take("a").await;

        assert!(turns.take("a").now_or_never().is_none());
        assert!(turns.take("b").now_or_never().is_some());
    }

    #[tokio::test]
    async fn a_note_reaches_only_those_that_waited() {
        let turns = Turns::<&str, u8>::default();
        let mut first = turns.take("a").await;
        let mut second = Box::pin(turns.take("a"));
        assert!(second.as_mut().now_or_never().is_none());

        *first = 7;
        drop(first);

        assert_eq!(*second.await, 7);
        assert_eq!(*turns.take("a").await, 0);
    }

    #[tokio::test]
    async fn a_key_that_is_no_longer_in_use_is_forgotten() {
        let turns = Turns::<u8>::default();
        for key in 0..10 {
            drop(turns.take(key).await);
        }

        assert_eq!(turns.queues.lock().unwrap().len(), 1);
    }
}
