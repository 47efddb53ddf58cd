//! The file in which a user keeps keys under names.

use std::{collections::BTreeMap, env, fs, io::Write, path::PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use etcetera::{BaseStrategy, base_strategy::Xdg};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::files::read_text;

#[derive(Serialize, Deserialize)]
pub struct Profile {
    /// The server that issued the key.
    pub url: Option<String>,
    pub key: String,
}

/// Where the profiles are kept, on macOS as on Linux.
pub fn path() -> Result<PathBuf> {
    // `Xdg` alone would ignore a relative directory, and needs a home even when one is named.
    let config_dir = match env::var_os("XDG_CONFIG_HOME") {
        Some(dir) => PathBuf::from(dir),
        None => Xdg::new()
            .map_err(|_| anyhow!("there is no home directory"))?
            .config_dir(),
    };
    Ok(config_dir.join("muster/profiles.toml"))
}

pub fn find(name: &str) -> Result<Option<Profile>> {
    Ok(load()?.remove(name))
}

/// Saves a new profile for the server at `url`, and returns its key.
///
/// `issue_key` is run only if the name is free, so that no key is issued and then lost.
pub async fn add(
    name: &str,
    url: &str,
    issue_key: impl AsyncFnOnce() -> Result<String>,
) -> Result<String> {
    let path = path()?;
    let mut profiles = load()?;
    ensure!(
        !profiles.contains_key(name),
        "{} has a profile named {name} already; use it, or remove it there",
        path.display()
    );

    let key = issue_key().await?;
    let profile = Profile {
        url: Some(url.into()),
        key: key.clone(),
    };
    profiles.insert(name.into(), profile);

    let dir = path.parent().context("the profiles have no directory")?;
    fs::create_dir_all(dir)?;
    // Only its owner can read a temporary file, and it stays so when it is renamed.
    let mut file = NamedTempFile::new_in(dir)?;
    file.write_all(toml::to_string(&profiles)?.as_bytes())?;
    file.persist(&path)?;

    Ok(key)
}

fn load() -> Result<BTreeMap<String, Profile>> {
    let path = match path() {
        Ok(path) if path.exists() => path,
        _ => return Ok(BTreeMap::new()),
    };

    // The parser's own error would quote a line that may hold a key.
    toml::from_str(&read_text(&path)?).map_err(|_| {
        anyhow!(
            "{} must be TOML: a [name] table with a key for each profile",
            path.display()
        )
    })
}
