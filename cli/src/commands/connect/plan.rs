//! Works out the edits that connect a client. Nothing is written here.
//!
//! What an earlier run made is undone first, so that running again never adds anything twice.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};

use super::journal::{Entry, Journal, Part, left_alone};
use crate::{
    checkout::tracking::{self, Tracking},
    coding_clients::{
        ClientName, SettingsFile, Telemetry,
        items::{OWN_NAME, SKILL_FILE},
        wiring::Wiring,
    },
    user_files::{
        Format,
        draft::{self, Draft},
        edit::{Change, Edit, Setting},
    },
};

const SKILL: &str = include_str!("skill.md");

pub struct Choices<'a> {
    /// The root of the repository in which to install the hook.
    pub repository: Option<&'a Path>,
    /// `None` keeps what an earlier run chose.
    pub enforce: Option<bool>,
    pub replace_collector: bool,
}

pub struct Plan {
    pub draft: Draft,
    /// The journal as it will be.
    pub journal: Journal,
    /// What the user should know, or must do.
    pub notes: Vec<String>,
    /// Why some part cannot be set up.
    pub problems: BTreeSet<String>,
    /// The files that will hold the key.
    secret_files: Vec<PathBuf>,
    client: ClientName,
}

impl Plan {
    pub fn make(journal: &Journal, wiring: &Wiring, choices: &Choices<'_>) -> Plan {
        let client = wiring.client;
        let keeps_collector = !choices.replace_collector && has_own_collector(journal, wiring);
        let is_redone = |entry: &Entry| {
            let repository = entry.repository.as_deref();
            let is_in_scope = repository.is_none() || repository == choices.repository;
            let is_kept = keeps_collector && entry.part == Part::Telemetry;
            entry.client == client && is_in_scope && !is_kept
        };
        let had = |part| {
            journal
                .entries
                .iter()
                .any(|entry| is_redone(entry) && entry.part == part)
        };

        let mut plan = Plan {
            draft: Draft::default(),
            journal: journal.clone(),
            notes: Vec::new(),
            problems: BTreeSet::new(),
            secret_files: Vec::new(),
            client,
        };
        plan.problems
            .extend(plan.journal.undo(&mut plan.draft, is_redone));

        plan.add_telemetry(wiring, keeps_collector);
        plan.add_mcp_server(wiring);
        plan.add_skill(wiring);
        if let Some(root) = choices.repository {
            let enforce = choices.enforce.unwrap_or(had(Part::Hook { enforce: true }));
            plan.add_hook(wiring, root, enforce);
        }
        plan
    }

    /// The journal goes first, so that no change is ever made that it does not know of.
    pub fn carry_out(&self) -> Result<()> {
        self.journal.save()?;
        let secret: Vec<_> = self.secret_files.iter().map(PathBuf::as_path).collect();
        self.draft.write(&secret)
    }

    fn add_telemetry(&mut self, wiring: &Wiring, keeps_collector: bool) {
        let label = self.client.client().label();

        match self.client.client().telemetry(wiring) {
            Telemetry::Command(command) => self.notes.push(format!(
                "{label} takes telemetry only from its environment, so start it with:\n{command}"
            )),
            Telemetry::Settings { file, settings, .. } => {
                if keeps_collector {
                    self.notes.push(format!(
                        "{label} has a collector already, so its telemetry was left as it is. \
                         Have that collector forward to Muster, or use --replace-collector."
                    ));
                } else if self.add(Part::Telemetry, None, settings_edit(file, settings), wiring) {
                    self.notes.push(format!(
                        "{label}'s telemetry is a user-level setting, so it covers all your \
                         projects. Muster keeps names and numbers from it, and no content."
                    ));
                }
            }
        }
    }

    fn add_mcp_server(&mut self, wiring: &Wiring) {
        let client = self.client.client();
        let servers = client.mcp_servers();
        let entry = Setting::set(
            &format!("{}.{OWN_NAME}", servers.key),
            client.mcp_entry(wiring),
        );

        self.add(
            Part::McpServer,
            None,
            settings_edit(servers.file, vec![entry]),
            wiring,
        );
    }

