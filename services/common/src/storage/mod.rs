//! Postgres and Redis. Each is behind a feature, so that a crate which uses neither builds neither.

#[cfg(feature = "postgres")]
pub mod batch;
#[cfg(feature = "postgres")]
pub mod db;
#[cfg(feature = "postgres")]
pub mod leases;
#[cfg(feature = "postgres")]
pub mod postgres_url;
#[cfg(feature = "postgres")]
pub mod queues;
#[cfg(feature = "redis")]
pub mod redis;
