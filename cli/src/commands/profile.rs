//! `muster profile add`: gets a new key and saves it under a name.

use std::process::ExitCode;

use anyhow::Result;

use crate::{
    api::{
        client::Client,
        credentials::ServerArgs,
        keys::{NewAgent, NewKey, Role},
        profiles,
    },
    terminal::say,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Get a new key from the server, with an owner's key, and save it as a profile
    Add {
        /// What to call it
        name: String,
        /// agent, person, platform, runner, judge or admin
        #[arg(long)]
        role: Role,
        #[command(flatten)]
        server: ServerArgs,
    },
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let Command::Add { name, role, server } = command;

    let client = server.owner_client()?;
    let issue = async || issue_key(&client, &name, &role).await;
    profiles::add(&name, server.url_or_default(), issue).await?;

    say!(
        "Saved the profile {name} in {}.",
        profiles::path()?.display()
    );
    Ok(ExitCode::SUCCESS)
}

async fn issue_key(client: &Client, name: &str, role: &Role) -> Result<String> {
    if *role == Role::Agent {
        let agent = client.register_agent(&NewAgent::named(name)).await?;
        return Ok(agent.api_key.unwrap_or_default());
    }

    let key = client.create_key(&NewKey { name, role }).await?;
    Ok(key.api_key)
}
