//! The service's state, and its background work.

use std::{sync::Arc, time::Duration};

use muster_common::{
    background,
    client::Peer,
    grpc::{limiter::Limiter, server::Services},
    mount,
    storage::redis::Redis,
};
use muster_proto::mood_index::v1::mood_service_server::MoodServiceServer;
use sqlx::PgPool;
use tokio_util::sync::CancellationToken;

use crate::{index::Index, policy::Settings};

/// The pause between two rounds of publishing.
const PUBLISH_INTERVAL: Duration = Duration::from_secs(1);

/// One replica of the service.
pub struct MoodIndex {
    pub(crate) settings: Settings,
    pub(crate) index: Index,
    pub(crate) db: PgPool,
    pub(crate) redis: Redis,
    pub(crate) limiter: Limiter,
    pub(crate) ingest: Peer,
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

    /// Adds `MoodService` to a gRPC server.
    pub fn mount(self: &Arc<Self>, services: &mut Services) {
        mount!(services, MoodServiceServer::from_arc(self.clone()));
    }

    /// Publishes batches until `stop` is cancelled.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let publish = async || {
            self.index.publish(muster_common::now()).await?;

            // One round publishes all that is due.
            let more_is_waiting = false;
            Ok(more_is_waiting)
        };

        stop.run_until_cancelled(background::every(PUBLISH_INTERVAL, publish))
            .await;
    }
}
