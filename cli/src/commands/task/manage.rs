//! `muster task new`, `take`, `release`, `show` and `decide`, which each end by printing the task.

use std::path::PathBuf;

use anyhow::Result;

use super::sealing;
use crate::{
    api::{
        client::Reply,
        credentials::ServerArgs,
        error::code_of,
        tasks::{Decision, Task},
    },
    checkout,
    claiming::{
        output::{self, Format},
        waiting,
    },
    files::read_request_body,
    terminal::{print_notice, say},
};

const HOW_TO_AMEND: &str =
    "A task never changes. To put that right, edit its file and create another.";

#[derive(clap::Args)]
pub struct NewArgs {
    file: PathBuf,
    /// Pin the baseline, but do not try the setup and the checks on it
    #[arg(long)]
    no_wait: bool,
    /// Tests that the work must pass and the agent cannot read, laid out as in the project
    #[arg(long, value_name = "DIR")]
    seal: Option<PathBuf>,
}

pub async fn create(server: &ServerArgs, args: &NewArgs, format: Format) -> Result<()> {
    let mut body = read_request_body(&args.file)?;
    if let Some(dir) = &args.seal {
        body = sealing::add_sealed_files(&body, dir)?;
    }
    let client = server.owner_client()?;

    let id = client.create_task(&body).await?.task_id;
    checkout::remember_task(&id);
    let mut task = waiting::for_baseline(&client, &id).await?;

    // The task exists whatever becomes of its trial, so the command succeeds.
    if !args.no_wait {
        match waiting::for_trial(&client, &id).await {
            Ok(tried) => task = tried,
            Err(error) => print_notice(&format!("The baseline was not tried: {error:#}")),
        }
    }

    print(&task, format);
    if format == Format::Text {
        print_trial(&task.body);
        say!(
            "\nAn agent takes it with: muster task take {}",
            task.body.task_id
        );
    }
    Ok(())
}

pub async fn take(
    server: &ServerArgs,
    named_task: Option<String>,
    new_agent_name: Option<String>,
    format: Format,
) -> Result<()> {
    let id = checkout::task_id(named_task)?;
    let client = match new_agent_name {
        Some(name) => server.register_agent(&name).await?,
        None => server.agent_client()?,
    };

    // A template's task gets its baseline with its first claim at the latest.
    if client.task(&id).await?.body.policy.template.is_none() {
        waiting::for_baseline(&client, &id).await?;
    }
    let task = client.take_task(&id).await?;
    checkout::remember_task(&id);

    print(&task, format);
    if format == Format::Text {
        say!(
            "\nDo the work, commit it, and run: muster task done {}",
            task.body.task_id
        );
    }
    Ok(())
}

pub async fn release(
    server: &ServerArgs,
    named_task: Option<String>,
    reason: Option<String>,
    format: Format,
) -> Result<()> {
    let id = checkout::task_id(named_task)?;
    let task = server
        .any_client()?
        .release_task(&id, reason.as_deref())
        .await?;

    print(&task, format);
    Ok(())
}

pub async fn show(server: &ServerArgs, named_task: Option<String>, format: Format) -> Result<()> {
    let id = checkout::task_id(named_task)?;
    let client = server.any_client()?;

    let mut task = client.task(&id).await?;
    if let Some(latest) = task.body.verifications.last_mut() {
        client.read_failures(latest).await;
    }

    print(&task, format);
    if format == Format::Text && task.body.verifications.is_empty() {
        print_trial(&task.body);
    }
    Ok(())
}

pub async fn decide(
    server: &ServerArgs,
    named_task: String,
    decision: &Decision,
    format: Format,
) -> Result<()> {
    let id = checkout::task_id(Some(named_task))?;
    let client = server.owner_client()?;

    let task = match client.decide_task(&id, decision).await {
        Err(error) if code_of(&error) == Some("permission_denied") => {
            let advice = "`muster profile add owner --role person` makes a person's key";
            return Err(error.context(format!("cannot decide; {advice}")));
        }
        decided => decided?,
    };

    print(&task, format);
    Ok(())
}

/// Prints a task and its latest verification.
fn print(task: &Reply<Task>, format: Format) {
    if format == Format::Json {
        say!("{}", task.json);
        return;
    }

    say!("{}", output::describe_task(&task.body));
    if let Some(latest) = task.body.verifications.last() {
        say!("\n{}", output::describe_verification(latest));
        say!("That is the verification {}.", latest.verification_id);
    }
}

fn print_trial(task: &Task) {
    if let Some(trial) = &task.trial {
        say!("\n{}", output::describe_trial(trial, HOW_TO_AMEND));
    }
}
