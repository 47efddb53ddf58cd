//! `muster task`: the arguments of its subcommands, and which function runs each.

mod checkout;
mod done;
mod init;
mod manage;
mod output;
mod sealing;
mod waiting;

use std::process::ExitCode;

use anyhow::Result;

use self::output::Format;
use crate::api::{
    credentials::ServerArgs,
    tasks::{Decision, DecisionKind},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
    /// Print the server's reply as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a starting task file for the project in this folder
    Init(init::Args),
    /// Create a task from a TOML or JSON file, and try its baseline (an owner's command)
    New(manage::NewArgs),
    /// Take a task (an agent's command)
    Take {
        /// Default: the task last created here
        task: Option<String>,
        /// First register an agent of this name, and save its key as the profile `agent`
        #[arg(long, value_name = "NAME")]
        register: Option<String>,
    },
    /// Claim that HEAD completes the task, and wait for the verdict (an agent's command)
    #[command(after_help = done::EXIT_STATUS_HELP)]
    Done(done::Args),
    /// Show a task and its latest verification
    Show { task: Option<String> },
    /// Accept, reject or cancel a task, or dismiss its mismatch (a person's command)
    Decide {
        task: String,
        /// accept, reject, cancel or dismiss_mismatch
        decision: DecisionKind,
        /// Why. It goes into the receipt
        #[arg(long)]
        reason: String,
    },
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let server = &args.server;
    let format = if args.json {
        Format::Json
    } else {
        Format::Text
    };

    match args.command {
        Command::Init(args) => init::run(&args, format)?,
        Command::New(args) => manage::create(server, &args, format).await?,
        Command::Take { task, register } => manage::take(server, task, register, format).await?,
        Command::Done(args) => return done::run(server, args, format).await,
        Command::Show { task } => manage::show(server, task, format).await?,
        Command::Decide {
            task,
            decision,
            reason,
        } => {
            let decision = Decision { decision, reason };
            manage::decide(server, task, &decision, format).await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
