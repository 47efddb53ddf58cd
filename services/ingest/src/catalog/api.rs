//! `CatalogService`.

use std::collections::BTreeMap;

use muster_common::{
    Result,
    grpc::call::{Reply, accept},
    paging::Page,
};
use muster_proto::{
    ingest::v1::{catalog_service_server::CatalogService, *},
    rules::v1::{ItemAction, ItemsUpdate},
};
use tonic::{Request, Response};
use uuid::Uuid;

use crate::{
    Ingest, agents::store as agents, catalog::ranking, catalog::ranking::Needs,
    catalog::store as catalog,
};

#[tonic::async_trait]
impl CatalogService for Ingest {
    async fn put_catalog(&self, request: Request<PutCatalogRequest>) -> Reply<PutCatalogResponse> {
        let items = accept(request)?.message.items;
        catalog::replace(&self.db, &items).await?;
        Ok(Response::new(PutCatalogResponse {
            count: items.len() as i32,
        }))
    }

    async fn search_catalog(
        &self,
        request: Request<SearchCatalogRequest>,
    ) -> Reply<SearchCatalogResponse> {
        let asked = accept(request)?.message;
        let (items, next_page_token) = catalog::search(
            &self.db,
            &asked,
            &Page::new(asked.page_size, &asked.page_token)?,
        )
        .await?;
        Ok(Response::new(SearchCatalogResponse {
            items,
            next_page_token,
        }))
    }

    async fn get_recommendations(
        &self,
        request: Request<GetRecommendationsRequest>,
    ) -> Reply<GetRecommendationsResponse> {
        let (agent, _) = self.about_agent(request, |asked| &asked.agent_id).await?;
        let (profile, state) = (
            agents::get(&self.db, agent).await?,
            self.states.load(agent, None).await?,
        );
        let (assessment, ledger) = (
            self.assessor.refresh(&state).await?,
            self.ledger(&state).await?,
        );
        let tags = ledger.tags().chain(profile.job_type.as_deref()).collect();
        let needs = Needs {
            gaps: &profile.gaps,
            tags,
            signals: &assessment.signals,
        };
        Ok(Response::new(GetRecommendationsResponse {
            recommendations: ranking::rank(&needs, catalog::open_to(&self.db, agent).await?),
        }))
    }
}

impl Ingest {
    /// Gives newly adopted items the catalog's tags where none were sent. A history must stand without the catalog, so
    /// the tags go into it, as one update for each set of them.
    pub(crate) async fn with_catalog_tags(
        &self,
        agent: Uuid,
        update: ItemsUpdate,
    ) -> Result<Vec<ItemsUpdate>> {
        let adopts_bare = update.tags.is_empty()
            && matches!(update.action(), ItemAction::Adopt | ItemAction::Unspecified);
        let known = if adopts_bare {
            catalog::tags(&self.db, &update.item_ids).await?
        } else {
            Vec::new()
        };
        if known.is_empty() {
            return Ok(vec![update]);
        }
        let (ledger, mut by_tags) = (
            self.ledger(&self.states.load(agent, None).await?).await?,
            BTreeMap::<_, Vec<_>>::new(),
        );
        for id in &update.item_ids {
            let tags = known
                .iter()
                .find(|(known, _)| known == id && !ledger.adopted().contains_key(id))
                .map(|(_, tags)| tags.clone());
            by_tags
                .entry(tags.unwrap_or_default())
                .or_default()
                .push(id.clone());
        }
        Ok(by_tags
            .into_iter()
            .map(|(tags, item_ids)| ItemsUpdate {
                item_ids,
                tags,
                ..update.clone()
            })
            .collect())
    }
}
