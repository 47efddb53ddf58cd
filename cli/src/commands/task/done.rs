//! `muster task done`, whose exit status can gate CI or a coding agent's stop hook.

use std::{
    collections::HashSet,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::{Value, json};

use super::{checkout, show};
use crate::api::client::Client;
use crate::commands::{each, printable, say, text};

pub const EXIT_CODES: &str = "Exit status:
  0  the task stands as verified or accepted
  1  the command itself failed
  2  repair it: a check failed, or the work is not committed
  3  wait for a person
  4  not checked, or not yet
  5  a person rejected or cancelled the task";

const REPAIR: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    /// Default: the task last taken here
    task: Option<String>,
    /// Say that an obligation holds (ID), or what its value is (ID=VALUE). One that is contradicted is a MISMATCH
    #[arg(long = "assert", value_name = "ID[=VALUE]")]
    asserts: Vec<String>,
    /// What was done
    #[arg(long)]
    summary: Option<String>,
    /// The name of this agent's configuration, for comparisons
    #[arg(long)]
    candidate: Option<String>,
    /// What the work cost
    #[arg(long)]
    cost_usd: Option<f64>,
    /// How many seconds to wait for the verdict
    #[arg(long, default_value_t = 1800, value_name = "SECONDS")]
    wait: u32,
}

pub async fn run(args: Args, api: &Client, json: bool) -> Result<ExitCode> {
    let path = format!("/tasks/{}", checkout::task(args.task.clone())?);
    let task = api.get(&path).await?;
    if ["accepted", "rejected", "cancelled"].contains(&text(&task["standing"])) {
        if json {
            say!("{task}")
        } else {
            show::task(&task)
        }
        return Ok(exit_code(&task));
    }
    let commit = task["repo"]
        .is_string()
        .then(|| checkout::git(&["rev-parse", "HEAD"]))
        .transpose()?;
    if let Some(problem) = commit
        .as_deref()
        .map(|commit| uncommitted(commit, &task))
        .transpose()?
        .flatten()
    {
        eprintln!("{}", printable(&problem));
        if json {
            say!(
                "{}",
                json!({"error": {"code": "not_committed", "message": problem}})
            );
        }
        return Ok(REPAIR.into());
    }

    let asserts = args.asserts.iter().map(|said| {
        said.split_once('=')
            .map_or((&said[..], true.into()), |(id, value)| (id, value.into()))
    });
    let claim = json!({
        "commit": commit, "asserts": asserts.collect::<Vec<(_, Value)>>().into_iter().collect::<Value>(), "boundary": muster_runner::boundary(),
        "summary": args.summary, "candidate": args.candidate, "cost_usd": args.cost_usd,
    });
    // A hook may call again and again. Only a new commit, or a result that another look could change, is a new claim.
    let repeats = |latest: &&Value| {
        let same = ["commit", "asserts", "candidate"]
            .iter()
            .all(|field| latest["claim"][field] == claim[field]);
        same && (latest["verdict"] == "PASS"
            || latest["verdict"] == "PENDING"
            || latest["running"] == true)
    };
    let claimed = match each(&task["verifications"]).last().filter(repeats) {
        Some(latest) => latest.clone(),
        None => {
            api.post_idempotent(&format!("{path}/claims"), &claim.to_string())
                .await?
        }
    };
    let verification = verdict(
        api,
        text(&claimed["verification_id"]),
        Duration::from_secs(args.wait.into()),
    )
    .await?;
    if json {
        say!("{verification}");
    } else {
        show::verification(&verification);
        say!(
            "\nThe task stands as {}. {}",
            text(&verification["standing"]),
            text(&verification["standing_reason"])
        );
    }
    // The verdict stands whether or not its receipt can be saved here.
    match save_receipt(api, &verification).await {
        Ok(command) if !json => say!("Check its receipt offline: {command}"),
        Ok(_) => {}
        Err(error) => eprintln!(
            "The receipt was not saved: {}",
            printable(&format!("{error:#}"))
        ),
    }
    Ok(exit_code(&verification))
}

/// Why HEAD is not the work.
fn uncommitted(commit: &str, task: &Value) -> Result<Option<String>> {
    let dirty = checkout::git(&["status", "--porcelain", "--untracked-files=normal"])?;
    Ok(
        match dirty.lines().take(20).collect::<Vec<_>>().join("\n") {
            files if !files.is_empty() => Some(format!(
                "Only a commit can be checked. Commit, remove or ignore these first:\n{files}"
            )),
            _ if task["baseline"]["commit"] == commit => {
                Some("HEAD is still the task's baseline. Do the work and commit it.".into())
            }
            _ => None,
        },
    )
}

/// Waits, and says on standard error what each check came to as it does.
async fn verdict(api: &Client, id: &str, timeout: Duration) -> Result<Value> {
    let (started, mut told, mut wait) = (Instant::now(), HashSet::new(), 0);
    loop {
        let verification = api
            .get(&format!("/verifications/{id}?wait_seconds={wait}"))
            .await?;
        if verification["running"] != true || started.elapsed() >= timeout {
            return Ok(verification);
        }
        let waiting = each(&verification["checks"])
            .filter(|check| check["verdict"] == "PENDING")
            .map(|check| text(&check["obligation_id"]));
        let progress = format!("Checking {}…", waiting.collect::<Vec<_>>().join(", "));
        let retries = each(&verification["broken_attempts"])
            .map(|why| format!("Trying again, because {}", text(why)));
        for line in retries
            .chain([progress])
            .filter(|line| told.insert(line.clone()))
        {
            eprintln!("{}", printable(&line));
        }
        wait = 2;
    }
}

async fn save_receipt(api: &Client, verification: &Value) -> Result<String> {
    let (receipt, key) = (checkout::note("receipt.json")?, checkout::note("key.json")?);
    std::fs::write(
        &receipt,
        api.get(&format!("/receipts/{}", text(&verification["receipt_id"])))
            .await?
            .to_string(),
    )?;
    std::fs::write(&key, api.get("/log/key").await?.to_string())?;
    Ok(format!(
        "muster receipt verify {} --key {}",
        receipt.display(),
        key.display()
    ))
}

fn exit_code(of: &Value) -> ExitCode {
    ExitCode::from(match text(&of["standing"]) {
        "verified" | "accepted" => 0,
        "returned" => REPAIR,
        "needs_decision" => 3,
        "rejected" | "cancelled" => 5,
        _ => 4,
    })
}
