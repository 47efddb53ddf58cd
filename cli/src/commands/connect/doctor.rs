//! `muster doctor`: checks each link between a coding agent and Muster, and says how to mend it.

use std::{
    path::PathBuf,
    process::{Command, ExitCode},
};

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::{
    agent::{Connected, Server},
    exit_code, find_server,
    journal::{Journal, Part},
    plan::{Choices, Plan},
};
use crate::{
    api::{
        client::Client,
        credentials::{ServerArgs, is_on_this_machine},
    },
    checkout,
    claiming::templates,
    coding_clients::{ClientName, wiring::Wiring},
    terminal::{quote_later_lines, say},
};

/// Telemetry that is older than this is worth a remark.
const QUIET_TIME: TimeDelta = TimeDelta::days(7);

#[derive(Default)]
struct Findings {
    has_fault: bool,
}

impl Findings {
    fn ok(&self, text: &str) {
        say!("ok     {}", quote_later_lines(text));
    }

    /// Something that may be as the user wants it.
    fn note(&self, text: &str) {
        say!("note   {}", quote_later_lines(text));
    }

    fn fault(&mut self, text: &str) {
        self.has_fault = true;
        say!("FAULT  {}", quote_later_lines(text));
    }
}

pub async fn run(args: &ServerArgs) -> Result<ExitCode> {
    let journal = Journal::load()?;
    let names: Vec<_> = ClientName::ALL
        .into_iter()
        .filter(|name| journal.of(*name).next().is_some())
        .collect();
    let server = find_server(args, &names)?;
    let mut findings = Findings::default();

    if let Err(error) = server.anonymous.ping().await {
        findings.fault(&format!(
            "{error:#}. Start it with `muster up`, or name it with --url."
        ));
        return Ok(ExitCode::FAILURE);
    }
    findings.ok(&format!("The server at {} answers.", server.url()));

    check_owner_key(&mut findings, &server).await;
    check_sandbox(&mut findings, &server);

    let mut reader = None;
    for name in ClientName::ALL {
        if names.contains(&name) {
            reader = check_client(&mut findings, &server, &journal, name)
                .await?
                .or(reader);
        } else if name.is_installed() {
            let label = name.client().label();
            findings.note(&format!(
                "{label} is not connected. Run: muster connect {}",
                name.as_str()
            ));
        }
    }

    if let Some(client) = reader.as_ref().or(server.owner.as_ref())
        && checkout::root().is_ok()
    {
        check_template(&mut findings, client).await;
    }
    Ok(exit_code(!findings.has_fault))
}

async fn check_owner_key(findings: &mut Findings, server: &Server) {
    let Some(owner) = &server.owner else {
        findings.note("There is no owner's key, which only templates and decisions need.");
        return;
    };

    match owner.list_tasks(&[("page_size", "1")]).await {
        Ok(_) => findings.ok("The owner's key works."),
        Err(error) => findings.fault(&format!(
            "The owner's key does not work: {error:#}. Put a new one in MUSTER_API_KEY, or in the \
             profile `owner`."
        )),
    }
}

fn check_sandbox(findings: &mut Findings, server: &Server) {
    if !is_on_this_machine(server.url()) {
        findings.note("The sandbox is on the runner's machine, so run this there to check it.");
        return;
    }

    let probe = ["--unshare-all", "--ro-bind", "/", "/", "true"];
    match Command::new("bwrap").args(probe).output() {
        Ok(output) if output.status.success() => findings.ok("bubblewrap can start a sandbox."),
        Ok(output) => findings.fault(&format!(
            "bubblewrap cannot start a sandbox: {}. See {}/docs/runner#the-sandbox",
            String::from_utf8_lossy(&output.stderr).trim(),
            server.url()
        )),
        Err(_) if cfg!(target_os = "linux") => {
            findings.fault("There is no sandbox. Install bubblewrap, and restart the server.");
        }
        Err(_) => findings.note("Checks run without a sandbox, which only Linux has."),
    }
}

/// Returns a client with the agent's key, if that works.
async fn check_client(
    findings: &mut Findings,
    server: &Server,
    journal: &Journal,
    name: ClientName,
) -> Result<Option<Client>> {
    let label = name.client().label();
    let mend = format!("Run: muster connect {}", name.as_str());

    let connected = match server.find_agent(name).await {
        Ok(Some(connected)) => connected,
        Ok(None) => {
            findings.fault(&format!("{label} has no key that the server knows. {mend}"));
            return Ok(None);
        }
        Err(error) => {
            findings.fault(&format!("{label}: {error:#}"));
            return Ok(None);
        }
    };
    findings.ok(&format!(
        "{label}'s key works, as {}.",
        connected.agent.name
    ));

    let root = checkout::root().ok().map(PathBuf::from);
    let hook = journal
        .of(name)
        .find(|entry| matches!(entry.part, Part::Hook { .. }) && entry.repository == root);
    match hook {
        Some(hook) => {
            if let Some(how_to_trust) = name.client().missing_trust(hook.file()) {
                findings.fault(how_to_trust);
            }
        }
        None if root.is_some() => {
            findings.note(&format!("{label} has no hook in this repository. {mend}"))
        }
        None => {}
    }

    // The settings are right if connecting again would change none of them.
    let choices = Choices {
        repository: hook.and(root.as_deref()),
        enforce: None,
        replace_collector: false,
    };
    let plan = Plan::make(
        journal,
        &Wiring::new(name, server.url(), &connected.key)?,
        &choices,
    );
    for problem in &plan.problems {
        findings.fault(problem);
    }
    for file in plan.draft.changed_files() {
        findings.fault(&format!(
            "{} is not as {label} needs it. {mend}",
            file.display()
        ));
    }
    if plan.problems.is_empty() && plan.draft.changed_files().next().is_none() {
        findings.ok(&format!("{label}'s settings are in place."));
    }

    check_telemetry(findings, label, &connected, &mend);
    Ok(Some(connected.client))
}

fn check_telemetry(findings: &Findings, label: &str, connected: &Connected, mend: &str) {
    let advice = format!("If you have used it since, restart it. {mend}");

    match connected.agent.last_observed_at {
        Some(at) if Utc::now() - at < QUIET_TIME => {
            findings.ok(&format!(
                "{label}'s telemetry last came at {}.",
                at.format("%F %R UTC")
            ));
        }
        Some(at) => findings.note(&format!(
            "{label}'s telemetry last came on {}. {advice}",
            at.date_naive()
        )),
        None => findings.note(&format!(
            "No telemetry has come from {label} since it was connected. {advice}"
        )),
    }
}

async fn check_template(findings: &mut Findings, client: &Client) {
    match templates::find(client, None).await {
        Ok(Some(template)) => findings.ok(&format!(
            "This repository has the template {}.",
            template.name
        )),
        Ok(None) => findings.note(super::NO_TEMPLATE),
        Err(error) => findings.fault(&format!("The template cannot be found: {error:#}")),
    }
}
