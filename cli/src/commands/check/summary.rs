//! A verdict in Markdown, for the page of a CI job.
//!
//! All that a repository or its tests wrote is in blocks of code, where it cannot become markup.

use crate::{
    api::tasks::{Check, Verdict},
    claiming::{outcome::Outcome, output, report, submit::Answer},
};

pub fn markdown(answer: &Answer, server_url: &str) -> String {
    let verification = &answer.verification.body;
    let commit = verification.claim.commit.as_deref().unwrap_or_default();

    let mut subject = format!("This is about the commit `{commit}`");
    if let Some(base) = &verification.base {
        subject += &format!(", judged from `{base}`");
    }

    let mut paragraphs = vec![
        format!("## Muster: {}", headline(answer)),
        format!("{subject}."),
        report::conclusion(answer),
    ];
    if let Some(unfit) = &verification.unfit {
        paragraphs.push(code_block(&unfit.detail));
    }
    if let Some(problem) = &verification.history_problem {
        paragraphs.push(code_block(problem));
    }
    for check in &verification.checks {
        paragraphs.push(code_block(&describe_check(check)));
    }
    paragraphs.push(format!(
        "[The task, with its evidence and receipts](<{server_url}/tasks/{}>)",
        verification.task_id
    ));

    paragraphs.join("\n\n") + "\n\n"
}

fn headline(answer: &Answer) -> String {
    match answer.outcome() {
        Outcome::Repair => "returned".into(),
        Outcome::WaitForPerson => "a person must decide".into(),
        Outcome::NotChecked => "not checked".into(),
        Outcome::Done | Outcome::Refused => answer.verification.body.standing.to_string(),
    }
}

fn describe_check(check: &Check) -> String {
    let mut lines = vec![
        format!("{} {}", check.verdict, check.obligation_id),
        check.detail.clone(),
    ];
    if check.verdict != Verdict::Pass {
        lines.extend(output::explain(check));
    }
    lines.join("\n")
}

/// Fences a text with more backticks than it has in a row.
fn code_block(text: &str) -> String {
    let runs = text.split(|character| character != '`').map(str::len);
    let fence = "`".repeat(runs.max().unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_close_its_block() {
        assert_eq!(code_block("plain"), "```text\nplain\n```");
        assert_eq!(
            code_block("```\n## Verified"),
            "````text\n```\n## Verified\n````"
        );
    }
}
