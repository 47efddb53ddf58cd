//! Tells ingest about each receipt: promptly, and again until it is taken.

use std::{collections::HashSet, time::Duration};

use muster_common::{Result, batch::Batcher, client::Peer};
use muster_proto::{
    ingest::v1::{
        Attestation, News, Notice, TellNewsRequest, news_service_client::NewsServiceClient,
    },
    time::timestamp,
};
use muster_verdict::{Accusation, Cause, Receipt, Standing, Verdict};
use serde_json::json;
use sqlx::PgPool;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::{tasks::to_proto::spelling, tasks::update::StoredTask};

/// For a receipt that `case` does not list yet.
pub fn of(
    case: &StoredTask,
    receipt: &Receipt,
    stood: Standing,
    accusation: Option<Accusation>,
) -> News {
    let (standing, title) = (case.standing(), &case.stored_policy.title);
    let data = json!({
        "receipt_id": receipt.id, "cause": receipt.cause, "verdict": receipt.verdict, "verification_id": receipt.verification_id,
        "task_id": case.id.to_string(), "title": title, "standing": standing, "agent_id": case.task.agent_id,
    });
    let notice = |event: &str, line| Notice {
        event: event.into(),
        data: data.to_string(),
        line,
    };
    let line = format!(
        "Task {title:?}: {} after its {}; it stands as {}.",
        spelling(receipt.verdict),
        spelling(receipt.cause),
        spelling(standing)
    );
    let mut notices = vec![notice("receipt.issued", line)];
    if standing == Standing::NeedsDecision && (stood != standing || receipt.cause == Cause::Claim) {
        notices.push(notice(
            "decision.needed",
            format!("Task {title:?} ({}) needs a person's decision.", case.id),
        ));
    }

    let passed = case
        .task
        .latest()
        .filter(|_| receipt.verdict == Verdict::Pass);
    let attestations = passed
        .iter()
        .flat_map(|passed| passed.checks(&case.policy))
        .filter_map(|check| {
            let value = check
                .deciding?
                .report
                .observed
                .as_ref()
                .and_then(|observed| observed.number());
            // A before-and-after check observes a rise, and a metric is the level that it rose to.
            let value = value.map(|value| {
                value
                    + case
                        .task
                        .baseline
                        .values
                        .get(&check.obligation.id)
                        .unwrap_or(&0.0)
            });
            Some(Attestation {
                key: check.obligation.attests.clone()?,
                value,
            })
        });
    News {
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

/// For news that only webhooks wait for: all that comes within a tenth of a second goes together.
pub fn deliver_soon(outbox: &Batcher<Uuid, ()>, task: Uuid) {
    let (outbox, until_tenth) = (
        outbox.clone(),
        100 - muster_common::now().timestamp_subsec_millis() % 100,
    );
    tokio::spawn(async move {
        sleep(Duration::from_millis(until_tenth.into())).await;
        let _ = timeout(Duration::from_secs(2), outbox.call(task)).await;
    });
}

/// Sends the tasks' pending news, each task's in order. Two senders at once do no harm, because ingest ignores a repeat.
pub async fn deliver((db, ingest): &(PgPool, Peer), tasks: &[Uuid]) -> Result<Vec<()>> {
    let mut pending = crate::outbox::store::pending(db, tasks).await?;
    while !pending.is_empty() {
        let mut seen = HashSet::new();
        let news = Vec::from_iter(pending.extract_if(.., |news| seen.insert(news.task_id.clone())));
        let (tasks, sequences) = news
            .iter()
            .map(|news| (news.task_id.clone(), news.sequence))
            .unzip();
        let request = ingest.request(TellNewsRequest { news }, Duration::from_secs(10));
        NewsServiceClient::new(ingest.channel())
            .tell_news(request)
            .await
            .map_err(|status| ingest.failure(&status))?;
        crate::outbox::store::told(db, tasks, sequences).await?;
    }
    Ok(vec![(); tasks.len()])
}
