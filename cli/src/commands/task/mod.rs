//! `muster task`.

mod checkout;
mod done;
mod init;
mod show;

use std::{
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::api::client::Client;
use crate::commands::{each, profile::ServerArgs, request_file, say, text};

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
    /// Write a starting task file for this Rust, Python or Node repository
    Init {
        #[arg(default_value = "muster-task.toml")]
        file: PathBuf,
        /// What is to be done
        #[arg(long)]
        title: Option<String>,
    },
    /// Create a task from a TOML or JSON file, and wait for its baseline (an owner's command)
    New { file: PathBuf },
    /// Take a task (an agent's command)
    Take {
        /// Default: the task last created here
        task: Option<String>,
        /// First register an agent of this name, and save its key as the profile `agent`
        #[arg(long, value_name = "NAME")]
        register: Option<String>,
    },
    /// Claim that HEAD completes the task, and wait for the verdict (an agent's command)
    #[command(after_help = done::EXIT_CODES)]
    Done(done::Args),
    /// Show a task and its latest verification
    Show { task: Option<String> },
    /// Accept, reject or cancel a task, or dismiss its mismatch (a person's command)
    Decide {
        task: String,
        /// accept, reject, cancel or dismiss_mismatch
        decision: String,
        /// Why. It goes into the receipt
        #[arg(long)]
        reason: String,
    },
}

pub async fn run(
    Args {
        command,
        server,
        json,
    }: Args,
) -> Result<ExitCode> {
    let (task, next) = match command {
        Command::Init { file, title } => {
            init::write(&file, title)?;
            match json {
                true => say!("{}", json!({"file": file})),
                false => say!(
                    "Wrote {0}. Read it, then run: muster task new {0}",
                    file.display()
                ),
            }
            return Ok(ExitCode::SUCCESS);
        }
        Command::Done(args) => return done::run(args, &server.as_agent()?, json).await,
        Command::New { file } => {
            let (body, api) = (request_file(&file)?, server.as_owner()?);
            let created = api.post_idempotent("/tasks", &body).await?;
            checkout::remember(text(&created["task_id"]));
            (
                pinned(&api, text(&created["task_id"])).await?,
                "An agent takes it with: muster task take",
            )
        }
        Command::Take { task, register } => {
            let id = checkout::task(task)?;
            let api = if let Some(name) = register {
                server.register(&name).await?
            } else {
                server.as_agent()?
            };
            pinned(&api, &id).await?;
            let taken = api.post(&format!("/tasks/{id}/take"), "{}").await?;
            checkout::remember(&id);
            (taken, "Do the work, commit it, and run: muster task done")
        }
        Command::Show { task } => {
            let path = format!("/tasks/{}", checkout::task(task)?);
            (
                server
                    .as_agent()
                    .or_else(|_| server.as_owner())?
                    .get(&path)
                    .await?,
                "",
            )
        }
        Command::Decide {
            task,
            decision,
            reason,
        } => {
            let (path, body) = (
                format!("/tasks/{}/decision", checkout::task(Some(task))?),
                json!({"decision": decision, "reason": reason}),
            );
            let decided = server.as_owner()?.post(&path, &body.to_string()).await;
            (
                decided.context(
                    "cannot decide; `muster profile add owner --role person` makes a person's key",
                )?,
                "",
            )
        }
    };
    if json {
        say!("{task}");
        return Ok(ExitCode::SUCCESS);
    }
    show::task(&task);
    each(&task["verifications"])
        .last()
        .into_iter()
        .for_each(show::verification);
    if !next.is_empty() {
        say!("\n{next} {}", text(&task["task_id"]));
    }
    Ok(ExitCode::SUCCESS)
}

/// Waits until a runner has pinned the task's baseline, if it needs one.
async fn pinned(api: &Client, id: &str) -> Result<Value> {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(100));
    loop {
        let task = api.get(&format!("/tasks/{id}")).await?;
        match &task["baseline"] {
            baseline if baseline["pinned"] != false => return Ok(task),
            baseline if baseline["problem"].is_string() => {
                bail!("task {id} has no baseline: {}", text(&baseline["problem"]))
            }
            _ if started.elapsed() > Duration::from_secs(120) => {
                bail!("task {id} still has no baseline; is a runner running?")
            }
            _ if pause == Duration::from_millis(800) => {
                eprintln!("Waiting for a runner to pin the baseline…")
            }
            _ => {}
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_secs(2));
    }
}
