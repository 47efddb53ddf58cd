//! The one way in which a history grows: load, admit, assess, append.
//!
//! No lock is taken. The append succeeds only if the history is as long as it was when loaded, and a writer that
//! loses that race starts again. Each round has a winner, and an agent's events are capped, so every writer ends.

use std::time::Duration;

use chrono::{DateTime, Utc};
use muster_common::{Error, Result};
use muster_proto::{
    ingest::v1::Warning,
    rules::v1::{Assessment, Event},
    time::timestamp,
};
use muster_rulebook::{
    Cached, Ledger,
    event::{self, Day},
    ledger::{Placement, Refusal},
    warnings,
};
use prost::Message;
use sha2::{Digest, Sha256};
use tokio::time::{sleep, timeout};
use tonic::Code;
use uuid::Uuid;

use crate::{
    Ingest,
    store::{
        self,
        states::{self, Append, State, StoredReply},
    },
};

/// How long a write waits for the rules before it goes ahead without them.
const RULES_PATIENCE: Duration = Duration::from_secs(3);

pub enum Entry {
    /// One event, which is given the time at which it is appended.
    Now(Box<Event>),
    /// At least one event, each with its own time.
    Past(Vec<Event>),
}

pub struct Idempotency {
    key: String,
    request_hash: [u8; 32],
}

impl Idempotency {
    pub fn new(key: String, request: &impl Message) -> Self {
        Idempotency { key, request_hash: Sha256::digest(request.encode_to_vec()).into() }
    }
}

/// What appending the entry comes to. A reply is made from this, so that it can be stored by the same commit.
pub struct Outcome {
    pub at: DateTime<Utc>,
    pub event_count: i64,
    pub ledger: Ledger,
    /// Where the last event went, if it is a submission.
    pub placement: Option<Placement>,
    pub warnings: Vec<Warning>,
    /// `None` when the rules did not answer in time.
    pub assessment: Option<Assessment>,
}

impl Ingest {
    /// Returns once the entry is durable.
    pub(crate) async fn append<R: Message + Default>(
        &self,
        agent: Uuid,
        entry: Entry,
        idempotency: Option<Idempotency>,
        reply: impl Fn(Outcome) -> R,
    ) -> Result<R> {
        let (mut events, live) = match entry {
            Entry::Now(event) => (vec![*event], true),
            Entry::Past(events) => (events, false),
        };
        let mut rules_answer = true;
        let mut backoff = Duration::from_millis(4);
        loop {
            let state = states::load(&self.db, agent, idempotency.as_ref().map(|sent| sent.key.as_str())).await?;
            if let (Some(sent), Some(first_reply)) = (&idempotency, &state.reply) {
                return repeat(sent, &state, first_reply);
            }

            let mut ledger = self.ledger(&state).await?;
            // Another replica's clock may be ahead of ours, and times never go backwards.
            let at = muster_common::now().max(ledger.last_at().unwrap_or_default());
            let admitted =
                if live { admit_live(&mut ledger, &mut events[0], at) } else { admit_past(&mut ledger, &events) }?;

            let mut assessed = None;
            if rules_answer {
                assessed =
                    timeout(RULES_PATIENCE, self.assessor.assess(&state, &events, at)).await.ok().and_then(Result::ok);
                rules_answer = assessed.is_some();
            }
            let (assessment, standing) = assessed.unzip();

            let last_submission = events.iter().rfind(|event| event.check_in.is_some());
            let mut append = Append {
                read: &state,
                bodies: events.iter().map(Message::encode_to_vec).collect(),
                check_ins: admitted.placements.iter().map(|placed| placed.map(|placed| placed.number as i64)).collect(),
                ledger: ledger.to_bytes(),
                last_check_in_at: last_submission.and_then(|event| event.at).map(muster_proto::time::datetime),
                standing: standing.flatten(),
                reply: None,
            };
            let reply = reply(Outcome {
                at,
                event_count: state.events + events.len() as i64,
                ledger,
                placement: admitted.placements.last().copied().flatten(),
                warnings: admitted.warnings,
                assessment,
            });
            append.reply = idempotency.as_ref().map(|sent| StoredReply {
                idempotency_key: &sent.key,
                request_hash: &sent.request_hash,
                reply: reply.encode_to_vec(),
            });
            if self.commit(&append, &events).await? {
                return Ok(reply);
            }
            sleep(backoff.mul_f64(rand::random())).await;
            backoff = (backoff * 2).min(Duration::from_millis(500));
        }
    }

    async fn commit(&self, append: &Append<'_>, events: &[Event]) -> Result<bool> {
        if events.iter().all(|event| event.items.is_none()) {
            return states::append(&self.db, append).await;
        }
        let mut tx = self.db.begin().await?;
        let written = states::append(&mut *tx, append).await?;
        if written {
            store::items::record(&mut tx, append.read.agent_id, events).await?;
        }
        tx.commit().await?;
        Ok(written)
    }

    /// The stored ledger, or one rebuilt from the history when another version wrote it.
    pub(crate) async fn ledger(&self, state: &State) -> Result<Ledger> {
        if let Some(ledger) = Ledger::from_bytes(&state.ledger) {
            return Ok(ledger);
        }
        let mut ledger = Ledger::default();
        store::events::replay(&self.db, state.agent_id, state.events, |event| _ = ledger.record(&(&event).into()))
            .await?;
        Ok(ledger)
    }
}

fn repeat<R: Message + Default>(sent: &Idempotency, state: &State, first_reply: &[u8]) -> Result<R> {
    if state.request_hash.as_deref() != Some(&sent.request_hash) {
        let message = "this Idempotency-Key was used for a different request; use a new key for each";
        return Err(Error::new(Code::AlreadyExists, "idempotency_key_reused", message));
    }
    Ok(R::decode(first_reply)?)
}

struct Admitted {
    placements: Vec<Option<Placement>>,
    warnings: Vec<Warning>,
}

fn admit_live(ledger: &mut Ledger, event: &mut Event, at: DateTime<Utc>) -> Result<Admitted> {
    event.at = Some(timestamp(at));
    let event = event::Event::from(&*event);
    let warnings = warnings::about(&event, ledger).into_iter().map(Warning::from).collect();
    let placement = ledger.admit(&event).map_err(|refusal| {
        let error = Error::invalid(refusal.field().1, &refusal);
        let until_midnight = (Day::of(at).next().start() - at).to_std().unwrap_or_default();
        match refusal {
            Refusal::TooManyCheckIns | Refusal::TooManyEvents => {
                error.recast(Code::ResourceExhausted, "daily_limit_reached").retry_in(until_midnight)
            }
            Refusal::TooManyItems(_) | Refusal::TooManyKpis(_) => {
                error.recast(Code::FailedPrecondition, "limit_reached")
            }
            Refusal::OutOfOrder(_) | Refusal::NotAdopted(_) => error,
        }
    })?;
    Ok(Admitted { placements: vec![placement], warnings })
}

fn admit_past(ledger: &mut Ledger, events: &[Event]) -> Result<Admitted> {
    let admit =
        |(index, event): (usize, &Event)| ledger.admit(&event.into()).map_err(|refusal| refusal.in_events(index));
    Ok(Admitted { placements: events.iter().enumerate().map(admit).collect::<Result<_, _>>()?, warnings: Vec::new() })
}
