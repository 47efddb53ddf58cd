//! The agent that stands for one client of one user, and the items that it has adopted.

use std::slice;

use anyhow::{Result, bail};
use nix::unistd::{Uid, User, gethostname};

use crate::{
    api::{
        agents::{Agent, ItemsUpdate},
        client::Client,
        error::code_of,
        keys::NewAgent,
        profiles,
    },
    coding_clients::{ClientName, items::Installed},
};

const NORTH_STAR: &str = "muster:verified_tasks";
const UNINSTALLED: &str = "Its user uninstalled it.";
const MAX_ADOPTED: usize = 500;
const MAX_NAME_CHARS: usize = 120;

/// A server, and an owner's key for it if the user has one.
pub struct Server {
    pub anonymous: Client,
    pub owner: Option<Client>,
}

pub struct Connected {
    pub key: String,
    pub client: Client,
    pub agent: Agent,
}

impl Server {
    pub fn url(&self) -> &str {
        self.anonymous.server_url()
    }

    /// The client's agent, unless it has none yet or the server no longer knows its key.
    pub async fn find_agent(&self, name: ClientName) -> Result<Option<Connected>> {
        let Some(profile) = profiles::find(name.as_str())? else {
            return Ok(None);
        };
        if let Some(url) = &profile.url
            && Client::new(url, None)?.server_url() != self.url()
        {
            bail!(
                "the profile {} is for {url}; give that as --url, or remove the profile from {}",
                name.as_str(),
                profiles::path()?.display()
            );
        }

        match self.sign_in(profile.key.trim()).await {
            Err(error) if code_of(&error) == Some("unauthenticated") => Ok(None),
            connected => connected.map(Some),
        }
    }

    /// Registers an agent for the client, and saves its key as the client's profile.
    pub async fn register_agent(&self, name: ClientName) -> Result<Connected> {
        let registrar = self.owner.as_ref().unwrap_or(&self.anonymous);
        let registered = registrar
            .register_agent(&NewAgent::named(&agent_name(name)))
            .await?;

        let key = registered.api_key.unwrap_or_default();
        profiles::save(name.as_str(), self.url(), &key)?;
        self.sign_in(&key).await
    }

    async fn sign_in(&self, key: &str) -> Result<Connected> {
        let client = self.anonymous.with_key(key.into());
        Ok(Connected {
            agent: client.own_agent().await?,
            key: key.into(),
            client,
        })
    }
}

pub fn agent_name(name: ClientName) -> String {
    let user = User::from_uid(Uid::current()).ok().flatten();
    let user = user.map_or_else(|| Uid::current().to_string(), |user| user.name);
    let host = gethostname().unwrap_or_default();

    let whole = format!(
        "{} ({user}@{})",
        name.client().label(),
        host.to_string_lossy()
    );
    whole.chars().take(MAX_NAME_CHARS).collect()
}

impl Connected {
    pub async fn set_goal(&self) -> Result<()> {
        self.client.ensure_north_star(NORTH_STAR).await
    }
}

/// What must change for an agent's items to be those that are installed.
#[derive(Default)]
pub struct ItemChanges {
    pub adopt: Installed,
    pub remove: Vec<String>,
    /// How many are installed beyond what an agent may adopt.
    pub left_out: usize,
}

impl ItemChanges {
    pub async fn find(connected: Option<&Connected>, installed: Installed) -> Result<Self> {
        let adopted = match connected {
            Some(connected) => connected.client.adopted_items().await?,
            None => Vec::new(),
        };

        // An item that was adopted in some other way is not this command's to remove.
        let remove: Vec<_> = adopted
            .iter()
            .filter(|item| item.observed_only && !installed.contains_key(&item.item_id))
            .filter(|item| item.item_id.starts_with("skill:") || item.item_id.starts_with("mcp:"))
            .map(|item| item.item_id.clone())
            .collect();

        let mut new = installed;
        new.retain(|id, _| adopted.iter().all(|item| item.item_id != *id));
        let room = MAX_ADOPTED.saturating_sub(adopted.len() - remove.len());

        Ok(ItemChanges {
            left_out: new.len().saturating_sub(room),
            adopt: new.into_iter().take(room).collect(),
            remove,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.adopt.is_empty() && self.remove.is_empty()
    }

    pub async fn carry_out(&self, server: &Server, connected: &Connected) -> Result<()> {
        if !self.remove.is_empty() {
            // Only a person's key can confirm, and the reason says the same in any case.
            if let Some(owner) = &server.owner {
                let _ = owner
                    .confirm_removal(&connected.agent.agent_id, &self.remove)
                    .await;
            }
            let update = ItemsUpdate::Remove {
                item_ids: &self.remove,
                reason: UNINSTALLED,
            };
            connected.client.update_items(&update).await?;
        }

        let adopt = async |item_ids: &[String], observes: &[String]| {
            let update = ItemsUpdate::Adopt {
                item_ids,
                observes,
                observed_only: true,
            };
            connected.client.update_items(&update).await
        };

        let mut with_one_name = Vec::new();
        for (id, other_name) in &self.adopt {
            match other_name {
                Some(name) => adopt(slice::from_ref(id), slice::from_ref(name)).await?,
                None => with_one_name.push(id.clone()),
            }
        }
        if !with_one_name.is_empty() {
            adopt(&with_one_name, &[]).await?;
        }
        Ok(())
    }
}
