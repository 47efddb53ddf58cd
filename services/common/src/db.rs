//! Postgres pools and migrations.

use std::time::Duration;

use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
};

/// Connects on first use, so that a service can start while its database is away.
pub fn pool(options: PgConnectOptions, max_connections: u32) -> PgPool {
    PgPoolOptions::new()
        .max_connections(max_connections)
        .acquire_timeout(Duration::from_secs(5))
        // A connection that was just in use is not worth a round trip to test.
        .test_before_acquire(false)
        .before_acquire(|connection, meta| {
            Box::pin(async move {
                if meta.idle_for > Duration::from_millis(250) {
                    connection.ping().await?;
                }
                Ok(true)
            })
        })
        // Even a slow statement is not logged: one of them would show that a mood was replaced.
        .connect_lazy_with(options.disable_statement_logging())
}

/// Brings one service's schema up to date. Several processes may do so at once.
pub async fn migrate(connection: &mut PgConnection, schema: &str, mut migrator: Migrator) -> Result<(), MigrateError> {
    migrator.create_schema(schema.to_owned());
    migrator.dangerous_set_table_name(format!("{schema}.migrations"));
    // Migrations only add, so an older release runs on a newer schema during a rollout.
    migrator.set_ignore_missing(true);
    migrator.run(connection).await
}
