//! `muster receipt verify`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use muster_receipt::{Keys, Receipt};

use super::{read_text, say};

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

pub(super) fn keys(given: &str) -> Result<Keys> {
    let text = if Path::new(given).exists() {
        read_text(given.as_ref())?
    } else {
        given.into()
    };
    Keys::parse(&text).context("--key is neither a public key in base64 nor a file that holds one")
}

pub fn run(Command::Verify { file, key, json }: Command) -> Result<ExitCode> {
    let receipt = serde_json::from_str::<Receipt>(&read_text(&file)?);
    let receipt = receipt.with_context(|| {
        format!(
            "{} is not a reply of GET /api/v1/receipts/{{id}}",
            file.display()
        )
    })?;
    let statement = receipt
        .verify(&keys(&key)?)
        .context("the receipt is NOT valid")?;
    if json {
        say!("{statement}");
        return Ok(ExitCode::SUCCESS);
    }
    let said = &statement["predicate"];
    let text = |value: &serde_json::Value| value.as_str().unwrap_or("none").to_owned();
    say!(
        "The receipt is genuine: it is entry {} of a signed log of {}.",
        receipt.leaf_index + 1,
        receipt.tree_size
    );
    say!(
        "  verdict   {}, issued {} after a {}",
        text(&said["verdict"]),
        text(&said["issued_at"]),
        text(&said["cause"]).replace("findings", "finding")
    );
    say!(
        "  task      {} ({}), standing as {}",
        said["task"]["title"],
        text(&said["task"]["id"]),
        text(&said["task"]["standing"])
    );
    say!("  commit    {}", text(&said["claim"]["commit"]));
    for check in said["checks"].as_array().into_iter().flatten() {
        say!(
            "  {:<9} {} (authority: {})",
            text(&check["verdict"]),
            check["obligation_id"],
            text(&check["authority"])
        );
    }
    Ok(ExitCode::SUCCESS)
}
