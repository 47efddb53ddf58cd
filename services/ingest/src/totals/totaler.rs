//! Brings the totals up to date, in rounds. One replica at a time does a round, in one transaction.
//!
//! So a check-in only leaves a mark, and never waits for a row that other agents share.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use chrono::NaiveDate;
use muster_common::{
    Error, Result,
    storage::{db, leases::Leases},
    teams::Scope,
};
use muster_proto::{rules::v1::TaskResult, time::datetime};
use prost::Message;
use sqlx::{PgConnection, PgPool};
use tokio::{
    sync::Mutex,
    task::spawn_blocking,
    time::{Instant, sleep, timeout_at},
};

use super::{
    day::{DayFacts, ObservedModel, Update},
    differences::Differences,
    measures::{capped, micros},
    reading::StoredEvent,
    store::{
        agents::{self, Agent},
        days::{self, Day},
        marks::{self, Mark},
        rows,
    },
};
use crate::{
    ids::AgentId,
    usage::{self, costs::ModelCost},
};

/// How long a reader waits for the totals to have all that came before its request.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(1);
/// The same for one agent's, which may first have to wait for a round of others.
const AGENT_TIMEOUT: Duration = Duration::from_secs(5);
/// The pause after finding that another replica is doing a round.
const BUSY_PAUSE: Duration = Duration::from_millis(10);
/// The pause after catching up. While events keep coming, it keeps each round so short that no
/// check-in waits long for a core.
const CAUGHT_UP_PAUSE: Duration = Duration::from_millis(50);

type Updates = BTreeMap<(AgentId, NaiveDate), Vec<Update>>;

#[derive(Clone)]
pub struct Totaler {
    db: PgPool,
    leases: Leases,
    /// This process's rounds take turns here, where they hold no connection.
    turn: Arc<Mutex<()>>,
}

impl Totaler {
    pub fn new(db: PgPool) -> Self {
        Totaler {
            leases: Leases::new(&db),
            db,
            turn: Arc::default(),
        }
    }

    /// Does a round if there is anything to do, and returns whether to look again at once.
    pub async fn work(&self) -> Result<bool> {
        let Some(newest) = marks::newest(&self.db).await? else {
            return Ok(false);
        };

        let was_done = self.round().await?;
        if was_done && !marks::any_up_to(&self.db, newest, &Scope::Everything).await? {
            sleep(CAUGHT_UP_PAUSE).await;
        }
        Ok(was_done)
    }

    /// Tries to count all that has arrived, and returns whether the totals of `scope` have it.
    pub async fn catch_up(&self, scope: &Scope) -> Result<bool> {
        let deadline = Instant::now() + CATCH_UP_TIMEOUT;
        let Some(newest) = marks::newest(&self.db).await? else {
            return Ok(true);
        };

        while marks::any_up_to(&self.db, newest, scope).await? {
            if Instant::now() >= deadline {
                return Ok(false);
            }

            // A round that outlasts the reader's wait goes on without it.
            let totaler = self.clone();
            let round = tokio::spawn(async move { totaler.round().await });
            let Ok(finished) = timeout_at(deadline, round).await else {
                return Ok(false);
            };
            let was_done = finished.map_err(Error::internal)??;
            if !was_done {
                sleep(BUSY_PAUSE).await;
            }
        }
        Ok(true)
    }

    /// Tries to count all that one agent has sent, ahead of the others, and returns whether it has.
    pub async fn catch_up_with_agent(&self, agent: AgentId) -> Result<bool> {
        let deadline = Instant::now() + AGENT_TIMEOUT;
        let Some(newest) = marks::newest(&self.db).await? else {
            return Ok(true);
        };

        while !marks::of_agent(&self.db, agent, newest).await?.is_empty() {
            let Ok(turn) = timeout_at(deadline, self.turn.clone().lock_owned()).await else {
                return Ok(false);
            };

            let totaler = self.clone();
            let round = tokio::spawn(async move {
                let _turn = turn;
                totaler.round_of_agent(agent, newest).await
            });
            let Ok(finished) = timeout_at(deadline, round).await else {
                return Ok(false);
            };
            finished.map_err(Error::internal)??;
        }
        Ok(true)
    }

    /// Returns false, and does nothing, if a round is under way.
    async fn round(&self) -> Result<bool> {
        let Ok(_turn) = self.turn.try_lock() else {
            return Ok(false);
        };
        let mut lease = self.leases.take().await?;
        let mut tx = db::begin_batch(&mut lease.connection).await?;
        if !marks::try_lock(&mut tx).await? {
            return Ok(false);
        }

        let marks = marks::oldest(&mut tx).await?;
        count(&mut tx, marks).await?;
        tx.commit().await?;

        self.leases.keep(lease);
        Ok(true)
    }

    /// It waits for another replica's round. The caller has this process's turn.
    async fn round_of_agent(&self, agent: AgentId, newest: i64) -> Result<()> {
        let mut connection = self.db.acquire().await?;
        let mut tx = db::begin_batch(&mut connection).await?;
        marks::lock(&mut tx).await?;

        let marks = marks::of_agent(&mut *tx, agent, newest).await?;
        count(&mut tx, marks).await?;
        Ok(tx.commit().await?)
    }
}

