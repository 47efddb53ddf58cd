//! `WebhookService`.

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_common::{
    Error,
    grpc::call::{Reply, accept},
    paging::Page,
};
use muster_proto::{
    faults::Faults,
    ingest::v1::{webhook_service_server::WebhookService, *},
};
use tonic::{Request, Response};
use uuid::Uuid;

use crate::{Ingest, history::changes::EVENTS, webhooks::store as webhooks};

#[tonic::async_trait]
impl WebhookService for Ingest {
    async fn create_webhook(
        &self,
        request: Request<CreateWebhookRequest>,
    ) -> Reply<CreateWebhookResponse> {
        let (sent, mut faults) = (accept(request)?.message, Faults::default());
        match sent
            .url
            .parse()
            .map(|url| self.dispatcher.guard.check(&url))
        {
            Ok(Ok(())) => {}
            Ok(Err(refused)) => faults.add("url", format_args!("is refused: {refused}")),
            Err(_) => faults.add("url", "must be an http or https URL"),
        }
        for (index, _) in sent
            .events
            .iter()
            .enumerate()
            .filter(|(_, event)| !EVENTS.contains(&event.as_str()))
        {
            faults.add(
                format_args!("events[{index}]"),
                format_args!("must be one of {}", EVENTS.join(", ")),
            );
        }
        if !faults.is_empty() {
            return Err(Error::from(faults).into());
        }
        let (id, secret, format) = (
            Uuid::now_v7(),
            rand::random::<[u8; 32]>(),
            sent.format().max(WebhookFormat::Json).into(),
        );
        let webhook = Webhook {
            webhook_id: id.to_string(),
            url: sent.url,
            events: sent.events,
            format,
            failed_deliveries: 0,
        };
        webhooks::create(&self.db, id, &webhook, &secret).await?;
        Ok(Response::new(CreateWebhookResponse {
            webhook: Some(webhook),
            secret: format!("whsec_{}", BASE64_STANDARD.encode(secret)),
        }))
    }

    async fn list_webhooks(
        &self,
        request: Request<ListWebhooksRequest>,
    ) -> Reply<ListWebhooksResponse> {
        let asked = accept(request)?.message;
        let (webhooks, next_page_token) =
            webhooks::list(&self.db, &Page::new(asked.page_size, &asked.page_token)?).await?;
        Ok(Response::new(ListWebhooksResponse {
            webhooks,
            next_page_token,
        }))
    }

    async fn delete_webhook(
        &self,
        request: Request<DeleteWebhookRequest>,
    ) -> Reply<DeleteWebhookResponse> {
        webhooks::delete(
            &self.db,
            webhooks::find(&self.db, &accept(request)?.message.webhook_id).await?,
        )
        .await?;
        Ok(Response::new(DeleteWebhookResponse {}))
    }

    async fn list_deliveries(
        &self,
        request: Request<ListDeliveriesRequest>,
    ) -> Reply<ListDeliveriesResponse> {
        let asked = accept(request)?.message;
        let (webhook, page) = (
            webhooks::find(&self.db, &asked.webhook_id).await?,
            Page::new(asked.page_size, &asked.page_token)?,
        );
        let (deliveries, next_page_token) =
            webhooks::deliveries(&self.db, webhook, asked.status, &page).await?;
        Ok(Response::new(ListDeliveriesResponse {
            deliveries,
            next_page_token,
        }))
    }

    async fn resend_delivery(
        &self,
        request: Request<ResendDeliveryRequest>,
    ) -> Reply<ResendDeliveryResponse> {
        let asked = accept(request)?.message;
        match webhooks::resend(
            &self.db,
            webhooks::find(&self.db, &asked.webhook_id).await?,
            asked.delivery_id.parse().ok(),
        )
        .await?
        {
            true => Ok(Response::new(ResendDeliveryResponse {})),
            false => Err(Error::not_found("there is no such delivery").into()),
        }
    }
}
