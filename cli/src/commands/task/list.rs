//! `muster task list`.

use anyhow::Result;

use crate::{
    api::{credentials::ServerArgs, tasks::Task},
    claiming::output::Format,
    terminal::{quote_later_lines, say},
};

#[derive(clap::Args)]
pub struct Args {
    /// Only tasks that stand so, such as open, returned or needs_decision
    #[arg(long)]
    standing: Option<String>,
    /// Only tasks that were opened from this template
    #[arg(long, value_name = "NAME")]
    template: Option<String>,
    /// Only tasks that were opened for this branch
    #[arg(long)]
    branch: Option<String>,
    /// Use an owner's key, and so list every agent's tasks
    #[arg(long)]
    all: bool,
    /// How many to list, up to 1000
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: u16,
}

pub async fn run(server: &ServerArgs, args: &Args, format: Format) -> Result<()> {
    let client = if args.all {
        server.owner_client()?
    } else {
        server.any_client()?
    };

    // The server reads an empty filter as none.
    let page = client
        .list_tasks(&[
            ("standing", args.standing.as_deref().unwrap_or_default()),
            ("template", args.template.as_deref().unwrap_or_default()),
            ("branch", args.branch.as_deref().unwrap_or_default()),
            ("page_size", &args.limit.to_string()),
        ])
        .await?;

    if format == Format::Json {
        say!("{}", page.json);
        return Ok(());
    }

    for task in &page.body.tasks {
        say!("{}", quote_later_lines(&row(task)));
    }
    if page.body.tasks.is_empty() {
        say!("There is no such task.");
    }
    if !page.body.next_page_token.is_empty() {
        say!("There are older ones too, which a higher --limit lists.");
    }
    Ok(())
}

fn row(task: &Task) -> String {
    let row = format!(
        "{}  {:<14}  {}",
        task.task_id, task.standing, task.policy.title
    );
    match &task.policy.branch {
        Some(branch) => format!("{row} ({branch})"),
        None => row,
    }
}
