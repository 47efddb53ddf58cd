//! The one way in which a history grows: load, admit, assess, append.
//!
//! No lock is taken. The append succeeds only if the state is as it was when loaded, and a writer that
//! loses that race starts again. Each round has a winner, and an agent's events are capped, so every writer ends.

use std::{borrow::Cow, time::Duration};

use chrono::{DateTime, Utc};
use muster_common::{Error, Result, idempotency::Idempotency, storage::db};
use muster_proto::{
    ingest::v1::Warning,
    rules::v1::{Assessment, Event},
    time::{datetime, timestamp},
};
use muster_rulebook::{
    Cached, Ledger,
    event::{self, Day},
    ledger::{Placement, Refusal},
    warnings,
};
use prost::Message;
use tokio::time::{sleep, timeout};
use tonic::Code;
use uuid::Uuid;

use crate::{
    Ingest, history::changes as notices, history::citations as attestation,
    history::citations::CheckedCitations, history::citations::CitationChecker, history::store,
    history::store::append, history::store::append::Append, history::store::states::AgentState,
};

/// How long a write waits for the rules before it goes ahead without them.
const RULES_TIMEOUT: Duration = Duration::from_secs(3);

pub enum NewEvents {
    /// At least one event. They are given the time at which they are appended.
    Now(Vec<Event>),
    /// At least one event, each with its own time.
    Past(Vec<Event>),
}

/// What appending the entry comes to. A reply is made from this, so that it can be stored by the same commit.
pub struct Appended {
    pub at: DateTime<Utc>,
    pub event_count: i64,
    pub ledger: Ledger,
    /// Where the last event went, if it is a submission.
    pub placement: Option<Placement>,
    pub warnings: Vec<Warning>,
    /// The paths of the values that a receipt attests.
    pub attested: Vec<String>,
    /// `None` when the rules did not answer in time.
    pub assessment: Option<Assessment>,
}

impl Ingest {
    /// Returns once the entry is durable.
    pub(crate) async fn append<R: Message + Default>(
        &self,
        agent: Uuid,
        entry: NewEvents,
        idempotency: Option<Idempotency>,
        reply: impl Fn(Appended) -> R,
    ) -> Result<R> {
        let (mut rules_answer, mut backoff) = (true, Duration::from_millis(4));
        loop {
            let state = self
                .states
                .load(agent, idempotency.as_ref().map(|sent| sent.key.as_str()))
                .await?;
            if let (Some(sent), Some(hash), Some(first_reply)) =
                (&idempotency, &state.request_hash, &state.reply)
            {
                return sent.repeat(hash, first_reply);
            }

            let mut ledger = self.ledger(&state).await?;
            // Another replica's clock may be ahead of ours, and times never go backwards.
            let at = muster_common::now().max(ledger.last_at().unwrap_or_default());
            let admitted = match &entry {
                NewEvents::Now(events) => {
                    let mut admitted = Admitted::default();
                    for event in events {
                        self.admit_live(
                            agent,
                            &mut ledger,
                            Event {
                                at: Some(timestamp(at)),
                                ..event.clone()
                            },
                            &mut admitted,
                        )
                        .await?;
                    }
                    admitted
                }
                NewEvents::Past(events) => admit_past(&mut ledger, events)?,
            };
            let events = &*admitted.events;

            let mut assessed = None;
            if rules_answer {
                assessed = timeout(RULES_TIMEOUT, self.assessor.assess(&state, events, at))
                    .await
                    .ok()
                    .and_then(Result::ok);
                rules_answer = assessed.is_some();
            }
            let (assessment, standing) = assessed.unzip();

            let last_submission = events.iter().rfind(|event| event.check_in.is_some());
            let check_ins = admitted
                .placements
                .iter()
                .map(|placed| placed.map(|placed| placed.number as i64));
            let mut append = Append {
                agent_id: agent,
                read_events: state.events,
                read_assessed_at: state.assessed_at,
                events: events
                    .iter()
                    .map(Message::encode_to_vec)
                    .zip(check_ins)
                    .collect(),
                ledger: ledger.to_bytes(),
                last_check_in_at: last_submission.and_then(|event| event.at).map(datetime),
                standing: standing.flatten(),
                reply: None,
            };
            let reply = reply(Appended {
                at,
                event_count: state.events + events.len() as i64,
                ledger,
                placement: admitted.placements.last().copied().flatten(),
                warnings: admitted.examined.warnings,
                attested: admitted.examined.attested,
                assessment,
            });
            append.reply = idempotency
                .clone()
                .map(|sent| (sent, reply.encode_to_vec()));
            if self
                .commit(&state, append, events, &admitted.examined.releases)
                .await?
            {
                return Ok(reply);
            }
            sleep(backoff.mul_f64(rand::random())).await;
            backoff = (backoff * 2).min(Duration::from_millis(500));
        }
    }

