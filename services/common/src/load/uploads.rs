//! The requests whose bodies have yet to arrive.
//!
//! Anyone can begin a request and never finish it, so a newcomer is never refused. When there are
//! too many, the address that has the most loses its oldest.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    net::IpAddr,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::sync::oneshot;

pub struct Uploads {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    count: usize,
    next_number: u64,
    /// Dropping an upload's sender ends it.
    by_address: HashMap<IpAddr, BTreeMap<u64, oneshot::Sender<()>>>,
}

/// Takes an upload off the list when it is dropped.
struct Listed<'a> {
    uploads: &'a Uploads,
    address: IpAddr,
    number: u64,
}

impl Uploads {
    pub fn new(capacity: usize) -> Self {
        Uploads {
            capacity,
            state: Mutex::default(),
        }
    }

    /// Counts an upload for as long as this is awaited, and returns when it must give way.
    pub async fn until_displaced(&self, address: IpAddr) {
        let (keep, displaced) = oneshot::channel();
        let _listed = self.list(address, keep);
        let _ = displaced.await;
    }

    fn list(&self, address: IpAddr, keep: oneshot::Sender<()>) -> Listed<'_> {
        let mut state = self.state();
        if state.count >= self.capacity {
            state.displace_one();
        }

        let number = state.next_number;
        state.next_number += 1;
        state.count += 1;
        let of_address = state.by_address.entry(address).or_default();
        of_address.insert(number, keep);

        Listed {
            uploads: self,
            address,
            number,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn displace_one(&mut self) {
        let oldest_of_each = self.by_address.iter().filter_map(|(address, uploads)| {
            let oldest = *uploads.keys().next()?;
            Some((uploads.len(), Reverse(oldest), *address))
        });
        if let Some((_, Reverse(number), address)) = oldest_of_each.max() {
            self.remove(address, number);
        }
    }

    fn remove(&mut self, address: IpAddr, number: u64) {
        let Some(uploads) = self.by_address.get_mut(&address) else {
            return;
        };
        if uploads.remove(&number).is_some() {
            self.count -= 1;
        }
        if uploads.is_empty() {
            self.by_address.remove(&address);
        }
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.uploads.state().remove(self.address, self.number);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn the_address_with_the_most_uploads_loses_its_oldest() {
        let uploads = Uploads::new(3);
        let mut waiting =
            [1, 2, 2, 3].map(|last| Box::pin(uploads.until_displaced([192, 0, 2, last].into())));

        for upload in &mut waiting {
            assert!(upload.now_or_never().is_none());
        }

        let displaced = waiting.map(|upload| upload.now_or_never().is_some());
        assert_eq!(displaced, [false, true, false, false]);
        assert_eq!(uploads.state().count, 0);
    }
}
