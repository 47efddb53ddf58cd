//! `NewsService`.

use std::iter::repeat;

use muster_common::{
    Result,
    grpc::call::{Reply, accept},
    idempotency::Idempotency,
    storage::db,
};
use muster_proto::{
    ingest::v1::{News, TellNewsRequest, TellNewsResponse, news_service_server::NewsService},
    rules::v1::{Event, Mismatch},
    time::datetime,
};
use tonic::{Code, Request, Response};

use crate::{
    Ingest, history::writer::NewEvents, receipts::store as receipts, webhooks::store as webhooks,
};

#[tonic::async_trait]
impl NewsService for Ingest {
    async fn tell_news(&self, request: Request<TellNewsRequest>) -> Reply<TellNewsResponse> {
        let news = accept(request)?.message.news;
        self.take_news(&news).await?;
        Ok(Response::new(TellNewsResponse {}))
    }
}

impl Ingest {
    async fn take_news(&self, all: &[News]) -> Result<()> {
        for news in all
            .iter()
            .filter(|news| news.mismatch || news.mismatch_cleared)
        {
            if !receipts::is_known(&self.db, news).await? {
                self.record_mismatch(news).await?;
            }
        }
        let mut tx = db::begin(&self.db).await?;
        let taken = receipts::take(&mut tx, all).await?;
        let notices = taken.iter().flat_map(|news| {
            news.notices
                .iter()
                .zip(repeat(datetime(news.issued_at.unwrap_or_default())))
        });
        webhooks::queue(&mut tx, &Vec::from_iter(notices)).await?;
        Ok(tx.commit().await?)
    }

    async fn record_mismatch(&self, news: &News) -> Result<()> {
        let Ok(agent) = news.agent_id().parse() else {
            return Ok(());
        };
        let about = Mismatch {
            task_id: Some(news.task_id.clone()),
            receipt_id: Some(news.receipt_id.clone()),
        };
        let event = match news.mismatch {
            true => Event {
                mismatch: Some(about),
                ..Event::default()
            },
            false => Event {
                mismatch_cleared: Some(about),
                ..Event::default()
            },
        };
        // No header can hold a line break, so no agent can take this key first.
        let once = Idempotency::new(format!("receipt\n{}", news.receipt_id), &event);
        match self
            .append(agent, NewEvents::Now(vec![event]), Some(once), |_| ())
            .await
        {
            Err(deleted) if deleted.code == Code::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}
