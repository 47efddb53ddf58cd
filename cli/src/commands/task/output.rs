//! Describes tasks and verifications, for a person to act on.

use crate::api::tasks::{Check, Task, Verdict, Verification};

/// How many of the last lines of a check's output are shown.
const OUTPUT_LINES: usize = 15;
/// Aligns the details of a check with its obligation's id.
const DETAIL_INDENT: &str = "           ";

/// What a command prints on standard output.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
}

pub fn describe_task(task: &Task) -> String {
    let mut lines = vec![
        format!("{} ({})", task.title, task.task_id),
        format!("It stands as {}. {}", task.standing, task.standing_reason),
    ];

    if let Some(baseline) = &task.baseline {
        if let Some(commit) = &baseline.commit {
            lines.push(format!("Baseline: {commit}"));
        }
        if let Some(problem) = &baseline.problem {
            lines.push(format!("Baseline problem: {problem}"));
        }
    }

    for decided in &task.decisions {
        lines.push(format!(
            "Decision: {}, because {}",
            decided.decision, decided.reason
        ));
    }

    if task.verifications.is_empty() {
        for expectation in &task.expectations {
            lines.push(format!("  - {expectation}"));
        }
    } else {
        let verdicts: Vec<_> = task
            .verifications
            .iter()
            .map(|verification| verification.verdict.to_string())
            .collect();
        lines.push(format!("Claims: {}", verdicts.join(", ")));
    }
    lines.join("\n")
}

pub fn describe_verification(verification: &Verification) -> String {
    let commit = verification.claim.commit.as_deref().unwrap_or_default();
    let mut lines = vec![format!("{} {commit}", verification.verdict)];

    if let Some(problem) = &verification.history_problem {
        lines.push(format!("  {problem}"));
    }

    for check in &verification.checks {
        lines.push(format!(
            "  {:<8} {}  {}",
            check.verdict, check.obligation_id, check.detail
        ));

        if check.verdict != Verdict::Pass {
            for detail in explain(check) {
                lines.push(format!("{DETAIL_INDENT}{detail}"));
            }
        }
    }
    lines.join("\n")
}

/// The lines that say why a check has not passed, and what to do about it.
fn explain(check: &Check) -> Vec<String> {
    let mut lines = vec![format!("expected: {}", check.expected)];

    if let Some(observed) = &check.observed {
        lines.push(format!("observed: {observed}"));
    }

    if let Some(evidence) = check.evidence.first() {
        let hidden = evidence
            .excerpt
            .lines()
            .count()
            .saturating_sub(OUTPUT_LINES);
        for line in evidence.excerpt.lines().skip(hidden) {
            lines.push(format!("| {line}"));
        }
    }

    lines.push(format!("next: {}", check.next_action));
    lines
}
