//! `muster receipt verify`: checks a receipt offline, and shows what it says.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use muster_receipt::{Keys, Receipt};
use serde::Deserialize;
use serde_json::Value;

use crate::{files::read_text, terminal::say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a receipt offline. Exit 0 says that it is genuine, whatever verdict it holds
    Verify {
        /// The reply of GET /api/v1/receipts/{id}, or - for standard input
        file: PathBuf,
        /// The log's public key in base64, or a file with the reply of GET /api/v1/log/key
        #[arg(long)]
        key: String,
        /// Print the signed statement
        #[arg(long)]
        json: bool,
    },
}

pub fn run(command: Command) -> Result<ExitCode> {
    let Command::Verify { file, key, json } = command;

    let receipt: Receipt = serde_json::from_str(&read_text(&file)?).with_context(|| {
        format!(
            "{} is not a reply of GET /api/v1/receipts/{{id}}",
            file.display()
        )
    })?;
    let statement = receipt
        .verify(&read_keys(&key)?)
        .context("the receipt is NOT valid")?;

    if json {
        say!("{statement}");
        return Ok(ExitCode::SUCCESS);
    }

    say!(
        "The receipt is genuine: it is entry {} of a signed log of {}.",
        receipt.leaf_index + 1,
        receipt.tree_size
    );
    // The exit status says that the receipt is genuine, even if its statement has another form.
    let statement = Statement::deserialize(&statement).unwrap_or_default();
    say!("{}", describe(&statement.predicate));
    Ok(ExitCode::SUCCESS)
}

/// Reads the value of `--key`, which is a public key or the name of a file that holds keys.
pub(super) fn read_keys(argument: &str) -> Result<Keys> {
    let path = Path::new(argument);
    let text = if path.exists() {
        read_text(path)?
    } else {
        argument.into()
    };

    Keys::parse(&text).context("--key is neither a public key in base64 nor a file that holds one")
}

/// The parts of a signed statement that are shown. They are only printed, so they stay text.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Statement {
    predicate: Predicate,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Predicate {
    verdict: Option<String>,
    issued_at: Option<String>,
    /// The event for which the receipt was issued.
    cause: Option<String>,
    task: SignedTask,
    claim: SignedClaim,
    checks: Vec<SignedCheck>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignedTask {
    id: Option<String>,
    title: Option<String>,
    standing: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignedClaim {
    commit: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignedCheck {
    obligation_id: Option<String>,
    verdict: Option<String>,
    authority: Option<String>,
}

fn describe(predicate: &Predicate) -> String {
    let mut lines = vec![
        format!(
            "  verdict   {}, issued {} after a {}",
            or_none(&predicate.verdict),
            or_none(&predicate.issued_at),
            or_none(&predicate.cause).replace("findings", "finding")
        ),
        format!(
            "  task      {} ({}), standing as {}",
            quoted(&predicate.task.title),
            or_none(&predicate.task.id),
            or_none(&predicate.task.standing)
        ),
        format!("  commit    {}", or_none(&predicate.claim.commit)),
    ];

    for check in &predicate.checks {
        lines.push(format!(
            "  {:<9} {} (authority: {})",
            or_none(&check.verdict),
            quoted(&check.obligation_id),
            or_none(&check.authority)
        ));
    }
    lines.join("\n")
}

fn or_none(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or("none")
}

/// Quotes a user's text as JSON does, so that it cannot pass for another line of the output.
fn quoted(field: &Option<String>) -> String {
    Value::from(field.as_deref()).to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_title_is_quoted_and_what_is_absent_reads_as_none() {
        let predicate = Predicate::deserialize(json!({
            "verdict": "PENDING",
            "issued_at": "noon",
            "cause": "findings",
            "task": {"id": "0a", "title": "Fix\nit", "standing": "open"},
            "checks": [{"obligation_id": "tests", "verdict": "PENDING"}],
        }));

        let expected = [
            r#"  verdict   PENDING, issued noon after a finding"#,
            r#"  task      "Fix\nit" (0a), standing as open"#,
            r#"  commit    none"#,
            r#"  PENDING   "tests" (authority: none)"#,
        ];
        assert_eq!(describe(&predicate.unwrap()), expected.join("\n"));
    }
}
