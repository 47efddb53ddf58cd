//! What the hook says, to the agent or to its user.

use serde_json::json;

use crate::{
    api::tasks::{Check, Verification},
    claiming::{outcome::Outcome, submit::Answer},
    coding_clients::ClientName,
    terminal::{print_notice, say},
};

/// The agent is told less than this.
const MAX_REASON_CHARS: usize = 2000;
const MAX_DETAIL_CHARS: usize = 400;
const MAX_LEFT_OUT_CHARS: usize = 200;

const OPENING: &str = "Muster checked the files as they are, and returned them.";
const NEXT_STEP: &str = "Next: repair this without removing, skipping or weakening a test, and end \
                         your turn, which has it checked again. If the user asked for this \
                         failure, say so and stop.";

pub enum Reply {
    /// The agent may stop.
    Silent,
    /// The agent may stop, and its user is told this.
    Tell(String),
    /// The agent is sent back with this.
    Block(String),
}

impl Reply {
    pub fn unchecked(cause: &anyhow::Error) -> Self {
        Reply::Tell(format!("Muster: the work is unchecked, because {cause:#}"))
    }

    pub fn print(&self, client: Option<ClientName>) {
        let object = match self {
            Reply::Silent => json!({}),
            Reply::Block(reason) => json!({"decision": "block", "reason": reason}),
            Reply::Tell(message) => {
                let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
                print_notice(&line);
                if client.is_some_and(ClientName::shows_system_messages) {
                    json!({"systemMessage": line})
                } else {
                    json!({})
                }
            }
        };
        say!("{object}");
    }
}

/// Tells the user of work that needs no repair. `page` is the task's, in the dashboard.
pub fn describe_ending(answer: &Answer, page: &str) -> String {
    let verification = &answer.verification.body;
    let has_no_runner = verification
        .queue
        .as_ref()
        .is_some_and(|queue| queue.no_runner);

    let ending = match answer.outcome() {
        Outcome::Done | Outcome::Refused => format!("the work is {}.", verification.standing),
        Outcome::WaitForPerson => "the work waits for a person's decision.".into(),
        Outcome::NotChecked | Outcome::Repair => match &verification.unfit {
            Some(unfit) => format!("the work is unchecked: {}", unfit.detail),
            None if has_no_runner => "the work is unchecked, because no runner is alive.".into(),
            None => "the work is unchecked, because no verdict came in time.".into(),
        },
    };
    format!("Muster: {ending} {page}")
}

/// Tells the user in a line why the work was returned.
pub fn describe_failure(answer: &Answer, page: &str) -> String {
    let verification = &answer.verification.body;
    let cause = match failed_checks(verification).first() {
        Some(check) => &check.detail,
        None => &verification.standing_reason,
    };
    format!(
        "Muster returned the work: {} {page}",
        clip(cause, MAX_DETAIL_CHARS)
    )
}

/// Tells the agent what failed, and what to do next.
pub fn instructions(answer: &Answer, left_out: Option<&str>) -> String {
    let verification = &answer.verification.body;

    let mut ending = Vec::from_iter(left_out.map(|text| clip(text, MAX_LEFT_OUT_CHARS)));
    ending.push(NEXT_STEP.into());
    let ending = ending.join("\n");

    // The checks share the room equally, so that a long log hides no other failure.
    let failed = failed_checks(verification);
    let frame = format!("{OPENING}\n\n{ending}");
    let room = (MAX_REASON_CHARS - frame.chars().count()) / failed.len().max(1);
    let failures: Vec<_> = failed
        .iter()
        .map(|check| describe_check(check, room.saturating_sub(2)))
        .collect();

    format!("{OPENING}\n{}\n{ending}", failures.join("\n"))
}

fn failed_checks(verification: &Verification) -> Vec<&Check> {
    let checks = verification.checks.iter();
    checks.filter(|check| check.verdict.is_failure()).collect()
}

fn describe_check(check: &Check, room: usize) -> String {
    let heading = format!(
        "{}: {}",
        check.obligation_id,
        clip(&check.detail, MAX_DETAIL_CHARS)
    );
    let Some(evidence) = check.evidence.first() else {
        return clip(&heading, room);
    };

    // A list of failures says most at its start, and a log at its end.
    let mut excerpt = evidence.excerpt.as_deref().unwrap_or_default().trim();
    if !evidence.lists_failures() {
        let kept = room.saturating_sub(heading.chars().count() + 1);
        excerpt = &excerpt[excerpt.ceil_char_boundary(excerpt.len().saturating_sub(kept))..];
    }
    clip(&format!("{heading}\n{excerpt}"), room)
}

fn clip(text: &str, max_chars: usize) -> String {
    if text.chars().count() <= max_chars {
        return text.into();
    }
    let start: String = text.chars().take(max_chars.saturating_sub(1)).collect();
    format!("{start}…")
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::Value;

    use super::*;
    use crate::api::client;

    fn returned_by(checks: Vec<Value>) -> Answer {
        let json = json!({"standing": "returned", "checks": checks});
        let body = Verification::deserialize(&json).unwrap();
        Answer {
            verification: client::Reply { body, json },
            is_superseded: false,
        }
    }

    #[test]
    fn the_instructions_fit_however_much_has_failed() {
        for count in [1, 3, 50] {
            let checks = (0..count).map(|number| {
                json!({
                    "obligation_id": format!("check-{number}"),
                    "verdict": "FAIL",
                    "detail": "é".repeat(2000),
                    "evidence": [{"excerpt": "é".repeat(9000)}],
                })
            });

            let text = instructions(&returned_by(checks.collect()), Some(&"x".repeat(900)));

            assert!(text.chars().count() < MAX_REASON_CHARS, "{count}");
            assert!(text.contains(&format!("check-{}", count - 1)));
            assert!(text.ends_with(NEXT_STEP));
        }
    }

    #[test]
    fn a_log_is_shown_by_its_end() {
        let excerpt = format!("{}error: unused import", "noise\n".repeat(900));
        let check = json!({"verdict": "FAIL", "evidence": [{"id": "log", "excerpt": excerpt}]});

        assert!(instructions(&returned_by(vec![check]), None).contains("error: unused import"));
    }
}
