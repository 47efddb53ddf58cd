//! The `muster` command, and the launcher for Postgres and Redis that it shares with the tests.

mod client;
pub mod local;
mod migrate;
mod process;
mod runner;
mod serve;
mod settings;
mod up;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    Task(client::task::Args),
    /// Compare two agent configurations on a suite of tasks
    Compare(client::compare::Args),
    /// Fill a server with a sample fleet
    Demo(client::profiles::Server),
    /// Work with the catalog of skills and tools
    #[command(subcommand)]
    Catalog(client::catalog::Command),
    /// Keep keys under names
    #[command(subcommand)]
    Profile(client::profiles::Command),
    /// Work with receipts
    #[command(subcommand)]
    Receipt(client::receipt::Command),
    /// Work with the log of receipts
    #[command(subcommand)]
    Log(client::log::Command),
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
            Command::Task(args) => client::task::run(args).await,
            Command::Compare(args) => client::compare::run(args).await,
            Command::Demo(server) => client::demo::run(server).await,
            Command::Catalog(command) => client::catalog::run(command).await,
            Command::Profile(command) => client::profiles::run(command).await,
            Command::Receipt(command) => client::receipt::run(command),
            Command::Log(command) => client::log::run(command).await,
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
        eprintln!("muster: {}", client::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}
