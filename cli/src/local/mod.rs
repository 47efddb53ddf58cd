//! Runs Postgres and Redis as child processes, which keep their files in a data directory and are
//! reachable only through private sockets.

mod account;
mod child;
mod data_dir;
mod postgres;
mod programs;
mod redis;
mod server;
mod supervisor;

pub use self::{
    child::{Child, watched},
    data_dir::{ADMIN_KEY_FILE, DataDir, home},
    postgres::start as postgres,
    redis::start as redis,
    server::Server,
    supervisor::Supervisor,
};
