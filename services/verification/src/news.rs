//! Tells ingest about each receipt: at once, and again until it is taken.

use std::time::Duration;

use muster_common::Result;
use muster_proto::{
    ingest::v1::{Attestation, Notice, TellNewsRequest, news_service_client::NewsServiceClient},
    time::timestamp,
};
use muster_verdict::{Accusation, Cause, Receipt, Standing, Verdict};
use serde_json::json;
use uuid::Uuid;

use crate::{Service, case::Case, store, view::spelling};

/// For a receipt that `case` does not list yet.
pub fn of(case: &Case, receipt: &Receipt, stood: Standing, accusation: Option<Accusation>) -> TellNewsRequest {
    let (standing, title) = (case.standing(), &case.stored_policy.title);
    let data = json!({
        "receipt_id": receipt.id, "cause": receipt.cause, "verdict": receipt.verdict, "verification_id": receipt.verification_id,
        "task_id": case.id.to_string(), "title": title, "standing": standing, "agent_id": case.task.agent_id,
    });
    let notice = |event: &str, line| Notice { event: event.into(), data: data.to_string(), line };
    let line = format!(
        "Task {title:?}: {} after its {}; it stands as {}.",
        spelling(receipt.verdict),
        spelling(receipt.cause),
        spelling(standing)
    );
    let mut notices = vec![notice("receipt.issued", line)];
    if standing == Standing::NeedsDecision && (stood != standing || receipt.cause == Cause::Claim) {
        notices.push(notice("decision.needed", format!("Task {title:?} ({}) needs a person's decision.", case.id)));
    }

    let passed = case.task.latest().filter(|_| receipt.verdict == Verdict::Pass);
    let attestations = passed.iter().flat_map(|passed| passed.checks(&case.policy)).filter_map(|check| {
        let value = check.deciding?.report.observed.as_ref().and_then(|observed| observed.number());
        // A before-and-after check observes a rise, and a metric is the level that it rose to.
        let value = value.map(|value| value + case.task.baseline.values.get(&check.obligation.id).unwrap_or(&0.0));
        Some(Attestation { key: check.obligation.attests.clone()?, value })
    });
    TellNewsRequest {
        task_id: case.id.to_string(),
        sequence: case.task.receipts.len() as i32 + 1,
        receipt_id: receipt.id.clone(),
        issued_at: Some(timestamp(receipt.issued_at)),
        agent_id: case.task.agent_id.clone(),
        verified: standing == Standing::Verified,
        attestations: attestations.collect(),
        mismatch: accusation == Some(Accusation::Made),
        mismatch_cleared: accusation == Some(Accusation::Cleared),
        notices,
    }
}

impl Service {
    /// Lets a caller cite a receipt as soon as it has it. If ingest is slow, the sweeper takes over.
    pub(crate) async fn tell_at_once(&self, task: Uuid) {
        let _ = tokio::time::timeout(Duration::from_secs(2), self.tell(task)).await;
    }

    /// Sends a task's untold news in order. Two senders at once do no harm, because ingest ignores a repeat.
    pub(crate) async fn tell(&self, task: Uuid) -> Result<()> {
        for news in store::news::untold(&self.db, task).await? {
            let sequence = news.sequence;
            let request = self.ingest.request(news, Duration::from_secs(10));
            NewsServiceClient::new(self.ingest.channel())
                .tell_news(request)
                .await
                .map_err(|status| self.ingest.failure(&status))?;
            store::news::told(&self.db, task, sequence).await?;
        }
        Ok(())
    }
}
