//! `muster template put`: writes or reads a policy, chooses its baseline, stores it and tries it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::describe;
use crate::{
    api::{
        client::{Client, Reply},
        credentials::is_on_this_machine,
        templates::{self, Template},
    },
    checkout::{
        self, git,
        remotes::{self, Upstream},
    },
    claiming::{
        output::{self, Format},
        waiting,
    },
    commands::task::init::{self, Choices},
    files::read_request_body,
    terminal::{print_notice, say},
};

/// The title of a task whose agent gives none.
const DEFAULT_TITLE: &str = "Keep the checks passing";

const HOW_TO_AMEND: &str = "\
    To put that right, write a file with `muster task init --no-proof --allow-failing`, edit it, \
    and give it to `muster template put --file`.";

#[derive(clap::Args, Default)]
pub struct Args {
    /// Default: the name of the repository
    name: Option<String>,
    /// A task file to use, in place of what the project shows
    #[arg(long, conflicts_with_all = ["proof", "no_failing", "framework"])]
    file: Option<PathBuf>,
    /// Ask that some test fails without each change, and passes with it
    #[arg(long)]
    proof: bool,
    /// Do not let the tests that fail before a change go on failing
    #[arg(long)]
    no_failing: bool,
    /// The tests to run, in a project that has several kinds
    #[arg(long, value_parser = init::framework_names())]
    framework: Option<String>,
    /// Do not try the setup and the checks
    #[arg(long)]
    no_wait: bool,
}

type Policy = Map<String, Value>;

pub async fn run(client: &Client, args: &Args, format: Format) -> Result<()> {
    let upstream = Upstream::find();
    let name = match &args.name {
        Some(name) => name.clone(),
        None => default_name(upstream.as_ref())?,
    };

    let template = match &args.file {
        Some(file) => store(client, &name, &read_policy(file, upstream.as_ref())?).await?,
        None => {
            let policy = draft_policy(args, format)?;
            store_drafted(client, &name, policy, upstream.as_ref()).await?
        }
    };

    match format {
        Format::Json => say!("{}", template.json),
        Format::Text => say!("{}", describe(&template.body)),
    }
    if args.no_wait {
        return Ok(());
    }

    // The template is stored whatever becomes of its trial, so the command succeeds.
    match waiting::for_trial(client, &template.body.trial_task_id).await {
        Ok(tried) => {
            if let Some(trial) = tried.body.trial.filter(|_| format == Format::Text) {
                say!("\n{}", output::describe_trial(&trial, HOW_TO_AMEND));
            }
        }
        Err(error) => print_notice(&format!("The template was not tried: {error:#}")),
    }
    Ok(())
}

/// The repository's name, with the project's folder if it is not at the root.
fn default_name(upstream: Option<&Upstream>) -> Result<String> {
    let location = match upstream {
        Some(upstream) => upstream.location.clone(),
        None => checkout::root()?,
    };
    let location = location.trim_end_matches(".git").trim_end_matches('/');
    let repository = location.rsplit(['/', ':']).next().unwrap_or_default();
    let dir = git(&["rev-parse", "--show-prefix"])?;

    let name = format!("{repository}/{dir}").replace(|one| !templates::is_for_name(one), "-");
    Ok(name.trim_matches(['-', '.', '_']).into())
}

fn draft_policy(args: &Args, format: Format) -> Result<Policy> {
    let draft = init::draft(&Choices {
        title: DEFAULT_TITLE,
        framework: args.framework.as_deref(),
        follows: None,
        must_fix: &[],
        allow_failing: !args.no_failing,
        proof: args.proof,
    })?;

    if format == Format::Text {
        say!("{}\n", draft.found.join("\n"));
    }
    Ok(toml::from_str(&draft.text)?)
}

/// Reads a task file, and gives it a baseline if it has none that a template can use.
fn read_policy(file: &Path, upstream: Option<&Upstream>) -> Result<Policy> {
    let mut policy: Policy = serde_json::from_str(&read_request_body(file)?)
        .with_context(|| format!("{} is not a task file", file.display()))?;

    if policy.get("follow_ref") == Some(&Value::Bool(true)) {
        return Ok(policy);
    }
    let text = |key: &str| policy.get(key).and_then(Value::as_str).map(String::from);
    let repo = text("repo").map_or_else(checkout::root, Ok)?;
    let reference = text("ref");
    let may_follow = reference.is_none() && !policy.contains_key("follow_ref");

    match upstream {
        Some(upstream) if may_follow && remotes::is_this_clone(&repo) => {
            follow(&mut policy, &repo, &upstream.tracking_ref);
        }
        Some(upstream) if may_follow && remotes::is_related(&repo) => {
            follow(&mut policy, &repo, &upstream.branch);
        }
        _ => {
            // The server says what is wrong with a `ref` that this clone cannot resolve.
            let reference = reference.unwrap_or_else(|| "HEAD".into());
            let commit = checkout::commit_of(&reference).unwrap_or(reference);
            policy.insert("repo".into(), repo.into());
            policy.insert("ref".into(), commit.into());
        }
    }
    Ok(policy)
}

/// Follows the upstream branch at its source, where no agent on this machine can move it. Only if
/// the runner cannot fetch from there does the template read this clone.
async fn store_drafted(
    client: &Client,
    name: &str,
    mut policy: Policy,
    upstream: Option<&Upstream>,
) -> Result<Reply<Template>> {
    let Some(upstream) = upstream else {
        policy.insert("ref".into(), checkout::commit_of("HEAD")?.into());
        return store(client, name, &policy).await;
    };

    follow(&mut policy, &upstream.location, &upstream.branch);
    let error = match store(client, name, &policy).await {
        Err(error) if is_on_this_machine(client.server_url()) => error,
        stored => return stored,
    };

    print_notice(&format!(
        "{error:#}\n\
         So the template reads this clone's {}, which an agent that works here could move. \
         To gate pull requests, give the runner a credential for {}, and run this again.\n",
        upstream.tracking_ref, upstream.location
    ));
    follow(&mut policy, &checkout::root()?, &upstream.tracking_ref);
    store(client, name, &policy).await
}

fn follow(policy: &mut Policy, repo: &str, branch: &str) {
    policy.insert("repo".into(), repo.into());
    policy.insert("ref".into(), branch.into());
    policy.insert("follow_ref".into(), true.into());
}

/// Stores the template, and waits until a runner has shown that it can read the repository.
async fn store(client: &Client, name: &str, policy: &Policy) -> Result<Reply<Template>> {
    let template = client
        .put_template(name, &serde_json::to_string(policy)?)
        .await?;
    let trial_task = &template.body.trial_task_id;

    // The template may be as it was, and the runner or the branch may have changed since.
    client.capture_baseline(trial_task).await?;
    waiting::for_baseline(client, trial_task)
        .await
        .with_context(|| format!("the template {name} is stored, but a runner cannot use it"))?;
    Ok(template)
}
