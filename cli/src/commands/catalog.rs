//! `muster catalog load`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;

use super::{profile::ServerArgs, request_file, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the catalog with the items in a TOML or JSON file (an admin's command)
    Load {
        file: PathBuf,
        #[command(flatten)]
        server: ServerArgs,
    },
}

pub async fn run(Command::Load { file, server }: Command) -> Result<ExitCode> {
    let loaded = server
        .as_owner()?
        .put("/catalog", &request_file(&file)?)
        .await?;
    say!("Items in the catalog: {}.", loaded["count"]);
    Ok(ExitCode::SUCCESS)
}
