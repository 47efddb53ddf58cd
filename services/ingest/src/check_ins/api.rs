//! `CheckInService`.

use crate::{check_ins::metrics::CHECK_INS, check_ins::metrics::ITEM_VERDICTS};
use chrono::{DateTime, TimeDelta, Utc};
use muster_common::{
    Error, Result,
    grpc::call::{Reply, with_http_status},
    idempotency::Idempotency,
    paging::Page,
};
use muster_proto::{
    faults::Faults,
    ingest::v1::{check_in_service_server::CheckInService, *},
    rules::v1::{Assessment, Event, Goals},
    time::{datetime, timestamp},
};
use muster_rulebook::{Ledger, event::Day, series};
use tonic::{Request, Response};
use uuid::Uuid;

use crate::history::merge as merged;
use crate::{Ingest, history::store, history::writer::Appended, history::writer::NewEvents};

#[tonic::async_trait]
impl CheckInService for Ingest {
    async fn set_goals(&self, request: Request<SetGoalsRequest>) -> Reply<SetGoalsResponse> {
        let (agent, call) = self.about_agent(request, |sent| &sent.agent_id).await?;
        let goals = call.message.goals;
        let entry = NewEvents::Now(vec![Event {
            goals: goals.clone(),
            ..Event::default()
        }]);
        let reply = |outcome: Appended| SetGoalsResponse {
            goals: goals.clone(),
            warnings: outcome.warnings,
        };
        Ok(Response::new(self.append(agent, entry, None, reply).await?))
    }

    async fn update_items(
        &self,
        request: Request<UpdateItemsRequest>,
    ) -> Reply<UpdateItemsResponse> {
        let (agent, call) = self.about_agent(request, |sent| &sent.agent_id).await?;
        let updates = self
            .with_catalog_tags(agent, call.message.update.unwrap_or_default())
            .await?;
        let entry = NewEvents::Now(
            updates
                .into_iter()
                .map(|update| Event {
                    items: Some(update),
                    ..Event::default()
                })
                .collect(),
        );
        let reply = |outcome: Appended| UpdateItemsResponse {
            items: adopted(&outcome.ledger),
            warnings: outcome.warnings,
        };
        Ok(Response::new(self.append(agent, entry, None, reply).await?))
    }

    async fn list_items(&self, request: Request<ListItemsRequest>) -> Reply<ListItemsResponse> {
        let (agent, call) = self.about_agent(request, |asked| &asked.agent_id).await?;
        let page = Page::new(call.message.page_size, &call.message.page_token)?;
        let status = match call.message.status() {
            ItemStatus::Unspecified => ItemStatus::Adopted,
            status => status,
        };
        let adopted = adopted(&self.ledger(&self.states.load(agent, None).await?).await?);
        let (mut items, next_page_token) =
            store::items::list(&self.db, agent, status, &page).await?;
        for item in items.iter_mut().filter(|_| status == ItemStatus::Adopted) {
            if let Some(details) = adopted
                .iter()
                .find(|details| details.item_id == item.item_id)
            {
                *item = Item {
                    reason: item.reason.take(),
                    ..details.clone()
                };
            }
        }
        Ok(Response::new(ListItemsResponse {
            items,
            next_page_token,
        }))
    }

    async fn confirm_removal(
        &self,
        request: Request<ConfirmRemovalRequest>,
    ) -> Reply<ConfirmRemovalResponse> {
        let (agent, call) = self.about_agent(request, |sent| &sent.agent_id).await?;
        let entry = NewEvents::Now(vec![Event {
            removal_confirmed: call.message.confirmation,
            ..Event::default()
        }]);
        let reply = |outcome: Appended| ConfirmRemovalResponse {
            items: adopted(&outcome.ledger),
        };
        Ok(Response::new(self.append(agent, entry, None, reply).await?))
    }

    async fn submit_check_in(
        &self,
        request: Request<SubmitCheckInRequest>,
    ) -> Reply<SubmitCheckInResponse> {
        let (agent, call) = self.about_agent(request, |sent| &sent.agent_id).await?;
        let event = Event {
            check_in: call.message.check_in,
            ..Event::default()
        };
        let idempotency = call
            .idempotency_key
            .map(|key| Idempotency::new(key, &event));
        let reply = self
            .append(agent, NewEvents::Now(vec![event]), idempotency, |outcome| {
                answer(agent, outcome)
            })
            .await?;
        count(reply.assessment.as_ref());
        let status = reply.assessment.is_none().then_some(202);
        Ok(with_http_status(reply, status))
    }

    async fn list_check_ins(
        &self,
        request: Request<ListCheckInsRequest>,
    ) -> Reply<ListCheckInsResponse> {
        let (agent, call) = self.about_agent(request, |asked| &asked.agent_id).await?;
        let page = Page::new(call.message.page_size, &call.message.page_token)?;
        let state = self.states.load(agent, None).await?;
        Ok(Response::new(merged::list(&self.db, &state, &page).await?))
    }

