//! The `muster` command, and the launcher for Postgres and Redis that it shares with the tests.

mod api;
mod commands;
mod files;
pub mod local;
mod server;
mod settings;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{
    commands::runner,
    server::{migrate, serve, up},
};

#[derive(Parser)]
#[command(name = "muster", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run everything in one process, with its own Postgres and Redis unless their URLs are set
    Up(up::Args),
    /// Run one service, configured by MUSTER_* variables
    Serve(serve::Args),
    /// Bring the database at MUSTER_DATABASE_URL up to date
    Migrate(migrate::Args),
    /// Check claims in a sandbox, with the key in MUSTER_RUNNER_KEY
    Runner(runner::Args),
    /// Run a runner's checks in a container that holds no key
    Executor(runner::ExecutorArgs),
    /// Create, take, claim and decide tasks
    Task(commands::task::Args),
    /// Compare two agent configurations on a suite of tasks
    Compare(commands::compare::Args),
    /// Fill a server with a sample fleet
    Demo(api::credentials::ServerArgs),
    /// Work with the catalog of skills and tools
    #[command(subcommand)]
    Catalog(commands::catalog::Command),
    /// Keep keys under names
    #[command(subcommand)]
    Profile(commands::profile::Command),
    /// Work with receipts
    #[command(subcommand)]
    Receipt(commands::receipt::Command),
    /// Work with the log of receipts
    #[command(subcommand)]
    Log(commands::log::Command),
}

pub fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => {
            let _ = error.print();
            // Not clap's 2, which `task done` gives for "repair it".
            return u8::from(error.use_stderr()).into();
        }
    };
    let done = |()| ExitCode::SUCCESS;
    let run = async {
        match command {
            Command::Up(args) => up::run(args).await.map(done),
            Command::Serve(args) => serve::run(args).await.map(done),
            Command::Migrate(args) => migrate::run(args).await.map(done),
            Command::Runner(args) => runner::run(args).await.map(done),
            Command::Executor(args) => runner::execute(args).await.map(done),
            Command::Task(args) => commands::task::run(args).await,
            Command::Compare(args) => commands::compare::run(args).await,
            Command::Demo(server) => commands::demo::run(server).await,
            Command::Catalog(command) => commands::catalog::run(command).await,
            Command::Profile(command) => commands::profile::run(command).await,
            Command::Receipt(command) => commands::receipt::run(command),
            Command::Log(command) => commands::log::run(command).await,
        }
    };
    let outcome = tokio::runtime::Runtime::new()
        .map_err(anyhow::Error::from)
        .and_then(|runtime| {
            let outcome = runtime.block_on(run);
            runtime.shutdown_background();
            outcome
        });
    outcome.unwrap_or_else(|error| {
        terminal::print_notice(&format!("muster: {error:#}"));
        ExitCode::FAILURE
    })
}
