//! `muster compare`: shows how two agent configurations did on a suite of tasks.

use std::process::ExitCode;

use anyhow::Result;

use crate::{
    api::{
        comparisons::{Comparison, ComparisonQuery, Score},
        credentials::ServerArgs,
    },
    terminal::say,
};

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
    let query = ComparisonQuery {
        suite: &args.suite,
        baseline: &args.baseline,
        candidate: &args.candidate,
    };
    let reply = args.server.owner_client()?.compare(&query).await?;

    if args.json {
        say!("{}", reply.json);
    } else {
        say!("{}", describe(&reply.body));
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(comparison: &Comparison) -> String {
    let mut lines = vec![
        format!("{}: {}", comparison.answer, comparison.reason),
        score_line(&comparison.baseline, comparison.tasks),
        score_line(&comparison.candidate, comparison.tasks),
    ];

    for regression in &comparison.regressions {
        lines.push(format!(
            "  regressed: {} ({}, task {})",
            regression.title, regression.verdict, regression.task_id
        ));
    }
    lines.join("\n")
}

fn score_line(score: &Score, tasks: u32) -> String {
    let cost = match score.cost_per_pass_usd {
        Some(cost) => format!(", ${cost:.2} a pass"),
        None => String::new(),
    };

    format!(
        "  {name}: {passed} of {tasks} passed, {rate} ({low} to {high}), \
         {not_checked} not checked{cost}",
        name = score.name,
        passed = score.passed,
        rate = percent(score.pass_rate),
        low = percent(score.pass_rate_low),
        high = percent(score.pass_rate_high),
        not_checked = score.not_checked,
    )
}

fn percent(rate: f64) -> String {
    format!("{:.0}%", 100.0 * rate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_shows_its_interval_and_its_cost() {
        let score = Score {
            name: "v2".into(),
            passed: 3,
            not_checked: 1,
            pass_rate: 0.75,
            pass_rate_low: 0.301,
            pass_rate_high: 0.954,
            cost_per_pass_usd: Some(1.5),
        };

        assert_eq!(
            score_line(&score, 4),
            "  v2: 3 of 4 passed, 75% (30% to 95%), 1 not checked, $1.50 a pass"
        );
    }
}
