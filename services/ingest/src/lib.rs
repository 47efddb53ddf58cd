//! The ingest service: keys, agents, and each agent's history.

mod agents;
mod catalog;
mod check_ins;
mod history;
mod keys;
mod maintenance;
mod receipts;
mod webhooks;

use std::{str::FromStr, sync::Arc};

use muster_common::{
    auth::{KeyCache, KeyDirectory},
    client::Peer,
    grpc::server::Services,
    mount,
    outbound::Guard,
    storage::db,
};
use muster_proto::ingest::v1::{
    agent_service_server::AgentServiceServer, catalog_service_server::CatalogServiceServer,
    check_in_service_server::CheckInServiceServer, key_service_server::KeyServiceServer,
    news_service_server::NewsServiceServer, webhook_service_server::WebhookServiceServer,
};
use secrecy::SecretString;
use sqlx::{PgConnection, PgPool, migrate::MigrateError};
use tokio_util::sync::CancellationToken;

use self::{
    history::{assessor::Assessor, store::states::StateStore},
    keys::directory::Directory,
    webhooks::dispatcher::WebhookDispatcher,
};

pub struct Settings {
    pub admin_key: SecretString,
    /// Lets runners start together with the server, before anyone could ask it for a key.
    pub runner_key: Option<SecretString>,
    pub registration: Registration,
    /// Only values that a receipt attests are verified.
    pub receipts_required: bool,
    pub outbound: Guard,
}

/// Whether an agent may register without a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Registration {
    Open,
    Closed,
}

impl FromStr for Registration {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "open" => Ok(Registration::Open),
            "closed" => Ok(Registration::Closed),
            _ => Err("use open or closed"),
        }
    }
}

pub struct Ingest {
    db: PgPool,
    states: StateStore,
    assessor: Assessor,
    directory: Arc<Directory>,
    keys: KeyCache,
    registration: Registration,
    receipts_required: bool,
    dispatcher: WebhookDispatcher,
}

impl Ingest {
    /// `keys` is the cache of this process's gate, which is told of revocations.
    pub fn new(settings: &Settings, db: PgPool, rules: Peer, keys: KeyCache) -> Arc<Self> {
        let states = StateStore::new(&db);
        Arc::new(Ingest {
            assessor: Assessor::new(db.clone(), states.clone(), rules),
            states,
            directory: Arc::new(Directory::new(db.clone(), settings)),
            registration: settings.registration,
            receipts_required: settings.receipts_required,
            dispatcher: WebhookDispatcher::new(settings.outbound.clone()),
            db,
            keys,
        })
    }

    pub fn mount(self: &Arc<Self>, services: &mut Services) {
        mount!(services, KeyServiceServer::from_arc(self.clone()));
        mount!(services, AgentServiceServer::from_arc(self.clone()));
        mount!(services, WebhookServiceServer::from_arc(self.clone()));
        mount!(services, NewsServiceServer::from_arc(self.clone()));
        mount!(services, CatalogServiceServer::from_arc(self.clone()));
        mount!(services, CheckInServiceServer::from_arc(self.clone()));
    }

    pub fn directory(&self) -> Arc<dyn KeyDirectory> {
        self.directory.clone()
    }

    /// Does the background work until `stop`.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        stop.run_until_cancelled(async {
            tokio::join!(
                maintenance::run(&self.db, &self.assessor),
                self.dispatcher.run(&self.db)
            )
        })
        .await;
    }
}

pub async fn migrate(connection: &mut PgConnection) -> Result<(), MigrateError> {
    db::migrate(connection, "ingest", sqlx::migrate!()).await
}
