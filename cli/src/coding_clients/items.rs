//! Finds the skills and the MCP servers that a user has installed for a client.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};

use super::CodingClient;
use crate::{files::read_text, user_files::draft};

/// The name of Muster's own skill and server, which are not judged.
pub const OWN_NAME: &str = "muster";
pub const SKILL_FILE: &str = "SKILL.md";

const MAX_ID_CHARS: usize = 120;

/// Each item's id, with any other name that telemetry may give it.
pub type Installed = BTreeMap<String, Option<String>>;

/// It fails if the servers cannot be read, which must not be taken for their having been removed.
pub fn installed(client: &dyn CodingClient) -> Result<Installed> {
    let mut items = Installed::new();
    for dir in client.skill_dirs() {
        items.extend(skills_in(&dir));
    }

    let servers = client.mcp_servers();
    let read = || {
        let text = draft::read(&servers.file.path)?.unwrap_or_default();
        servers.file.format.read(&text)
    };
    let settings =
        read().with_context(|| format!("cannot read {}", servers.file.path.display()))?;

    for (name, server) in settings[servers.key].as_object().into_iter().flatten() {
        if name != OWN_NAME && server["enabled"] != false {
            items.insert(format!("mcp:{name}"), None);
        }
    }

    items.retain(|id, _| is_id(id));
    Ok(items)
}

/// Some clients name a skill after its folder, and others as its file does.
fn skills_in(dir: &Path) -> Installed {
    let mut skills = Installed::new();

    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let folder = entry.file_name().to_string_lossy().into_owned();
        let file = entry.path().join(SKILL_FILE);
        if folder == OWN_NAME || !file.is_file() {
            continue;
        }

        let declared = read_text(&file).ok().and_then(|text| declared_name(&text));
        let other_name = declared
            .filter(|name| *name != folder)
            .map(|name| format!("skill:{name}"))
            .filter(|name| is_id(name));
        skills.insert(format!("skill:{folder}"), other_name);
    }
    skills
}

/// The `name` in the front matter of a skill's file.
fn declared_name(text: &str) -> Option<String> {
    let mut lines = text.trim_start().lines().map(str::trim_end);
    lines.next().filter(|first| *first == "---")?;

    let value = lines
        .take_while(|line| *line != "---")
        .find_map(|line| line.strip_prefix("name:"))?;
    let name = value.trim().trim_matches(['"', '\'']);
    (!name.is_empty()).then(|| name.into())
}

fn is_id(text: &str) -> bool {
    text.chars().count() <= MAX_ID_CHARS && text.trim() == text && !text.contains(char::is_control)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_from_the_front_matter_alone() {
        assert_eq!(
            declared_name("---\r\nname: \"Deploy\"\r\n---\r\n").as_deref(),
            Some("Deploy")
        );
        assert_eq!(
            declared_name("---\ndescription: x\n---\nname: other\n"),
            None
        );
        assert_eq!(declared_name("name: other\n"), None);
    }
}
