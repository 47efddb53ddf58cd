//! The handlers of `WebhookService`.

use muster_common::{
    Error, Result,
    grpc::call::{Reply, accept},
    outbound::Guard,
    paging::Page,
    storage::db,
};
use muster_proto::{
    faults::Faults,
    ingest::v1::{
        CreateWebhookRequest, CreateWebhookResponse, DeleteWebhookRequest, DeleteWebhookResponse,
        ListDeliveriesRequest, ListDeliveriesResponse, ListWebhooksRequest, ListWebhooksResponse,
        ResendDeliveryRequest, ResendDeliveryResponse, Webhook, WebhookFormat,
        webhook_service_server::WebhookService,
    },
};
use reqwest::Url;
use sqlx::PgPool;
use tonic::{Request, Response};

use super::{
    payload::EVENT_TYPES,
    signature,
    store::{deliveries, subscriptions},
};
use crate::ids::WebhookId;

pub struct WebhookApi {
    db: PgPool,
    guard: Guard,
}

#[tonic::async_trait]
impl WebhookService for WebhookApi {
    async fn create_webhook(
        &self,
        request: Request<CreateWebhookRequest>,
    ) -> Reply<CreateWebhookResponse> {
        let request = accept(request)?.message;
        self.validate(&request).await?;

        let id = WebhookId::generate();
        let secret = signature::generate_secret();
        let format = match request.format() {
            WebhookFormat::Unspecified => WebhookFormat::Json,
            format => format,
        };
        let webhook = Webhook {
            webhook_id: id.to_string(),
            url: request.url,
            events: request.events,
            format: format.into(),
            ..Webhook::default()
        };

        subscriptions::insert(&self.db, id, &webhook, &secret).await?;
        Ok(Response::new(CreateWebhookResponse {
            webhook: Some(webhook),
            secret: signature::encode_secret(&secret),
        }))
    }

    async fn list_webhooks(
        &self,
        request: Request<ListWebhooksRequest>,
    ) -> Reply<ListWebhooksResponse> {
        let request = accept(request)?.message;
        let page = Page::new(request.page_size, &request.page_token)?;

        let webhooks = subscriptions::list(&self.db, &page).await?;
        Ok(Response::new(ListWebhooksResponse {
            webhooks: webhooks.items,
            next_page_token: webhooks.next_page_token,
        }))
    }

    async fn delete_webhook(
        &self,
        request: Request<DeleteWebhookRequest>,
    ) -> Reply<DeleteWebhookResponse> {
        let request = accept(request)?.message;
        let webhook = self.find_webhook(&request.webhook_id).await?;

        subscriptions::delete(&self.db, webhook).await?;
        Ok(Response::new(DeleteWebhookResponse {}))
    }

    async fn list_deliveries(
        &self,
        request: Request<ListDeliveriesRequest>,
    ) -> Reply<ListDeliveriesResponse> {
        let request = accept(request)?.message;
        let webhook = self.find_webhook(&request.webhook_id).await?;
        let page = Page::new(request.page_size, &request.page_token)?;

        let deliveries = deliveries::list(&self.db, webhook, request.status(), &page).await?;
        Ok(Response::new(ListDeliveriesResponse {
            deliveries: deliveries.items,
            next_page_token: deliveries.next_page_token,
        }))
    }

    async fn resend_delivery(
        &self,
        request: Request<ResendDeliveryRequest>,
    ) -> Reply<ResendDeliveryResponse> {
        let request = accept(request)?.message;
        let webhook = self.find_webhook(&request.webhook_id).await?;
        let delivery = request.delivery_id.parse().ok();

        let mut tx = db::begin(&self.db).await?;
        subscriptions::resume(&mut tx, webhook).await?;
        let found = deliveries::restart(&mut tx, webhook, delivery).await?;
        if !found {
            return Err(Error::not_found("there is no such delivery").into());
        }
        tx.commit().await.map_err(Error::from)?;

        Ok(Response::new(ResendDeliveryResponse {}))
    }
}

impl WebhookApi {
    pub fn new(db: PgPool, guard: Guard) -> Self {
        WebhookApi { db, guard }
    }

    async fn validate(&self, request: &CreateWebhookRequest) -> Result<()> {
        let mut faults = Faults::default();

        match Url::parse(&request.url) {
            Ok(url) => {
                if let Err(refused) = self.guard.check_resolved(&url).await {
                    faults.add("url", format_args!("is refused: {refused}"));
                }
            }
            Err(_) => faults.add("url", "must be an http or https URL"),
        }

        for (index, event) in request.events.iter().enumerate() {
            if !EVENT_TYPES.contains(&event.as_str()) {
                faults.add(
                    format_args!("events[{index}]"),
                    format_args!("must be one of {}", EVENT_TYPES.join(", ")),
                );
            }
        }

        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults.into())
        }
    }

    /// Returns the webhook that a request's `webhook_id` names.
    async fn find_webhook(&self, webhook_id: &str) -> Result<WebhookId> {
        subscriptions::find(&self.db, webhook_id.parse().ok())
            .await?
            .ok_or_else(|| Error::not_found("there is no such webhook"))
    }
}
