//! `muster check`: opens a task from a template, claims it and waits, as a gate for pull requests.

mod summary;

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use crate::{
    api::{credentials::ServerArgs, tasks::Claim},
    checkout::{self, git},
    claiming::{
        outcome::Outcome,
        output::Format,
        report,
        submit::Submission,
        templates::{self, About},
        work::{self, Work},
    },
    terminal::{print_notice, say},
};

#[derive(clap::Args)]
pub struct Args {
    /// Default: the one for this repository
    #[arg(long, value_name = "NAME")]
    template: Option<String>,
    /// The commit to judge, which must be pushed [default: HEAD]
    #[arg(long, conflicts_with = "worktree")]
    commit: Option<String>,
    /// Judge the files as they are, whether or not they are committed and pushed
    #[arg(long)]
    worktree: bool,
    /// The branch or pull request that holds the work [default: the current branch]
    #[arg(long)]
    branch: Option<String>,
    /// The task's title [default: the commit's subject]
    #[arg(long)]
    title: Option<String>,
    /// The task's description
    #[arg(long)]
    description: Option<String>,
    /// Why no test can show the change. Where proof is asked for, a person then decides
    #[arg(long, value_name = "REASON")]
    unproved: Option<String>,
    /// Run the checks again, although they have failed on these very files
    #[arg(long)]
    again: bool,
    /// A file to which the verdict is added, in Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// How many seconds to wait for the verdict
    #[arg(long, default_value_t = 1800, value_name = "SECONDS")]
    wait: u32,
    /// Unless there is an agent's key, register an agent of this name as the profile `agent`
    #[arg(long, value_name = "NAME")]
    register: Option<String>,
    /// Print the server's reply as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let format = Format::of_flag(args.json);

    let work = match &args.commit {
        Some(commit) => Work::at(commit)?,
        None if args.worktree => Work::of_worktree()?,
        None => {
            if let Some(problem) = work::uncommitted_files()? {
                report::no_claim("not_committed", &problem, format);
                return Ok(Outcome::Repair.into());
            }
            Work::at("HEAD")?
        }
    };

    let client = match (args.server.agent_client(), &args.register) {
        (Err(_), Some(name)) => args.server.register_agent(name).await?,
        (client, _) => client?,
    };
    let template = templates::find(&client, args.template.as_deref())
        .await?
        .context(
            "this repository has no template; an owner stores one with `muster template put`",
        )?;

    let submission = Submission {
        client: &client,
        work: Some(&work),
        claim: Claim {
            commit: Some(work.commit.clone()),
            boundary: Some(muster_runner::boundary()),
            unproved: args.unproved.clone(),
            ..Claim::default()
        },
        again: args.again,
        deadline: Instant::now() + Duration::from_secs(args.wait.into()),
    };

    let subject = git(&[
        "log",
        "-1",
        "--no-show-signature",
        "--format=%s",
        &work.commit,
    ])
    .ok();
    let branch = args.branch.clone().or_else(checkout::branch);
    let about = About {
        title: args.title.as_deref().or(subject.as_deref()),
        description: args.description.as_deref(),
        branch: branch.as_deref(),
    };

    let answer = templates::submit(&submission, &work, &template, &about).await?;
    let outcome = report::verdict(&client, &answer, format).await;
    if format == Format::Text {
        say!(
            "Read more: muster task show {}",
            answer.verification.body.task_id
        );
    }

    // The verdict stands whether or not its summary can be written.
    if let Some(file) = &args.summary
        && let Err(error) = append(file, &summary::markdown(&answer, client.server_url()))
    {
        print_notice(&format!("{} was not written: {error}", file.display()));
    }
    Ok(outcome.into())
}

fn append(path: &Path, text: &str) -> std::io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(text.as_bytes())
}
