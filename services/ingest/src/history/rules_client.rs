//! Calls the rules service. Small steps of different agents share a call.

use std::time::Duration;

use muster_common::{Error, Result, batch::Batcher, client::Peer, telemetry};
use muster_proto::rules::v1::{AdvanceRequest, AdvanceResponse, Step, StepResult};
use prost::Message;

const ADVANCE_PATH: &str = "/muster.rules.v1.RulesService/Advance";
const CALL_TIMEOUT: Duration = Duration::from_secs(20);

/// A step with more events or bytes than these gets a call of its own.
const MAX_BATCHED_EVENTS: usize = 1;
const MAX_BATCHED_BYTES: usize = 32 << 10;

/// An `AdvanceRequest` with one step, encoded.
type EncodedRequest = Vec<u8>;

pub struct StepReply {
    /// The version of the rulebook that answered.
    pub rulebook_version: i32,
    pub result: StepResult,
}

#[derive(Clone)]
pub struct RulesClient {
    peer: Peer,
    batcher: Batcher<EncodedRequest, StepReply>,
}

impl RulesClient {
    pub fn new(peer: Peer) -> Self {
        let batcher = Batcher::new(peer.clone(), |peer, requests| {
            Box::pin(call_advance(peer, requests))
        });
        RulesClient { peer, batcher }
    }

    /// Has the rules add a step's events to its summary, and assess that if the step has a time.
    pub async fn advance(&self, step: Step) -> Result<StepReply> {
        let event_count = step.events.len();
        let request = AdvanceRequest { steps: vec![step] }.encode_to_vec();
        let is_small = event_count <= MAX_BATCHED_EVENTS && request.len() <= MAX_BATCHED_BYTES;

        // A call belongs to one trace, so a trace that is exported gets a call of its own.
        if is_small && !telemetry::is_exported() {
            return self.batcher.call(request).await;
        }

        let mut replies = call_advance(&self.peer, &[request]).await?;
        replies
            .pop()
            .ok_or_else(|| Error::internal("rules sent no result"))
    }
}

async fn call_advance(peer: &Peer, requests: &[EncodedRequest]) -> Result<Vec<StepReply>> {
    // In protobuf, encoded requests that are joined are one request with all their steps.
    let request = requests.concat();

    let (_, body) = peer
        .call_encoded(ADVANCE_PATH, peer.auth_headers(), &request, CALL_TIMEOUT)
        .await
        .map_err(|status| peer.failure(&status))?;
    let response = AdvanceResponse::decode(body)?;

    let replies = response.results.into_iter().map(|result| StepReply {
        rulebook_version: response.rulebook_version,
        result,
    });
    Ok(replies.collect())
}
