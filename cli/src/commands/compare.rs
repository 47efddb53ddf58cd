//! `muster compare`.

use std::process::ExitCode;

use anyhow::Result;

use super::{each, profile::ServerArgs, say, text};

#[derive(clap::Args)]
pub struct Args {
    /// The suite of tasks
    suite: String,
    /// The candidate that is in use
    baseline: String,
    /// The candidate that would replace it
    candidate: String,
    #[command(flatten)]
    server: ServerArgs,
    /// Print the server's reply as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let pairs = [
        ("suite", &args.suite),
        ("baseline", &args.baseline),
        ("candidate", &args.candidate),
    ];
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish();
    let found = args
        .server
        .as_owner()?
        .get(&format!("/comparisons?{query}"))
        .await?;
    if args.json {
        say!("{found}");
        return Ok(ExitCode::SUCCESS);
    }
    say!("{}: {}", text(&found["answer"]), text(&found["reason"]));
    for score in [&found["baseline"], &found["candidate"]] {
        let [rate, low, high] = ["pass_rate", "pass_rate_low", "pass_rate_high"]
            .map(|field| 100.0 * score[field].as_f64().unwrap_or(0.0));
        let cost = score["cost_per_pass_usd"]
            .as_f64()
            .map(|cost| format!(", ${cost:.2} a pass"))
            .unwrap_or_default();
        let (name, passed, tasks, unchecked) = (
            text(&score["name"]),
            &score["passed"],
            &found["tasks"],
            &score["not_checked"],
        );
        say!(
            "  {name}: {passed} of {tasks} passed, {rate:.0}% ({low:.0}% to {high:.0}%), {unchecked} not checked{cost}"
        );
    }
    for regression in each(&found["regressions"]) {
        say!(
            "  regressed: {} ({}, task {})",
            text(&regression["title"]),
            text(&regression["verdict"]),
            text(&regression["task_id"])
        );
    }
    Ok(ExitCode::SUCCESS)
}
