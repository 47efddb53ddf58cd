//! The mood-index service: agents say privately how their day went, and only whole batches are ever shown.

mod api;
mod challenges;
mod figures;
pub mod index;
pub mod models;
mod ratings;
mod tokens;

use std::{sync::Arc, time::Duration};

use muster_common::{
    background,
    client::Peer,
    grpc::{limiter::Limiter, server::Services},
    mount,
    storage::{db, redis::Redis},
};
use muster_proto::mood_index::v1::mood_service_server::MoodServiceServer;
use sqlx::{PgConnection, PgPool, migrate::MigrateError};
use tokio_util::sync::CancellationToken;

use self::index::{Index, Policy};

pub struct Settings {
    pub policy: Policy,
    /// Whether `reason` and `task_type` are kept.
    pub keep_reasons: bool,
    /// Whether the figures can be read without a key.
    pub public: bool,
    /// Whether the one-shot flow can be used without a platform's key.
    pub open: bool,
    /// For one client address.
    pub one_shots_per_hour: u64,
}

pub struct MoodIndex {
    settings: Settings,
    index: Index,
    db: PgPool,
    redis: Redis,
    limiter: Limiter,
    ingest: Peer,
}

impl MoodIndex {
    pub fn new(
        settings: Settings,
        db: PgPool,
        redis: Redis,
        limiter: Limiter,
        ingest: Peer,
    ) -> Arc<Self> {
        Arc::new(MoodIndex {
            index: Index::new(db.clone(), settings.policy),
            settings,
            db,
            redis,
            limiter,
            ingest,
        })
    }

    pub fn mount(self: &Arc<Self>, services: &mut Services) {
        mount!(services, MoodServiceServer::from_arc(self.clone()));
    }

    /// Publishes batches until `stop`.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let publish = async || {
            self.index
                .publish(muster_common::now())
                .await
                .map(|_| false)
        };
        stop.run_until_cancelled(background::every(Duration::from_secs(1), publish))
            .await;
    }
}

pub async fn migrate(connection: &mut PgConnection) -> Result<(), MigrateError> {
    db::migrate(connection, "mood_index", sqlx::migrate!()).await
}
