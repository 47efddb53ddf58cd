//! Bounds the work that one process holds: the requests in flight, the bytes of their bodies, and
//! the time that a caller has to send one.

use std::{pin::pin, time::Duration};

use bytes::{Bytes, BytesMut};
use http_body::Body;
use http_body_util::BodyExt;
use muster_proto::contract::MAX_LARGE_REQUEST_BYTES;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::error::{Error, Result};

/// Bodies up to this size are bounded by their number alone, so large ones cannot crowd them out.
const SMALL_BODY_BYTES: usize = 256 * 1024;

/// The memory that all larger bodies share.
const LARGE_BODIES_BYTES: usize = 4 * MAX_LARGE_REQUEST_BYTES;

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub max_in_flight: usize,
    /// The time that a caller has to send its request.
    pub read_timeout: Duration,
}

pub struct Load {
    requests: Semaphore,
    large_bytes: Semaphore,
    read_timeout: Duration,
}

/// One body's share of the memory that is set aside for large ones. Dropping it gives that back.
#[derive(Default)]
pub struct BodyBudget<'a>(Option<SemaphorePermit<'a>>);

impl Load {
    pub fn new(capacity: Capacity) -> Self {
        Load {
            requests: Semaphore::new(capacity.max_in_flight),
            large_bytes: Semaphore::new(LARGE_BODIES_BYTES),
            read_timeout: capacity.read_timeout,
        }
    }

    /// Takes a place for one request, or refuses at once.
    pub fn admit(&self) -> Result<SemaphorePermit<'_>> {
        self.requests.try_acquire().map_err(|_| Error::overloaded())
    }

    /// Reads a whole body. Keep the budget for as long as the body, or anything made from it.
    pub async fn read(
        &self,
        body: impl Body<Data = Bytes>,
        limit: usize,
    ) -> Result<(Bytes, BodyBudget<'_>)> {
        let reading = async {
            let mut body = pin!(body);
            let mut bytes = BytesMut::new();
            let mut budget = BodyBudget::default();

            while let Some(frame) = body.frame().await {
                let frame =
                    frame.map_err(|_| Error::invalid("", "ended before it was complete"))?;
                let Ok(data) = frame.into_data() else {
                    continue;
                };
                if bytes.len() + data.len() > limit {
                    return Err(Error::too_large(limit));
                }
                bytes.extend_from_slice(&data);
                self.hold(&mut budget, bytes.len())?;
            }
            Ok((bytes.freeze(), budget))
        };
        timeout(self.read_timeout, reading)
            .await
            .map_err(|_| Error::too_slow())?
    }

    /// Grows `budget` to cover a body of `len` bytes, or refuses at once.
    pub fn hold<'a>(&'a self, budget: &mut BodyBudget<'a>, len: usize) -> Result<()> {
        let reserved = budget.0.as_ref().map_or(0, SemaphorePermit::num_permits);
        let covered = SMALL_BODY_BYTES + reserved;
        if len <= covered {
            return Ok(());
        }

        let more = self
            .large_bytes
            .try_acquire_many((len - covered) as u32)
            .map_err(|_| Error::overloaded())?;
        match &mut budget.0 {
            Some(permit) => permit.merge(more),
            None => budget.0 = Some(more),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::Full;

    use super::*;
    use crate::error::PAYLOAD_TOO_LARGE;

    fn load() -> Load {
        Load::new(Capacity {
            max_in_flight: 1,
            read_timeout: Duration::from_secs(10),
        })
    }

    #[test]
    fn a_request_is_refused_until_a_place_is_free() {
        let load = load();
        let place = load.admit().unwrap();
        assert_eq!(load.admit().unwrap_err().reason, "overloaded");

        drop(place);
        assert!(load.admit().is_ok());
    }

    #[test]
    fn large_bodies_crowd_out_each_other_but_no_small_one() {
        let load = load();
        let mut largest = BodyBudget::default();
        load.hold(&mut largest, SMALL_BODY_BYTES + LARGE_BODIES_BYTES)
            .unwrap();

        let mut other = BodyBudget::default();
        assert!(load.hold(&mut other, SMALL_BODY_BYTES).is_ok());
        assert!(load.hold(&mut other, SMALL_BODY_BYTES + 1).is_err());

        drop(largest);
        assert!(load.hold(&mut other, SMALL_BODY_BYTES + 1).is_ok());
    }

    #[tokio::test]
    async fn a_body_is_read_up_to_its_limit() {
        let load = load();
        let body = Full::new(Bytes::from_static(b"four"));

        let (bytes, _) = load.read(body.clone(), 4).await.unwrap();
        assert_eq!(bytes, "four");

        let error = load.read(body, 3).await.err().unwrap();
        assert_eq!(error.reason, PAYLOAD_TOO_LARGE);
    }
}
