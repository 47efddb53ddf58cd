//! Which server a command calls, and with whose key. An agent's commands never fall back to an owner's.

use std::{collections::BTreeMap, env, fs, io::Write, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{read_text, say, text};
use crate::api::client::Client;
use crate::local;

const LOCAL_URL: &str = "http://127.0.0.1:8080";

#[derive(clap::Args)]
pub struct ServerArgs {
    /// The server's address [default: the profile's, or http://127.0.0.1:8080]
    #[arg(long, env = "MUSTER_URL", global = true)]
    pub url: Option<String>,
    /// The profile whose key to use [default: `agent` for an agent's commands, `owner` for the others]
    #[arg(long, env = "MUSTER_PROFILE", global = true, value_name = "NAME")]
    profile: Option<String>,
}

#[derive(clap::Args)]
pub struct Add {
    /// What to call it
    name: String,
    /// agent, person, platform, runner, judge or admin
    #[arg(long)]
    role: String,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Get a new key from the server, with an owner's key, and save it as a profile
    Add(Add),
}

#[derive(Serialize, Deserialize)]
struct Profile {
    url: Option<String>,
    key: String,
}

fn file() -> Result<PathBuf> {
    let dir = env::var_os("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".config")));
    Ok(dir
        .context("there is no home directory")?
        .join("muster/profiles.toml"))
}

fn profiles() -> Result<BTreeMap<String, Profile>> {
    let Some(file) = file().ok().filter(|file| file.exists()) else {
        return Ok(BTreeMap::new());
    };
    // The parser's own error would quote a line that may hold a key.
    toml::from_str(&read_text(&file)?).map_err(|_| {
        anyhow!(
            "{} must be TOML: a [name] table with a key for each profile",
            file.display()
        )
    })
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl ServerArgs {
    pub fn address(&self) -> &str {
        self.url.as_deref().unwrap_or(LOCAL_URL)
    }

    pub fn as_agent(&self) -> Result<Client> {
        let found = self.find(
            variable("MUSTER_AGENT_KEY").or(variable("MUSTER_API_KEY")),
            "agent",
        )?;
        found.context("there is no agent's key: set MUSTER_AGENT_KEY, or use `muster task take --register NAME`")
    }

    pub fn as_owner(&self) -> Result<Client> {
        if let Some(api) = self.find(variable("MUSTER_API_KEY"), "owner")? {
            return Ok(api);
        }
        // The key on this disk is for the server on this machine alone.
        let is_local = reqwest::Url::parse(self.address())
            .is_ok_and(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")));
        let data = variable("MUSTER_DATA_DIR")
            .map(PathBuf::from)
            .or_else(|| local::home().ok())
            .filter(|_| is_local);
        let key = variable("MUSTER_ADMIN_KEY")
            .or_else(|| fs::read_to_string(data?.join("admin-key")).ok());
        Client::new(
            self.address(),
            Some(
                key.context("there is no key: set MUSTER_API_KEY, or add a profile named owner")?
                    .trim()
                    .into(),
            ),
        )
    }

    /// The profile that was named, else the key from the environment, else the usual profile.
    fn find(&self, from_env: Option<String>, usual: &str) -> Result<Option<Client>> {
        let profile = match (&self.profile, from_env) {
            (Some(name), _) => Some(
                profiles()?
                    .remove(name)
                    .with_context(|| format!("there is no profile named {name}"))?,
            ),
            (None, Some(key)) => Some(Profile { url: None, key }),
            // Not one that was made for another server.
            (None, None) => profiles()?
                .remove(usual)
                .filter(|it| self.url.is_none() || it.url.is_none() || it.url == self.url),
        };
        let api = |it: Profile| {
            Client::new(
                self.url
                    .as_deref()
                    .or(it.url.as_deref())
                    .unwrap_or(LOCAL_URL),
                Some(it.key.trim().into()),
            )
        };
        profile.map(api).transpose()
    }

    /// Registers an agent with no key at all, which takes open registration.
    pub async fn register(&self, name: &str) -> Result<Client> {
        let anyone = Client::new(self.address(), None)?;
        let key = self
            .save(
                self.profile.as_deref().unwrap_or("agent"),
                anyone.post("/agents", &json!({"name": name}).to_string()),
            )
            .await?;
        Client::new(self.address(), Some(key))
    }

    async fn save(
        &self,
        name: &str,
        issue: impl Future<Output = Result<serde_json::Value>>,
    ) -> Result<String> {
        let (file, mut all) = (file()?, profiles()?);
        ensure!(
            !all.contains_key(name),
            "{} has a profile named {name} already; use it, or remove it there",
            file.display()
        );
        let key = text(&issue.await?["api_key"]).to_owned();
        all.insert(
            name.into(),
            Profile {
                url: Some(self.address().into()),
                key: key.clone(),
            },
        );
        let dir = file.parent().context("the profiles have no directory")?;
        fs::create_dir_all(dir)?;
        // Only its owner can read a temporary file.
        let mut next = tempfile::NamedTempFile::new_in(dir)?;
        next.write_all(toml::to_string(&all)?.as_bytes())?;
        next.persist(&file)?;
        Ok(key)
    }
}

pub async fn run(Command::Add(Add { name, role, server }): Command) -> Result<ExitCode> {
    let (path, body) = if role == "agent" {
        ("/agents", json!({"name": name}))
    } else {
        ("/keys", json!({"name": name, "role": role}))
    };
    server
        .save(&name, server.as_owner()?.post(path, &body.to_string()))
        .await?;
    say!("Saved the profile {name} in {}.", file()?.display());
    Ok(ExitCode::SUCCESS)
}
