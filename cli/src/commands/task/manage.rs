//! `muster task new`, `take`, `show` and `decide`, which each end by printing the task.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};

use super::{
    checkout,
    output::{self, Format},
};
use crate::{
    api::{
        client::{Client, Reply},
        credentials::ServerArgs,
        ids::TaskId,
        tasks::{Decision, Task},
    },
    files::read_request_body,
    terminal::say,
};

/// How long a runner gets to pin a task's baseline.
const BASELINE_TIMEOUT: Duration = Duration::from_secs(120);
/// The first pause between looks at the baseline. Each later one is twice as long.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// The pause before which the user is told why the command is waiting.
const ANNOUNCED_PAUSE: Duration = Duration::from_millis(800);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub async fn create(server: &ServerArgs, file: &Path, format: Format) -> Result<()> {
    let body = read_request_body(file)?;
    let client = server.owner_client()?;

    let id = client.create_task(&body).await?.task_id;
    checkout::remember_task(&id);
    let task = wait_for_baseline(&client, &id).await?;

    print(&task, format);
    if format == Format::Text {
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

    wait_for_baseline(&client, &id).await?;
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

pub async fn show(server: &ServerArgs, named_task: Option<String>, format: Format) -> Result<()> {
    let id = checkout::task_id(named_task)?;
    let client = server.agent_client().or_else(|_| server.owner_client())?;

    print(&client.task(&id).await?, format);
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

    let task = client
        .decide_task(&id, decision)
        .await
        .context("cannot decide; `muster profile add owner --role person` makes a person's key")?;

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
    }
}

/// Waits until a runner has pinned the task's baseline, if the task needs one.
async fn wait_for_baseline(client: &Client, id: &TaskId) -> Result<Reply<Task>> {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;

    loop {
        let task = client.task(id).await?;
        let baseline = match &task.body.baseline {
            Some(baseline) if !baseline.pinned => baseline,
            _ => return Ok(task),
        };

        if let Some(problem) = &baseline.problem {
            bail!("task {id} has no baseline: {problem}");
        }
        if started.elapsed() > BASELINE_TIMEOUT {
            bail!("task {id} still has no baseline; is a runner running?");
        }
        if pause == ANNOUNCED_PAUSE {
            eprintln!("Waiting for a runner to pin the baseline…");
        }

        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
