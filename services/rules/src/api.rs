//! The gRPC handlers.

use muster_common::{
    Error, Result,
    grpc::call::{Reply, accept},
};
use muster_proto::rules::v1::{
    AdvanceRequest, AdvanceResponse, EvaluateRequest, EvaluateResponse, GetRulesRequest,
    GetRulesResponse, rules_service_server::RulesService,
};
use muster_rulebook::{VERSION, wire};
use tonic::{Request, Response};

use crate::replay;

/// A request with this many events or more is computed on a blocking thread.
const LONG_HISTORY_EVENTS: usize = 50;

pub(crate) struct RulesApi;

#[tonic::async_trait]
impl RulesService for RulesApi {
    async fn get_rules(&self, request: Request<GetRulesRequest>) -> Reply<GetRulesResponse> {
        accept(request)?;
        Ok(Response::new(wire::rulebook()))
    }

    async fn evaluate(&self, request: Request<EvaluateRequest>) -> Reply<EvaluateResponse> {
        let request = accept(request)?.message;

        let event_count = request.events.len();
        let response = compute(event_count, || replay::evaluate(request)).await??;

        Ok(Response::new(response))
    }

    async fn advance(&self, request: Request<AdvanceRequest>) -> Reply<AdvanceResponse> {
        let steps = accept(request)?.message.steps;

        let event_count = steps.iter().map(|step| step.events.len()).sum();
        let advance_all = || steps.into_iter().map(replay::advance).collect();
        let results = compute(event_count, advance_all).await?;

        Ok(Response::new(AdvanceResponse {
            rulebook_version: VERSION,
            results,
        }))
    }
}

/// Runs `work`, keeping a long history off the threads that serve other calls.
async fn compute<T: Send + 'static>(
    event_count: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if event_count < LONG_HISTORY_EVENTS {
        return Ok(work());
    }
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::internal)
}
