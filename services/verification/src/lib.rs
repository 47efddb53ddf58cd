//! The verification service: turns "done" into a verdict and a signed receipt.

mod calibrations;
mod comparisons;
mod evidence;
mod idempotency;
mod job_queue;
mod jobs;
mod log;
mod maintenance;
mod metrics;
mod outbox;
mod tasks;

pub mod store {
    pub mod log {
        pub use crate::log::store::{entries, kept_secret, keys};
    }
}

use std::sync::Arc;

use muster_common::{batch::Batcher, client::Peer, grpc::server::Services, mount, storage::db};
use muster_proto::verification::v1::{
    comparison_service_server::ComparisonServiceServer, job_service_server::JobServiceServer,
    log_service_server::LogServiceServer, task_service_server::TaskServiceServer,
};
use secrecy::SecretString;
use sqlx::{PgConnection, PgPool, migrate::MigrateError};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::{log::keyring::Keyring, tasks::commit};

pub struct Settings {
    /// What signing keys are derived from. New keys come from the first.
    pub signing_secrets: Vec<SecretString>,
    /// How long the content of evidence is kept. `None` is for ever.
    pub evidence_days: Option<u32>,
    /// How long a job stays with a runner that has gone quiet.
    pub lease_seconds: i32,
}

pub struct Service {
    db: PgPool,
    ingest: Peer,
    keyring: Keyring,
    tasks: Batcher<Uuid, Option<tasks::store::Row>>,
    tasks_by_verification: Batcher<Uuid, Option<Uuid>>,
    committer: Batcher<(tasks::store::Revised, commit::Writes), bool>,
    /// Tells ingest a task's news.
    outbox: Batcher<Uuid, ()>,
    evidence_days: Option<u32>,
    lease_seconds: i32,
    /// Ends long polls, which would otherwise hold up a shutdown.
    draining: CancellationToken,
}

impl Service {
    pub fn new(
        settings: Settings,
        db: PgPool,
        ingest: Peer,
        draining: CancellationToken,
    ) -> Arc<Self> {
        let Settings {
            signing_secrets,
            evidence_days,
            lease_seconds,
        } = settings;
        let keyring = Keyring::new(signing_secrets);
        Arc::new(Service {
            tasks: Batcher::on(&db, (), |db, (), ids| Box::pin(tasks::store::get(db, ids))),
            tasks_by_verification: Batcher::on(&db, (), |db, (), ids| {
                Box::pin(tasks::store::of_verifications(db, ids))
            }),
            committer: Batcher::on(&db, keyring.clone(), |db, keyring, all| {
                Box::pin(commit::commit(db, keyring, all))
            }),
            outbox: Batcher::new((db.clone(), ingest.clone()), |with, tasks| {
                Box::pin(outbox::dispatcher::deliver(with, tasks))
            }),
            db,
            ingest,
            keyring,
            evidence_days,
            lease_seconds,
            draining,
        })
    }

    pub fn mount(self: &Arc<Self>, services: &mut Services) {
        mount!(services, TaskServiceServer::from_arc(self.clone()));
        mount!(services, JobServiceServer::from_arc(self.clone()));
        mount!(services, ComparisonServiceServer::from_arc(self.clone()));
        mount!(services, LogServiceServer::from_arc(self.clone()));
    }

    /// Does the background work until `stop`.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        stop.run_until_cancelled(maintenance::run(&self)).await;
    }
}

pub async fn migrate(connection: &mut PgConnection) -> Result<(), MigrateError> {
    db::migrate(connection, "verification", sqlx::migrate!()).await
}
