//! Bounds the work that one listener holds, so that no caller can take it all.
//!
//! Being served, waiting for an event, and sending a body each have a budget of their own.

mod gzip;
mod offload;
mod sender;
mod shares;
mod uploads;

use std::{collections::HashMap, pin::pin, time::Duration};

use bytes::{Bytes, BytesMut};
use http_body::Body;
use http_body_util::BodyExt;
use muster_proto::contract::{self, MAX_LARGE_REQUEST_BYTES, Method};
use tokio::time::sleep;

pub use self::{
    gzip::gunzip,
    offload::offload,
    sender::{Sender, subscriber},
    shares::{Portion, Share},
};
use self::{shares::Shares, uploads::Uploads};
use crate::error::{Error, Result};

/// Bodies up to this size are bounded by their number alone, so large ones cannot crowd them out.
const SMALL_BODY_BYTES: usize = 256 * 1024;

/// The memory that all larger bodies share.
const LARGE_BODIES_BYTES: usize = 4 * MAX_LARGE_REQUEST_BYTES;

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub max_in_flight: usize,
    /// The same for exports of telemetry, which are counted apart.
    pub max_exports_in_flight: usize,
    /// The time that a caller has to send its request.
    pub read_timeout: Duration,
}

pub struct Load {
    requests: Shares,
    /// By the method's path, so that those who wait for verdicts cannot keep runners from jobs.
    long_polls: HashMap<&'static str, Shares>,
    large_bytes: Shares,
    uploads: Uploads,
    read_timeout: Duration,
}

/// One body's part of the memory that is set aside for large ones. Dropping it gives that back.
pub struct BodyBudget<'a>(Portion<'a>);

impl BodyBudget<'_> {
    /// Grows to cover a body of `len` bytes, or refuses at once.
    pub fn cover(&mut self, len: usize) -> Result<()> {
        self.0.grow_to(len.saturating_sub(SMALL_BODY_BYTES))
    }
}

impl Load {
    pub fn new(capacity: Capacity) -> Self {
        let waiting = contract::methods().iter().filter(|it| it.rules.waits);
        let long_polls = waiting.map(|it| (it.path.as_str(), Shares::new(capacity.max_in_flight)));

        Load {
            requests: Shares::new(capacity.max_in_flight),
            long_polls: long_polls.collect(),
            large_bytes: Shares::new(LARGE_BODIES_BYTES),
            uploads: Uploads::new(capacity.max_in_flight),
            read_timeout: capacity.read_timeout,
        }
    }

    /// The budgets of exports, which take nothing from those of other requests.
    pub fn of_exports(capacity: Capacity) -> Self {
        Load::new(Capacity {
            max_in_flight: capacity.max_exports_in_flight,
            ..capacity
        })
    }

    /// Takes a place for work that ends as soon as it can, or refuses at once.
    pub fn admit(&self, sender: &Sender) -> Result<Portion<'_>> {
        self.requests.take_one(sender, Share::USUAL)
    }

    /// Takes a place for a call of `method`. `if_waiting` is the sender's share of the long polls.
    pub fn admit_call(
        &self,
        method: &Method,
        sender: &Sender,
        if_waiting: Share,
    ) -> Result<Portion<'_>> {
        match self.long_polls.get(method.path.as_str()) {
            Some(long_polls) => long_polls.take_one(sender, if_waiting),
            None => self.admit(sender),
        }
    }

    /// Reads a refused body to its end, so that a client which is still sending gets its answer.
    pub async fn discard(&self, sender: &Sender, body: impl Body) {
        let mut body = pin!(body);
        tokio::select! {
            biased;
            () = async { while body.frame().await.is_some_and(|frame| frame.is_ok()) {} } => {}
            () = self.uploads.until_displaced(sender.address) => {}
            () = sleep(self.read_timeout) => {}
        }
    }

    /// Reads a whole body. Keep the budget for as long as the body, or anything made from it.
    pub async fn read(
        &self,
        sender: &Sender,
        body: impl Body<Data = Bytes>,
        limit: usize,
    ) -> Result<(Bytes, BodyBudget<'_>)> {
        let budget = BodyBudget(self.large_bytes.open(sender, Share::USUAL));

        // Biased, so that a body which is here already never counts as an upload.
        tokio::select! {
            biased;
            read = collect(body, limit, budget) => read,
            () = self.uploads.until_displaced(sender.address) => Err(Error::overloaded()),
            () = sleep(self.read_timeout) => Err(Error::too_slow()),
        }
    }
}

