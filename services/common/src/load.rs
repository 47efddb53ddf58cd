//! Bounds the work that one process holds: requests in flight, the bytes of their bodies, and the time to send one.

use std::{pin::pin, time::Duration};

use bytes::{Bytes, BytesMut};
use http_body::Body;
use http_body_util::BodyExt;
use muster_proto::contract::MAX_LARGE_REQUEST_BYTES;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{Error, Result};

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

impl Load {
    /// Bodies up to this size are bounded by their number alone, so that large ones cannot crowd them out.
    const SMALL_BYTES: usize = 256 << 10;

    pub fn new(capacity: Capacity) -> Self {
        Load {
            requests: Semaphore::new(capacity.max_in_flight),
            large_bytes: Semaphore::new(4 * MAX_LARGE_REQUEST_BYTES),
            read_timeout: capacity.read_timeout,
        }
    }

    /// Takes a place for one request, or refuses at once.
    pub fn admit(&self) -> Result<SemaphorePermit<'_>> {
        self.requests.try_acquire().map_err(|_| Error::overloaded())
    }

    /// Reads a body whole. Keep the second value for as long as the body, or anything made from it, is held.
    pub async fn read(
        &self,
        body: impl Body<Data = Bytes>,
        limit: usize,
    ) -> Result<(Bytes, BodyBudget<'_>)> {
        let reading = async {
            let (mut body, mut bytes, mut held) =
                (pin!(body), BytesMut::new(), BodyBudget::default());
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
                self.hold(&mut held, bytes.len())?;
            }
            Ok((bytes.freeze(), held))
        };
        timeout(self.read_timeout, reading)
            .await
            .map_err(|_| Error::too_slow())?
    }

    /// Grows `held` to cover a body of `len` bytes.
    pub fn hold<'a>(&'a self, held: &mut BodyBudget<'a>, len: usize) -> Result<()> {
        let covered = Self::SMALL_BYTES + held.0.as_ref().map_or(0, SemaphorePermit::num_permits);
        if len > covered {
            let more = self
                .large_bytes
                .try_acquire_many((len - covered) as u32)
                .map_err(|_| Error::overloaded())?;
            match &mut held.0 {
                Some(permit) => permit.merge(more),
                None => held.0 = Some(more),
            }
        }
        Ok(())
    }
}

/// One body's share of the memory set aside for large ones.
#[derive(Default)]
pub struct BodyBudget<'a>(Option<SemaphorePermit<'a>>);
