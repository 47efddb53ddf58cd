//! Muster outlives its child processes, and works with stores as they are really run.

#[cfg(target_os = "linux")]
mod children;
mod proxies;
mod redis_cluster;
mod schemas;