async fn collect(
    body: impl Body<Data = Bytes>,
    limit: usize,
    mut budget: BodyBudget<'_>,
) -> Result<(Bytes, BodyBudget<'_>)> {
    if body.size_hint().lower() > limit as u64 {
        return Err(Error::too_large(limit));
    }

    let mut body = pin!(body);
    let mut bytes = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Error::invalid("", "ended before it was complete"))?;
        let Ok(data) = frame.into_data() else {
            continue;
        };
        if bytes.len() + data.len() > limit {
            return Err(Error::too_large(limit));
        }
        budget.cover(bytes.len() + data.len())?;
        bytes.extend_from_slice(&data);
    }
    Ok((bytes.freeze(), budget))
}

#[cfg(test)]
mod tests {
    use http::HeaderMap;
    use http_body_util::Full;

    use super::*;
    use crate::error::PAYLOAD_TOO_LARGE;

    fn load() -> Load {
        Load::new(Capacity {
            max_in_flight: 1,
            max_exports_in_flight: 1,
            read_timeout: Duration::from_secs(10),
        })
    }

    fn sender() -> Sender {
        Sender::new([192, 0, 2, 1].into(), &HeaderMap::new())
    }

    #[test]
    fn a_request_is_refused_until_a_place_is_free() {
        let load = load();
        let place = load.admit(&sender()).unwrap();
        assert_eq!(load.admit(&sender()).err().unwrap().reason, "overloaded");

        drop(place);
        assert!(load.admit(&sender()).is_ok());
    }

    #[test]
    fn a_long_poll_takes_no_place_from_other_methods() {
        let load = load();
        let lease = contract::method("/muster.verification.v1.JobService/LeaseJob").unwrap();

        let _waiting = load.admit_call(lease, &sender(), Share::USUAL).unwrap();

        assert!(load.admit_call(lease, &sender(), Share::USUAL).is_err());
        assert!(load.admit(&sender()).is_ok());

        let other = contract::method("/muster.verification.v1.TaskService/GetVerification");
        assert!(
            load.admit_call(other.unwrap(), &sender(), Share::USUAL)
                .is_ok()
        );
    }

    #[test]
    fn large_bodies_crowd_out_each_other_but_no_small_one() {
        let load = load();
        let budget = || BodyBudget(load.large_bytes.open(&sender(), Share::USUAL));
        let mut largest = budget();
        largest
            .cover(SMALL_BODY_BYTES + LARGE_BODIES_BYTES)
            .unwrap();

        let mut other = budget();
        assert!(other.cover(SMALL_BODY_BYTES).is_ok());
        assert!(other.cover(SMALL_BODY_BYTES + 1).is_err());

        drop(largest);
        assert!(other.cover(SMALL_BODY_BYTES + 1).is_ok());
    }

    #[tokio::test]
    async fn a_body_is_read_up_to_its_limit() {
        let load = load();
        let body = Full::new(Bytes::from_static(b"four"));

        let (bytes, _) = load.read(&sender(), body.clone(), 4).await.unwrap();
        assert_eq!(bytes, "four");

        let error = load.read(&sender(), body, 3).await.err().unwrap();
        assert_eq!(error.reason, PAYLOAD_TOO_LARGE);
    }
}
