//! A budget of which no key and no address can take all.
//!
//! A holder may have only some multiple of what is still free. So one alone can use most of the
//! budget, each of several gets less, and there is always something left for a newcomer.

use std::{
    collections::{HashMap, hash_map::Entry},
    net::IpAddr,
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::sender::Sender;
use crate::{
    auth::KeyHash,
    error::{Error, Result},
};

/// The multiple of what is free that one holder may have.
#[derive(Clone, Copy)]
pub struct Share(f64);

impl Share {
    /// A ninth of the budget, for one that is alone.
    pub const SMALL: Share = Share(0.125);
    /// Two thirds.
    pub const USUAL: Share = Share(2.0);
    /// Eight ninths. It is larger than a key's, because a whole fleet may have one address.
    const OF_ADDRESS: Share = Share(8.0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Key(KeyHash),
    /// All who send no key from one address count as one key.
    NoKey(IpAddr),
    Address(IpAddr),
}

pub struct Shares(Mutex<State>);

struct State {
    free: usize,
    held: HashMap<Holder, usize>,
}

/// A part of the budget. Dropping it gives that back.
pub struct Portion<'a> {
    shares: &'a Shares,
    holders: [(Holder, Share); 2],
    amount: usize,
}

impl Shares {
    pub fn new(total: usize) -> Self {
        Shares(Mutex::new(State {
            free: total,
            held: HashMap::new(),
        }))
    }

    /// A portion with nothing in it yet.
    pub fn open(&self, sender: &Sender, share: Share) -> Portion<'_> {
        let key = match sender.key {
            Some(hash) => Holder::Key(hash),
            None => Holder::NoKey(sender.address),
        };
        let address = Holder::Address(sender.address);

        Portion {
            shares: self,
            holders: [(key, share), (address, Share::OF_ADDRESS)],
            amount: 0,
        }
    }

    /// Takes one place, or refuses at once.
    pub fn take_one(&self, sender: &Sender, share: Share) -> Result<Portion<'_>> {
        let mut portion = self.open(sender, share);
        portion.grow_to(1)?;
        Ok(portion)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Portion<'_> {
    /// Makes the portion at least this large, or refuses at once.
    pub fn grow_to(&mut self, amount: usize) -> Result<()> {
        let more = amount.saturating_sub(self.amount);
        if more == 0 {
            return Ok(());
        }

        let mut state = self.shares.state();
        if more > state.free {
            return Err(Error::overloaded());
        }
        for (holder, Share(multiple)) in &self.holders {
            let held = state.held.get(holder).copied().unwrap_or(0);
            if held as f64 >= multiple * state.free as f64 {
                return Err(Error {
                    message: "this key or address has too many requests under way; \
                              send more when some have ended"
                        .into(),
                    ..Error::overloaded()
                });
            }
        }

        state.free -= more;
        for (holder, _) in self.holders {
            *state.held.entry(holder).or_default() += more;
        }
        self.amount = amount;
        Ok(())
    }
}

impl Drop for Portion<'_> {
    fn drop(&mut self) {
        if self.amount == 0 {
            return;
        }

        let mut state = self.shares.state();
        state.free += self.amount;
        for (holder, _) in self.holders {
            if let Entry::Occupied(mut held) = state.held.entry(holder) {
                *held.get_mut() -= self.amount;
                if *held.get() == 0 {
                    held.remove();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    fn sender(address: u8, key: u8) -> Sender {
        Sender {
            address: [192, 0, 2, address].into(),
            key: Some([key; 32]),
        }
    }

    fn take_all<'a>(shares: &'a Shares, sender: Sender, share: Share) -> Vec<Portion<'a>> {
        iter::from_fn(|| shares.take_one(&sender, share).ok()).collect()
    }

    #[test]
    fn one_key_gets_its_share_and_leaves_room_for_another_at_its_address() {
        for (share, places) in [(Share::USUAL, 60), (Share::SMALL, 10)] {
            let shares = Shares::new(90);
            let taken = take_all(&shares, sender(1, 1), share);

            assert_eq!(taken.len(), places);
            assert!(shares.take_one(&sender(1, 2), share).is_ok());
        }
    }

    #[test]
    fn an_address_that_makes_up_keys_leaves_room_for_another() {
        let shares = Shares::new(90);
        let taken: Vec<_> = (0..90)
            .filter_map(|key| shares.take_one(&sender(1, key), Share::USUAL).ok())
            .collect();

        assert_eq!(taken.len(), 80);
        assert!(shares.take_one(&sender(2, 200), Share::USUAL).is_ok());
    }

    #[test]
    fn what_is_given_back_leaves_no_trace() {
        let shares = Shares::new(90);
        drop(take_all(&shares, sender(1, 1), Share::USUAL));

        assert_eq!(shares.state().free, 90);
        assert!(shares.state().held.is_empty());
    }
}