    async fn get_report(&self, request: Request<GetReportRequest>) -> Reply<GetReportResponse> {
        let (agent, call) = self.about_agent(request, |asked| &asked.agent_id).await?;
        let state = self.states.load(agent, None).await?;
        let assessment = self.assessor.refresh(&state).await?;

        let max_points = usize::try_from(call.message.max_points)
            .ok()
            .filter(|max| *max > 0)
            .unwrap_or(400);
        let (mut series, mut goals) =
            (series::Builder::keeping(max_points), Some(Goals::default()));
        let visit = |event: Event| {
            series.apply(&(&event).into());
            goals = event.goals.or(goals.take());
        };
        store::events::replay(&self.db, agent, state.events, visit).await?;
        let (north_star_series, kpi_series) = series.finish().into_proto();
        let agent_id = agent.to_string();
        Ok(Response::new(GetReportResponse {
            agent_id,
            assessment: Some(assessment),
            goals,
            north_star_series,
            kpi_series,
        }))
    }

    async fn export_history(
        &self,
        request: Request<ExportHistoryRequest>,
    ) -> Reply<ExportHistoryResponse> {
        let (agent, call) = self.about_agent(request, |asked| &asked.agent_id).await?;
        let page = Page::<u32>::new(call.message.page_size, &call.message.page_token)?;
        let (after, total) = (
            i64::from(page.after.unwrap_or(0)),
            self.states.load(agent, None).await?.events,
        );
        let mut reply = ExportHistoryResponse::default();
        if after < total {
            reply.events =
                store::events::after(&self.db, agent, after, total.min(after + page.size as i64))
                    .await?;
        }
        let last = after + reply.events.len() as i64;
        if last < total {
            reply.next_page_token = Page::token(&last);
        }
        Ok(Response::new(reply))
    }

    async fn import_history(
        &self,
        request: Request<ImportHistoryRequest>,
    ) -> Reply<ImportHistoryResponse> {
        let (agent, call) = self.about_agent(request, |sent| &sent.agent_id).await?;
        let events = call.message.events;
        all_past(&events)?;
        let imported = events.len() as i64;
        if imported == 0 {
            let event_count = self.states.load(agent, None).await?.events;
            return Ok(Response::new(ImportHistoryResponse {
                imported,
                event_count,
            }));
        }
        let reply = |outcome: Appended| ImportHistoryResponse {
            imported,
            event_count: outcome.event_count,
        };
        Ok(Response::new(
            self.append(agent, NewEvents::Past(events), None, reply)
                .await?,
        ))
    }
}

fn count(assessment: Option<&Assessment>) {
    let label = |name: &str| {
        name.split_once('_')
            .map(|(_, value)| value.to_lowercase())
            .unwrap_or_default()
    };
    let health = assessment.map_or("not_assessed".into(), |assessment| {
        label(assessment.health().as_str_name())
    });
    CHECK_INS.with_label_values(&[health]).inc();
    for item in assessment
        .iter()
        .flat_map(|assessment| &assessment.verdicts)
    {
        ITEM_VERDICTS
            .with_label_values(&[label(item.verdict().as_str_name())])
            .inc();
    }
}

fn answer(agent: Uuid, mut outcome: Appended) -> SubmitCheckInResponse {
    if outcome.assessment.is_none() {
        let text = "The check-in is stored, but could not be assessed just now. Do not send it again: read \
                    GET /api/v1/agents/me/report in a minute.";
        outcome.warnings.insert(
            0,
            Warning {
                code: "not_assessed".into(),
                text: text.into(),
            },
        );
    }
    let placement = outcome.placement.unwrap_or_default();
    SubmitCheckInResponse {
        check_in_id: merged::check_in_id(agent, placement.number),
        day: placement.day.to_string(),
        merged: placement.merged,
        assessment: outcome.assessment,
        warnings: outcome.warnings,
        attested: outcome.attested,
        next_checkin_at: Some(timestamp(next_check_in(outcome.at))),
    }
}

/// Near midnight, a timer that fires a little early or late would merge two days or skip one.
fn next_check_in(at: DateTime<Utc>) -> DateTime<Utc> {
    let (margin, tomorrow) = (TimeDelta::hours(1), Day::of(at).next());
    (at + TimeDelta::days(1)).clamp(tomorrow.start() + margin, tomorrow.next().start() - margin)
}

fn adopted(ledger: &Ledger) -> Vec<Item> {
    let items = ledger.adopted().iter().map(|(id, adoption)| Item {
        item_id: id.clone(),
        status: ItemStatus::Adopted.into(),
        tags: adoption.tags.clone(),
        reason: None,
        since: Some(timestamp(adoption.since)),
        removal_confirmed: adoption.removal_confirmed,
    });
    items.collect()
}

fn all_past(events: &[Event]) -> Result<()> {
    let (now, mut faults) = (muster_common::now(), Faults::default());
    for (index, _) in events
        .iter()
        .enumerate()
        .filter(|(_, event)| event.at.map(datetime) > Some(now))
    {
        faults.add(format_args!("events[{index}].at"), "is in the future");
    }
    if faults.is_empty() {
        Ok(())
    } else {
        Err(Error::from(faults))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_check_in_is_tomorrow_and_clear_of_midnight() {
        let next = |at: &str| next_check_in(at.parse().unwrap()).to_rfc3339();
        assert_eq!(next("2026-03-01T09:15:00Z"), "2026-03-02T09:15:00+00:00");
        assert_eq!(next("2026-03-01T00:00:01Z"), "2026-03-02T01:00:00+00:00");
        assert_eq!(next("2026-03-01T23:59:59Z"), "2026-03-02T23:00:00+00:00");
    }
}
