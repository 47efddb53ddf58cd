//! Registering agents, and issuing keys for the other roles.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{client::Client, ids::AgentId, open_enum::open_enum};

open_enum! {
    Role {
        Agent = "agent",
        Person = "person",
        Platform = "platform",
        Runner = "runner",
        Judge = "judge",
        Admin = "admin",
    }
}

#[derive(Serialize)]
pub struct NewAgent {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Registering the same external id again finds the agent, and issues no key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
}

impl NewAgent {
    pub fn named(name: &str) -> Self {
        NewAgent {
            name: name.into(),
            model: None,
            external_id: None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RegisteredAgent {
    pub agent_id: AgentId,
    /// `None` when the agent was registered already.
    pub api_key: Option<String>,
}

#[derive(Serialize)]
pub struct NewKey<'a> {
    pub name: &'a str,
    pub role: &'a Role,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct IssuedKey {
    pub api_key: String,
}

impl Client {
    pub async fn register_agent(&self, agent: &NewAgent) -> Result<RegisteredAgent> {
        let body = serde_json::to_string(agent)?;
        Ok(self.post("/agents", &body).await?.body)
    }

    pub async fn create_key(&self, key: &NewKey<'_>) -> Result<IssuedKey> {
        let body = serde_json::to_string(key)?;
        Ok(self.post("/keys", &body).await?.body)
    }
}
