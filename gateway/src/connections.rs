//! The open connections, and which of them to close.
//!
//! Anyone can open a connection and send little or nothing. So one that is slow to send its headers
//! is closed, and when there are too many, the address that has the most loses its quietest.

use std::{
    cmp::Reverse,
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use muster_common::load::subscriber;
use tokio::{sync::Notify, time::Instant};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Idle,
    SendingHeaders,
    BeingServed,
}

pub struct Connection {
    address: IpAddr,
    /// What it is doing, and since when.
    phase: Mutex<(Phase, Instant)>,
    close: Notify,
}

impl Connection {
    pub fn received_bytes(&self) {
        let mut phase = self.phase();
        if phase.0 == Phase::Idle {
            *phase = (Phase::SendingHeaders, Instant::now());
        }
    }

    pub fn began_request(&self) {
        *self.phase() = (Phase::BeingServed, Instant::now());
    }

    pub fn ended_request(&self) {
        *self.phase() = (Phase::Idle, Instant::now());
    }

    pub async fn until_told_to_close(&self) {
        self.close.notified().await;
    }

    fn phase(&self) -> MutexGuard<'_, (Phase, Instant)> {
        self.phase.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Connections(Vec<Weak<Connection>>);

impl Connections {
    /// The connection counts as open until the last clone of it is dropped.
    pub fn add(&mut self, address: IpAddr) -> Arc<Connection> {
        let connection = Arc::new(Connection {
            address: subscriber(address),
            phase: Mutex::new((Phase::Idle, Instant::now())),
            close: Notify::new(),
        });
        self.0.push(Arc::downgrade(&connection));
        connection
    }

    /// Closes those that began their headers longer ago than `timeout`, and forgets the closed.
    pub fn close_slow(&mut self, timeout: Duration) {
        for connection in self.open() {
            let (phase, since) = *connection.phase();
            if phase == Phase::SendingHeaders && since.elapsed() > timeout {
                connection.close.notify_one();
            }
        }
    }

    /// Closes some that are not being served. Closing several at once spares a search for each.
    pub fn make_room(&mut self, count: usize) {
        let mut quiet = Vec::new();
        for connection in self.open() {
            let (phase, since) = *connection.phase();
            if phase != Phase::BeingServed {
                quiet.push((since, connection));
            }
        }

        // Each gets the number of its address's connections that were active more recently.
        quiet.sort_by_key(|(since, _)| Reverse(*since));
        let mut seen = HashMap::<IpAddr, usize>::new();
        let mut ranked = Vec::new();
        for (since, connection) in quiet {
            let newer = seen.entry(connection.address).or_default();
            ranked.push((Reverse(*newer), since, connection));
            *newer += 1;
        }

        ranked.sort_by_key(|(newer, since, _)| (*newer, *since));
        for (_, _, connection) in ranked.iter().take(count) {
            connection.close.notify_one();
        }
    }

    fn open(&mut self) -> Vec<Arc<Connection>> {
        self.0.retain(|connection| connection.strong_count() > 0);
        self.0.iter().filter_map(Weak::upgrade).collect()
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{advance, timeout};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    async fn open_in_turn(connections: &mut Connections, lasts: &[u8]) -> Vec<Arc<Connection>> {
        let mut opened = Vec::new();
        for &last in lasts {
            opened.push(connections.add([192, 0, 2, last].into()));
            advance(SECOND).await;
        }
        opened
    }

    async fn closed(opened: &[Arc<Connection>]) -> Vec<bool> {
        let mut closed = Vec::new();
        for connection in opened {
            let told = timeout(SECOND, connection.until_told_to_close()).await;
            closed.push(told.is_ok());
        }
        closed
    }

    #[tokio::test(start_paused = true)]
    async fn the_address_with_the_most_loses_the_quietest_that_is_not_being_served() {
        let mut connections = Connections::default();
        let opened = open_in_turn(&mut connections, &[1, 2, 2, 2]).await;
        opened[1].began_request();

        connections.make_room(1);

        assert_eq!(closed(&opened).await, [false, false, true, false]);
    }

    #[tokio::test(start_paused = true)]
    async fn headers_that_trickle_in_are_timed_from_their_first_byte() {
        let mut connections = Connections::default();
        let opened = open_in_turn(&mut connections, &[1, 1]).await;
        opened[1].received_bytes();
        advance(2 * SECOND).await;
        opened[1].received_bytes();

        connections.close_slow(SECOND);

        assert_eq!(closed(&opened).await, [false, true]);
    }
}