    fn add_skill(&mut self, wiring: &Wiring) {
        let Some(dir) = self.client.client().skill_dirs().into_iter().next() else {
            return;
        };
        let text = SKILL
            .replace("{muster} ", &wiring.command(""))
            .replace("{profile}", self.client.as_str());

        let edit = Edit {
            file: dir.join(OWN_NAME).join(SKILL_FILE),
            change: Change::Whole(text),
        };
        self.add(Part::Skill, None, edit, wiring);
    }

    fn add_hook(&mut self, wiring: &Wiring, root: &Path, enforce: bool) {
        let client = self.client.client();
        let project_file = root.join(client.project_hooks());

        let (path, hook) = if matches!(tracking::of(&project_file), Tracking::Tracked) {
            (client.user_hooks(), wiring.hook(enforce, Some(root)))
        } else {
            (project_file, wiring.hook(enforce, None))
        };
        self.notes
            .extend(client.missing_trust(&path).map(String::from));

        let file = SettingsFile {
            path,
            format: Format::Json,
        };
        let edit = settings_edit(file, client.hook_settings(&hook));
        self.add(Part::Hook { enforce }, Some(root), edit, wiring);
    }

    /// Adds an edit, and says whether it could.
    fn add(&mut self, part: Part, repository: Option<&Path>, edit: Edit, wiring: &Wiring) -> bool {
        let added = self.try_add(part, repository, &edit, wiring);
        if let Err(error) = &added {
            self.problems.insert(left_alone(&edit.file, error));
        }
        added.is_ok()
    }

    fn try_add(
        &mut self,
        part: Part,
        repository: Option<&Path>,
        edit: &Edit,
        wiring: &Wiring,
    ) -> Result<()> {
        let holds_key = serde_json::to_string(edit)?.contains(&wiring.key);
        let tracking = tracking::of(&edit.file);
        if holds_key && matches!(tracking, Tracking::Tracked) {
            bail!("git tracks it, and {} needs a key there", part.label());
        }

        self.record(part, repository, edit)?;
        if holds_key {
            self.secret_files.push(edit.file.clone());
        }

        if let Tracking::Untracked {
            exclude_file,
            pattern,
        } = tracking
        {
            let exclusion = Edit {
                file: exclude_file,
                change: Change::Line(pattern),
            };
            self.record(Part::Exclusion, repository, &exclusion)?;
        }
        Ok(())
    }

    fn record(&mut self, part: Part, repository: Option<&Path>, edit: &Edit) -> Result<()> {
        let entry = Entry {
            client: self.client,
            part,
            repository: repository.map(PathBuf::from),
            record: self.draft.apply(edit)?,
        };
        self.journal.entries.push(entry);
        Ok(())
    }
}

/// Whether the client's telemetry goes to a collector that its user has chosen, before or after
/// any earlier run.
fn has_own_collector(journal: &Journal, wiring: &Wiring) -> bool {
    let Telemetry::Settings {
        file,
        has_collector,
        ..
    } = wiring.client.client().telemetry(wiring)
    else {
        return false;
    };
    let is_telemetry =
        |entry: &Entry| entry.client == wiring.client && entry.part == Part::Telemetry;

    let text = draft::read(&file.path).ok().flatten().unwrap_or_default();
    let mut earlier = journal.entries.iter().filter(|entry| is_telemetry(entry));
    if earlier.any(|entry| entry.record.edit.holds_in(&text)) {
        return false;
    }

    let mut without_ours = Draft::default();
    journal.clone().undo(&mut without_ours, is_telemetry);
    let values = without_ours.values(&file.path, file.format);
    values.is_ok_and(|values| has_collector(&values))
}

fn settings_edit(file: SettingsFile, settings: Vec<Setting>) -> Edit {
    Edit {
        file: file.path,
        change: Change::Settings(file.format, settings),
    }
}