    async fn commit(
        &self,
        read: &AgentState,
        append: Append,
        events: &[Event],
        releases: &[Uuid],
    ) -> Result<bool> {
        let changes = append.changes();
        if (changes.is_empty() || !read.subscribed)
            && releases.is_empty()
            && matches!(events, [only] if only.items.is_none())
        {
            return self.states.append(append).await;
        }
        let mut tx = db::begin(&self.db).await?;
        let written = append::append(&mut tx, std::slice::from_ref(&append)).await? == [true];
        if written {
            store::items::record(&mut tx, read.agent_id, events).await?;
            crate::receipts::store::spend_releases(
                &mut tx,
                releases,
                append.events.last().and_then(|(_, check_in)| *check_in),
            )
            .await?;
            notices::record(&mut tx, read, changes).await?;
        }
        tx.commit().await?;
        Ok(written)
    }

    async fn admit_live(
        &self,
        agent: Uuid,
        ledger: &mut Ledger,
        mut event: Event,
        into: &mut Admitted<'_>,
    ) -> Result<()> {
        let at = datetime(event.at.unwrap_or_default());
        if let Some(check_in) = &mut event.check_in {
            // Read after the state, so a release that is spent from here on also makes our append fail.
            let cited = attestation::cited(check_in);
            let receipts = if cited.is_empty() {
                Vec::new()
            } else {
                crate::receipts::store::citable(&self.db, agent, &cited).await?
            };
            let checker = CitationChecker {
                receipts: &receipts,
                north_star_key: ledger.north_star_key(),
                check_in: ledger.check_in_for(&(&*check_in).into(), at).cast_signed(),
                now: at,
                receipts_required: self.receipts_required,
            };
            into.examined = checker.check(check_in);
        }
        let read = event::Event::from(&event);
        into.examined.warnings.extend(
            warnings::about(&read, ledger)
                .into_iter()
                .map(Warning::from),
        );
        into.placements.push(
            ledger
                .admit(&read)
                .map_err(|refusal| refused(&refusal, at))?,
        );
        into.events.to_mut().push(event);
        Ok(())
    }

    /// The stored ledger, or one rebuilt from the history when another version wrote it.
    pub(crate) async fn ledger(&self, state: &AgentState) -> Result<Ledger> {
        if let Some(ledger) = Ledger::from_bytes(&state.ledger) {
            return Ok(ledger);
        }
        let mut ledger = Ledger::default();
        store::events::replay(&self.db, state.agent_id, state.events, |event| {
            _ = ledger.record(&(&event).into())
        })
        .await?;
        Ok(ledger)
    }
}

#[derive(Default)]
struct Admitted<'a> {
    /// As they will be stored.
    events: Cow<'a, [Event]>,
    placements: Vec<Option<Placement>>,
    examined: CheckedCitations,
}

fn refused(refusal: &Refusal, at: DateTime<Utc>) -> Error {
    let error = Error::invalid(refusal.field().1, refusal);
    match refusal {
        Refusal::TooManyCheckIns | Refusal::TooManyEvents => {
            let until_midnight = (Day::of(at).next().start() - at)
                .to_std()
                .unwrap_or_default();
            error
                .with_reason(Code::ResourceExhausted, "daily_limit_reached")
                .retry_in(until_midnight)
        }
        Refusal::TooManyItems(_) | Refusal::TooManyKpis(_) => {
            error.with_reason(Code::FailedPrecondition, "limit_reached")
        }
        Refusal::OutOfOrder(_) | Refusal::NotAdopted(_) => error,
    }
}

fn admit_past<'a>(ledger: &mut Ledger, events: &'a [Event]) -> Result<Admitted<'a>> {
    let admit = |(index, event): (usize, &Event)| {
        ledger
            .admit(&event.into())
            .map_err(|refusal| refusal.in_events(index))
    };
    let placements = events
        .iter()
        .enumerate()
        .map(admit)
        .collect::<Result<_, _>>()?;
    Ok(Admitted {
        events: events.into(),
        placements,
        examined: CheckedCitations::default(),
    })
}
