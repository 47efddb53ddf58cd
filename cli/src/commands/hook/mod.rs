//! `muster hook`: what a coding agent's client runs at the start and the end of each turn.
//!
//! It always exits with 0 and prints one JSON object, so that no fault of its own holds anyone up.

mod reply;
mod session;
mod stop;
mod target;

use std::{
    env,
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};
use serde::Deserialize;

use self::{reply::Reply, session::Sessions};
use crate::{
    api::credentials::ServerArgs,
    checkout::{self, remotes, snapshot::Snapshot},
    coding_clients::ClientName,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The client that runs the hook, so that a message can be shown to its user
    #[arg(long, global = true)]
    client: Option<ClientName>,
    /// Do nothing outside this repository
    #[arg(long, global = true, value_name = "DIR")]
    only_in: Option<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

impl Args {
    fn is_for_here(&self) -> bool {
        // Copilot CLI also runs the hooks that it finds in Claude Code's settings.
        let is_in_copilot = env::var_os("COPILOT_CLI").is_some();
        if is_in_copilot && self.client == Some(ClientName::Claude) {
            return false;
        }

        let only_in = self.only_in.as_deref();
        only_in.is_none_or(|dir| remotes::is_this_clone(&dir.display().to_string()))
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// Note how the files are, so that a turn which changes none makes no claim
    Start,
    /// Have the files checked if the turn changed them, and send the agent back if they fail
    Stop(stop::Args),
}

/// What a client sends on standard input.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(alias = "sessionId")]
    session_id: String,
    cwd: Option<PathBuf>,
}

pub async fn run(args: Args) -> ExitCode {
    let reply = match respond(&args).await {
        Ok(reply) => reply,
        Err(error) if matches!(args.command, Command::Stop(_)) => Reply::unchecked(&error),
        Err(_) => Reply::Silent,
    };

    reply.print(args.client);
    ExitCode::SUCCESS
}

async fn respond(args: &Args) -> Result<Reply> {
    let event = read_event();
    if let Some(dir) = &event.cwd {
        env::set_current_dir(dir).with_context(|| format!("cannot enter {}", dir.display()))?;
    }
    if checkout::commit_of("HEAD").is_err() || !args.is_for_here() {
        return Ok(Reply::Silent);
    }

    let snapshot = Snapshot::take()?;
    match &args.command {
        Command::Start => {
            Sessions::update(&event.session_id, |session| {
                session.start_turn(snapshot.tree)
            })?;
            Ok(Reply::Silent)
        }
        Command::Stop(options) => {
            stop::run(&args.server, options, &event.session_id, &snapshot).await
        }
    }
}

/// Input that cannot be read counts as an event with no session, in the current folder.
fn read_event() -> Event {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Event::default();
    }

    // Only the first value is read, in case the client keeps the pipe open.
    let mut input = serde_json::Deserializer::from_reader(stdin.lock());
    Event::deserialize(&mut input).unwrap_or_default()
}
