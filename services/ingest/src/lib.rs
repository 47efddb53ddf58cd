//! The ingest service: keys, agents, each agent's history, the catalog and webhooks.
//!
//! Each folder is one feature, with its handlers in `api` and its SQL in `store`. Imports run one
//! way, from the top of this list to the bottom:
//!
//! - `exports`: OTLP's services, which take agents' telemetry
//! - `check_ins`: what an agent reports, and what it reads back
//! - `reports`: an agent's assessment with the series of its metrics
//! - `catalog`: the items that agents could adopt, and recommendations
//! - `usage`: daily totals of what agents use and cost, and models' prices
//! - `agents`: registration, the fleet, and which agent a caller may act on
//! - `receipts`: what verification has found
//! - `history`: appending to a history, reading it, and having it assessed
//! - `keys`, `webhooks`
//!
//! All SQL is schema-qualified and its locks end with their transaction, as PgBouncer needs.

mod agents;
mod catalog;
mod check_ins;
mod errors;
mod exports;
mod history;
mod ids;
mod keys;
mod listing;
mod maintenance;
mod names;
mod receipts;
mod reports;
mod settings;
mod turns;
mod usage;
mod webhooks;

use std::sync::Arc;

use muster_common::{
    auth::{KeyCache, KeyDirectory},
    client::Peer,
    grpc::server::Services,
    mount,
    storage::db,
};
use muster_proto::ingest::v1::{
    agent_service_server::AgentServiceServer, catalog_service_server::CatalogServiceServer,
    check_in_service_server::CheckInServiceServer, key_service_server::KeyServiceServer,
    news_service_server::NewsServiceServer, usage_service_server::UsageServiceServer,
    webhook_service_server::WebhookServiceServer,
};
use sqlx::{PgConnection, PgPool, migrate::MigrateError};
use tokio_util::sync::CancellationToken;

pub use self::settings::{Registration, Settings};
use self::{
    agents::{access::Access, api::AgentApi, fleet::Fleet},
    catalog::api::CatalogApi,
    check_ins::api::CheckInApi,
    exports::api::ExportApi,
    history::{
        assessor::Assessor, reader::HistoryReader, store::states::StateStore, writer::HistoryWriter,
    },
    keys::{api::KeyApi, directory::Directory},
    maintenance::Maintenance,
    receipts::api::NewsApi,
    reports::reporter::Reporter,
    turns::Turns,
    usage::api::UsageApi,
    usage::recorder::Recorder,
    webhooks::{api::WebhookApi, dispatcher::WebhookDispatcher},
};

/// The whole service: its gRPC handlers and its background work.
pub struct Ingest {
    keys: Arc<KeyApi>,
    agents: Arc<AgentApi>,
    check_ins: Arc<CheckInApi>,
    catalog: Arc<CatalogApi>,
    usage: Arc<UsageApi>,
    exports: Arc<ExportApi>,
    news: Arc<NewsApi>,
    webhooks: Arc<WebhookApi>,
    dispatcher: WebhookDispatcher,
    maintenance: Maintenance,
}

impl Ingest {
    /// `keys` is the cache of this process's gate, which is told of revocations.
    pub fn new(settings: &Settings, db: PgPool, rules: Peer, keys: KeyCache) -> Arc<Self> {
        let states = StateStore::new(&db);
        let reader = HistoryReader::new(db.clone(), states.clone());
        let assessor = Assessor::new(db.clone(), states.clone(), rules);
        let writer = HistoryWriter {
            db: db.clone(),
            states,
            reader: reader.clone(),
            assessor: assessor.clone(),
            evidence_policy: settings.evidence_policy(),
            retries: Arc::default(),
        };
        let access = Access::new(db.clone());
        let actor_changes = Arc::new(Turns::default());

        Arc::new(Ingest {
            keys: Arc::new(KeyApi {
                db: db.clone(),
                directory: Arc::new(Directory::new(&db, settings)),
                key_cache: keys.clone(),
                actor_changes: actor_changes.clone(),
            }),
            agents: Arc::new(AgentApi {
                db: db.clone(),
                access: access.clone(),
                reader: reader.clone(),
                fleet: Fleet::new(db.clone(), reader.clone(), assessor.clone()),
                key_cache: keys,
                actor_changes,
                registration: settings.registration,
            }),
            check_ins: Arc::new(CheckInApi {
                db: db.clone(),
                access: access.clone(),
                reader: reader.clone(),
                writer: writer.clone(),
                reporter: Reporter::new(
                    db.clone(),
                    reader.clone(),
                    writer.clone(),
                    assessor.clone(),
                ),
            }),
            usage: Arc::new(UsageApi {
                db: db.clone(),
                access: access.clone(),
                reader: reader.clone(),
            }),
            catalog: Arc::new(CatalogApi {
                db: db.clone(),
                access,
                reader,
                assessor: assessor.clone(),
            }),
            news: Arc::new(NewsApi::new(db.clone(), writer.clone())),
            exports: Arc::new(ExportApi {
                recorder: Recorder::new(db.clone()),
            }),
            webhooks: Arc::new(WebhookApi::new(db.clone(), settings.outbound.clone())),
            dispatcher: WebhookDispatcher::new(db.clone(), settings.outbound.clone()),
            maintenance: Maintenance::new(db, assessor, writer),
        })
    }

    /// Adds ingest's gRPC services to a server.
    pub fn mount(self: &Arc<Self>, services: &mut Services) {
        mount!(services, KeyServiceServer::from_arc(self.keys.clone()));
        mount!(services, AgentServiceServer::from_arc(self.agents.clone()));
        mount!(
            services,
            WebhookServiceServer::from_arc(self.webhooks.clone())
        );
        mount!(services, NewsServiceServer::from_arc(self.news.clone()));
        mount!(services, UsageServiceServer::from_arc(self.usage.clone()));
        mount!(
            services,
            CatalogServiceServer::from_arc(self.catalog.clone())
        );
        mount!(
            services,
            CheckInServiceServer::from_arc(self.check_ins.clone())
        );
        services.add_exports(self.exports.clone());
    }

    /// Looks up the holders of keys, for a gate in the same process.
    pub fn directory(&self) -> Arc<dyn KeyDirectory> {
        self.keys.directory.clone()
    }

    /// Does the background work until `stop`.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let work = async { tokio::join!(self.maintenance.run(), self.dispatcher.run()) };
        stop.run_until_cancelled(work).await;
    }
}

/// Brings the `ingest` schema up to date.
pub async fn migrate(connection: &mut PgConnection) -> Result<(), MigrateError> {
    db::migrate(connection, "ingest", sqlx::migrate!()).await
}