async fn count(tx: &mut PgConnection, mut marks: Vec<Mark>) -> Result<()> {
    let mut seen = BTreeSet::new();
    let marked = marks.iter().map(|mark| mark.agent_id);
    let marked: Vec<AgentId> = marked.filter(|id| seen.insert(*id)).collect();

    let agents = agents::load(tx, &marked).await?;
    let deleted: Vec<AgentId> = marked
        .into_iter()
        .filter(|id| !agents.contains_key(id))
        .collect();
    agents::forget(tx, &deleted).await?;

    let events = agents::unread_events(tx, &agents).await?;
    let (mut agents, mut updates) = spawn_blocking(|| read_events(agents, events))
        .await
        .map_err(Error::internal)?;
    add_observed_costs(tx, &marks, &agents, &mut updates).await?;
    add_earlier_results(&marks, &mut updates)?;

    let stored_days = days::load(tx, &Vec::from_iter(updates.keys().copied())).await?;
    let (days, differences) = update_days(&mut agents, stored_days, updates);

    days::save(tx, &days).await?;
    rows::add(tx, &differences.rows()).await?;
    agents::save(tx, &agents).await?;

    // A long history takes several rounds.
    marks.retain(|mark| agents.get(&mark.agent_id).is_none_or(Agent::is_read_to_end));
    marks::delete(tx, &marks).await
}

fn read_events(
    mut agents: BTreeMap<AgentId, Agent>,
    events: Vec<(AgentId, StoredEvent)>,
) -> (BTreeMap<AgentId, Agent>, Updates) {
    let mut updates = Updates::new();

    for (id, event) in events {
        let Some(agent) = agents.get_mut(&id) else {
            continue;
        };
        agent.read_events = event.position;
        if let Some((day, update)) = agent.cursor.read(event) {
            updates.entry((id, day)).or_default().push(update);
        }
    }
    (agents, updates)
}

async fn add_observed_costs(
    tx: &mut PgConnection,
    marks: &[Mark],
    agents: &BTreeMap<AgentId, Agent>,
    updates: &mut Updates,
) -> Result<()> {
    let days: BTreeSet<_> = marks
        .iter()
        .filter(|mark| agents.contains_key(&mark.agent_id))
        .filter_map(|mark| Some((mark.agent_id, mark.day?)))
        .collect();

    for (key, costs) in usage::costs::load(tx, &Vec::from_iter(days)).await? {
        let models = costs.into_iter().map(observed_model).collect();
        updates.entry(key).or_default().push(Update::Models(models));
    }
    Ok(())
}

fn add_earlier_results(marks: &[Mark], updates: &mut Updates) -> Result<()> {
    for mark in marks {
        let Some(encoded) = &mark.earlier_result else {
            continue;
        };
        let result = TaskResult::decode(&encoded[..])?;
        let day = datetime(result.claimed_at.unwrap_or_default()).date_naive();

        let of_day = updates.entry((mark.agent_id, day)).or_default();
        of_day.push(Update::EarlierTask(result));
    }
    Ok(())
}

fn observed_model(used: ModelCost) -> ObservedModel {
    ObservedModel {
        model: used.model,
        micros: used.cost.usd.map(micros),
        unpriced_requests: capped(used.cost.unpriced_requests.cast_unsigned()),
        output_tokens: used.output_tokens,
    }
}

/// Returns the days as they now are, and how that changes the totals.
fn update_days(
    agents: &mut BTreeMap<AgentId, Agent>,
    mut stored: BTreeMap<(AgentId, NaiveDate), Day>,
    updates: Updates,
) -> (Vec<Day>, Differences) {
    let today = muster_common::now().date_naive();
    let mut days = Vec::new();
    let mut differences = Differences::default();

    for ((id, date), updates) in updates {
        let Some(agent) = agents.get_mut(&id) else {
            continue;
        };
        let stored_day = stored.remove(&(id, date));
        let follows_profile = stored_day.is_none() || date >= today;
        let mut day = stored_day.unwrap_or_else(|| new_day(id, date));
        differences.take_back(id, date, &day.facts);

        if follows_profile {
            day.facts
                .set_profile(&agent.team, &agent.platform, agent.declared_model.clone());
        }
        for update in updates {
            if let Update::Submission { position, .. } = update {
                day.first_submission.get_or_insert(position);
                day.last_submission = Some(position);
            }
            day.facts.apply(update);
        }
        if let Some(model) = day.facts.observed_model() {
            agent.cursor.note_observed_model(date, model);
        }

        differences.add(id, date, &day.facts);
        days.push(day);
    }
    (days, differences)
}

fn new_day(agent_id: AgentId, date: NaiveDate) -> Day {
    Day {
        agent_id,
        date,
        first_submission: None,
        last_submission: None,
        facts: DayFacts::default(),
        row_id: None,
    }
}
