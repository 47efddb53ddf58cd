//! `muster log audit`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, anyhow};
use muster_common::settings::Env;
use muster_gateway::json::from_wire;
use muster_proto::{contract, verification::v1::ListLogEntriesResponse};
use muster_receipt::{Audit, Earlier, Entry, Keys};
use muster_verification::store;
use serde_json::{Value, json};
use sqlx::{PgPool, postgres::PgConnectOptions};

use super::{profile::ServerArgs, read_text, receipt, say};
use crate::api::client::Client;
use crate::settings::UrlSetting;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Rebuild the whole log and check every row. It reads MUSTER_DATABASE_URL if that is set and no server is named.
    /// Exit 2 says that the log was openly restored to before the checkpoint
    Audit {
        /// A file with a checkpoint saved earlier: the reply of GET /api/v1/log/checkpoint, or its text
        #[arg(long, value_name = "FILE")]
        checkpoint: Option<PathBuf>,
        /// A public key that you trust, in base64 or in a file. It must be one of the log's
        #[arg(long)]
        key: Option<String>,
        #[command(flatten)]
        server: ServerArgs,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
}

enum Source {
    Server(Client),
    Database(PgPool),
}

pub async fn run(
    Command::Audit {
        checkpoint,
        key,
        server,
        json,
    }: Command,
) -> Result<ExitCode> {
    let mut env = Env::default();
    let database = PgConnectOptions::optional(&mut env, "MUSTER_DATABASE_URL")
        .filter(|_| server.url.is_none());
    env.finish()?;
    let source = match database {
        Some(database) => Source::Database(
            PgPool::connect_with(database)
                .await
                .context("cannot connect to the database")?,
        ),
        None => Source::Server(server.as_owner()?),
    };
    let keys = source.keys().await?;
    for trusted in key
        .as_deref()
        .map(receipt::keys)
        .transpose()?
        .iter()
        .flat_map(Keys::all)
    {
        keys.all()
            .find(|key| key.public_key == trusted.public_key)
            .context("the log does NOT list the key that you trust")?;
    }
    let compromised = keys.all().filter(|key| key.compromised).count();
    let saved = checkpoint
        .map(|path| read_text(&path))
        .transpose()?
        .map(|saved| note_in(&saved));
    let mut audit = Audit::new(keys, saved.as_deref())
        .context("the saved checkpoint is NOT one of this log's")?;

    let mut cursor = Some(String::new());
    while let Some(from) = cursor {
        let (entries, next) = source.page(&from).await?;
        entries
            .iter()
            .try_for_each(|entry| audit.add(entry))
            .context("the audit FAILED")?;
        cursor = next;
    }
    let (earlier, (size, root)) = (audit.finish().context("the audit FAILED")?, audit.tree());
    let (word, sentence) = match earlier {
        Earlier::NotGiven => (
            "not_given",
            "No earlier checkpoint was given, so a log that was cut short would go unnoticed."
                .into(),
        ),
        Earlier::Consistent => (
            "consistent",
            "It is consistent with the earlier checkpoint.".into(),
        ),
        Earlier::Restored { at, lost } => (
            "restored",
            format!(
                "It was restored to {at} receipts under a new origin, and lacks {lost} that the checkpoint covered."
            ),
        ),
    };
    if json {
        say!(
            "{}",
            json!({"size": size, "root": root.to_string(), "earlier_checkpoint": word, "compromised_keys": compromised})
        );
    } else {
        say!("The log is intact: {size} receipts, with root {root}.\n{sentence}");
        if compromised > 0 {
            say!(
                "Keys marked as compromised: {compromised}. Trust what they signed only as far as a checkpoint saved before the leak."
            );
        }
    }
    Ok(if matches!(earlier, Earlier::Restored { .. }) {
        2.into()
    } else {
        ExitCode::SUCCESS
    })
}

/// The note in a saved reply, or the note itself after a shell or an editor has had it.
fn note_in(saved: &str) -> String {
    let reply = serde_json::from_str::<Value>(saved).unwrap_or_default();
    format!(
        "{}\n",
        reply["checkpoint"]
            .as_str()
            .unwrap_or(saved)
            .replace("\r\n", "\n")
            .trim()
    )
}

impl Source {
    async fn keys(&self) -> Result<Keys> {
        Ok(serde_json::from_value(match self {
            Source::Server(api) => api.get("/log/key").await?,
            Source::Database(db) => as_json(
                "GetLogKey",
                &store::log::keys(db)
                    .await?
                    .context("the log has no key yet")?,
            )?,
        })?)
    }

    /// Some rows, and where the next ones begin.
    async fn page(&self, from: &str) -> Result<(Vec<Entry>, Option<String>)> {
        let mut page = match self {
            Source::Server(api) => {
                api.get(&format!("/log/entries?page_size=1000&page_token={from}"))
                    .await?
            }
            Source::Database(db) => {
                let entries = store::log::entries(db, from.parse().unwrap_or(-1), 1000).await?;
                let next_page_token = entries
                    .last()
                    .map(|last| last.leaf_index.to_string())
                    .unwrap_or_default();
                as_json(
                    "ListLogEntries",
                    &ListLogEntriesResponse {
                        entries,
                        next_page_token,
                    },
                )?
            }
        };
        let next = page["next_page_token"]
            .as_str()
            .filter(|token| !token.is_empty())
            .map(String::from);
        Ok((serde_json::from_value(page["entries"].take())?, next))
    }
}

/// What the gateway would have answered.
fn as_json(rpc: &str, reply: &impl prost::Message) -> Result<Value> {
    let method = contract::methods()
        .iter()
        .find(|method| method.name == rpc)
        .context("no such method")?;
    Ok(serde_json::from_slice(
        &from_wire(&method.output, &reply.encode_to_vec()).map_err(|_| anyhow!("malformed row"))?,
    )?)
}
