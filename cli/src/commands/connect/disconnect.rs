//! `muster disconnect`: takes out of a client's settings all that `connect` put in.

use std::process::ExitCode;

use anyhow::Result;

use super::{
    Consent, exit_code,
    journal::{Entry, Journal},
};
use crate::{
    coding_clients::ClientName,
    terminal::{print_notice, say},
    user_files::draft::Draft,
};

#[derive(clap::Args)]
pub struct Args {
    /// Default: each one that is connected
    client: Option<ClientName>,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let is_chosen = |entry: &Entry| args.client.is_none_or(|name| name == entry.client);

    let mut journal = Journal::load()?;
    let chosen: Vec<_> = journal
        .entries
        .iter()
        .filter(|entry| is_chosen(entry))
        .collect();
    if chosen.is_empty() {
        say!("Nothing is connected.");
        return Ok(ExitCode::SUCCESS);
    }

    for entry in chosen {
        say!(
            "Take {} out of {}",
            entry.part.label(),
            entry.file().display()
        );
    }
    if !args.consent.is_given("Disconnect?") {
        say!("Nothing was changed.");
        return Ok(exit_code(args.consent.dry_run));
    }

    let mut draft = Draft::default();
    let problems = journal.undo(&mut draft, is_chosen);
    draft.write(&[])?;
    journal.save()?;

    for problem in &problems {
        print_notice(problem);
    }
    say!("Done. The agent, its history and its profile stay, for when you connect again.");
    Ok(exit_code(problems.is_empty()))
}
