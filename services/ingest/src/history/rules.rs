//! Calls the rules service. Small steps of different agents share a call.

use std::time::Duration;

use muster_common::{Error, Result, batch::Batcher, client::Peer, telemetry};
use muster_proto::rules::v1::{AdvanceRequest, AdvanceResponse, Step, StepResult};
use prost::Message;

const ADVANCE: &str = "/muster.rules.v1.RulesService/Advance";
const SMALL_BYTES: usize = 32 << 10;

pub struct Rules {
    peer: Peer,
    together: Batcher<Vec<u8>, (i32, StepResult)>,
}

impl Rules {
    pub fn new(peer: Peer) -> Self {
        Rules {
            together: Batcher::new(peer.clone(), |peer, requests| {
                Box::pin(advance(peer, requests))
            }),
            peer,
        }
    }

    /// Returns the version of the rulebook that answered, and its answer.
    pub async fn advance(&self, step: Step) -> Result<(i32, StepResult)> {
        let is_short = step.events.len() <= 1;
        let request = AdvanceRequest { steps: vec![step] }.encode_to_vec();
        // A call belongs to one trace, so a trace that is sent anywhere gets its own.
        if is_short && request.len() <= SMALL_BYTES && !telemetry::is_exported() {
            return self.together.call(request).await;
        }
        advance(&self.peer, &[request])
            .await?
            .pop()
            .ok_or_else(|| Error::internal("rules sent no result"))
    }
}

/// Encoded requests, joined, are one request with all their steps.
async fn advance(peer: &Peer, requests: &[Vec<u8>]) -> Result<Vec<(i32, StepResult)>> {
    let called = peer
        .call_encoded(
            ADVANCE,
            peer.auth_headers(),
            &requests.concat(),
            Duration::from_secs(20),
        )
        .await;
    let (_, reply) = called.map_err(|status| peer.failure(&status))?;
    let AdvanceResponse {
        rulebook_version,
        results,
    } = AdvanceResponse::decode(reply)?;
    Ok(results
        .into_iter()
        .map(|result| (rulebook_version, result))
        .collect())
}
