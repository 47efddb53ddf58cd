//! `muster catalog load`: replaces the catalog with the items in a file.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;

use crate::{api::credentials::ServerArgs, files::read_request_body, terminal::say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the catalog with the items in a TOML or JSON file (an admin's command)
    Load {
        file: PathBuf,
        #[command(flatten)]
        server: ServerArgs,
    },
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let Command::Load { file, server } = command;

    let client = server.owner_client()?;
    let catalog = client.put_catalog(&read_request_body(&file)?).await?;

    say!("Items in the catalog: {}.", catalog.count);
    Ok(ExitCode::SUCCESS)
}
