//! Tells whoever ran `task done` or `check` what came of it.

use std::fs;

use anyhow::Result;
use serde_json::json;

use super::{
    outcome::Outcome,
    output::{self, Format},
    submit::Answer,
};
use crate::{
    api::{client::Client, ids::ReceiptId},
    checkout,
    terminal::{print_notice, say},
};

const SUPERSEDED: &str = "The task has been claimed again since, on other work.";

/// Prints the verdict, and saves its receipt.
pub async fn verdict(client: &Client, answer: &Answer, format: Format) -> Outcome {
    let verification = &answer.verification;
    match format {
        Format::Json => say!("{}", verification.json),
        Format::Text => {
            say!("\n{}", output::describe_verification(&verification.body));
            say!("\n{}", conclusion(answer));
        }
    }

    // The verdict stands whether or not its receipt can be saved here.
    match save_receipt(client, &verification.body.receipt_id).await {
        Ok(command) if format == Format::Text => say!("Check its receipt offline: {command}"),
        Ok(_) => {}
        Err(error) => print_notice(&format!("The receipt was not saved: {error:#}")),
    }
    answer.outcome()
}

/// Where the task stands, and what to do next.
pub fn conclusion(answer: &Answer) -> String {
    if answer.is_superseded {
        return SUPERSEDED.into();
    }
    let verification = &answer.verification.body;
    format!(
        "The task stands as {}. {}",
        verification.standing, verification.standing_reason
    )
}

/// Says why no claim was made. With `--json`, it is an error with this code.
pub fn no_claim(code: &str, problem: &str, format: Format) {
    print_notice(problem);

    if format == Format::Json {
        let error = json!({
            "error": {
                "code": code,
                "message": problem,
            },
        });
        say!("{error}");
    }
}

/// Saves a receipt and the log's keys, and returns the command that checks the one by the other.
async fn save_receipt(client: &Client, id: &ReceiptId) -> Result<String> {
    let receipt_file = checkout::state_file("receipt.json")?;
    let key_file = checkout::state_file("key.json")?;

    fs::write(&receipt_file, client.receipt(id).await?.to_string())?;
    fs::write(&key_file, client.log_keys().await?.json.to_string())?;

    Ok(format!(
        "muster receipt verify {} --key {}",
        receipt_file.display(),
        key_file.display()
    ))
}
