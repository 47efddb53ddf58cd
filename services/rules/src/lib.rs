//! The rules service: the rulebook behind gRPC, with no database and no clock.

use muster_common::{
    Error, Result,
    grpc::{
        call::{Reply, accept},
        server::Services,
    },
    mount,
};
use muster_proto::{
    rules::v1::{
        AdvanceRequest, AdvanceResponse, EvaluateRequest, EvaluateResponse, GetRulesRequest,
        GetRulesResponse, Step, StepResult,
        rules_service_server::{RulesService, RulesServiceServer},
    },
    time::datetime,
};
use muster_rulebook::{Cached, Ledger, Summary, VERSION, event::Event, wire};
use tonic::{Request, Response};

pub fn mount(services: &mut Services) {
    mount!(services, RulesServiceServer::new(Rules));
}

struct Rules;

#[tonic::async_trait]
impl RulesService for Rules {
    async fn get_rules(&self, request: Request<GetRulesRequest>) -> Reply<GetRulesResponse> {
        accept(request)?;
        Ok(Response::new(wire::rulebook()))
    }

    async fn evaluate(&self, request: Request<EvaluateRequest>) -> Reply<EvaluateResponse> {
        let request = accept(request)?.message;
        Ok(Response::new(
            compute(request.events.len(), || evaluate(request)).await??,
        ))
    }

    async fn advance(&self, request: Request<AdvanceRequest>) -> Reply<AdvanceResponse> {
        let steps = accept(request)?.message.steps;
        let events = steps.iter().map(|step| step.events.len()).sum();
        let results = compute(events, || steps.into_iter().map(advance).collect()).await?;
        Ok(Response::new(AdvanceResponse {
            rulebook_version: VERSION,
            results,
        }))
    }
}

/// Keeps a long history off the threads that serve other calls.
async fn compute<T: Send + 'static>(
    events: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if events < 50 {
        Ok(work())
    } else {
        tokio::task::spawn_blocking(work)
            .await
            .map_err(Error::internal)
    }
}

fn evaluate(request: EvaluateRequest) -> Result<EvaluateResponse> {
    if !request.next_page_token.is_empty() {
        return Err(Error::invalid(
            "next_page_token",
            "shows that the history goes on; send the events of every page",
        ));
    }
    let (mut ledger, mut summary) = (Ledger::default(), Summary::default());
    for (index, event) in request.events.iter().map(Event::from).enumerate() {
        ledger
            .admit(&event)
            .map_err(|refusal| refusal.in_events(index))?;
        summary.apply(&event);
    }
    let last = ledger.last_at().unwrap_or_default();
    let now = request.now.map_or(last, datetime);
    if now < last {
        return Err(Error::invalid(
            "now",
            format_args!("is before the last event, at {last:?}"),
        ));
    }
    Ok(EvaluateResponse {
        assessment: Some(summary.assess(now).into()),
    })
}

fn advance(step: Step) -> StepResult {
    let Some(mut summary) = Summary::from_bytes(&step.summary) else {
        return StepResult::default();
    };
    step.events
        .iter()
        .for_each(|event| summary.apply(&event.into()));
    StepResult {
        assessment: step.now.map(|now| summary.assess(datetime(now)).into()),
        summary: summary.to_bytes(),
    }
}
