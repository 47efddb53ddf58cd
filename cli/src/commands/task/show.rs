//! Tasks and verifications, for a person to act on.

use serde_json::Value;

use crate::commands::{each, say, text};

pub fn task(task: &Value) {
    say!("{} ({})", text(&task["title"]), text(&task["task_id"]));
    say!(
        "It stands as {}. {}",
        text(&task["standing"]),
        text(&task["standing_reason"])
    );
    for (label, field) in [("Baseline", "commit"), ("Baseline problem", "problem")] {
        task["baseline"][field]
            .as_str()
            .into_iter()
            .for_each(|value| say!("{label}: {value}"));
    }
    for decided in each(&task["decisions"]) {
        say!(
            "Decision: {}, because {}",
            text(&decided["decision"]),
            text(&decided["reason"])
        );
    }
    match each(&task["verifications"])
        .map(|it| text(&it["verdict"]))
        .collect::<Vec<_>>()[..]
    {
        [] => each(&task["expectations"]).for_each(|expected| say!("  - {}", text(expected))),
        ref verdicts => say!("Claims: {}", verdicts.join(", ")),
    }
}

pub fn verification(verification: &Value) {
    const LINES_OF_OUTPUT: usize = 15;
    say!(
        "\n{} {}",
        text(&verification["verdict"]),
        text(&verification["claim"]["commit"])
    );
    verification["history_problem"]
        .as_str()
        .into_iter()
        .for_each(|problem| say!("  {problem}"));
    for check in each(&verification["checks"]) {
        say!(
            "  {:<8} {}  {}",
            text(&check["verdict"]),
            text(&check["obligation_id"]),
            text(&check["detail"])
        );
        if check["verdict"] == "PASS" {
            continue;
        }
        say!("           expected: {}", text(&check["expected"]));
        if !check["observed"].is_null() {
            say!("           observed: {}", check["observed"]);
        }
        let output: Vec<_> = text(&check["evidence"][0]["excerpt"]).lines().collect();
        output[output.len().saturating_sub(LINES_OF_OUTPUT)..]
            .iter()
            .for_each(|line| say!("           | {line}"));
        say!("           next: {}", text(&check["next_action"]));
    }
}
