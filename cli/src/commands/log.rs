//! `muster log audit`: rebuilds the log of receipts, and checks every entry.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use muster_common::settings::Env;
use muster_gateway::json::from_wire;
use muster_proto::{contract, verification::v1::ListLogEntriesResponse};
use muster_receipt::{Audit, Earlier, Keys};
use muster_verification::store;
use serde::de::DeserializeOwned;
use serde_json::json;
use sqlx::{PgPool, postgres::PgConnectOptions};

use super::receipt::read_keys;
use crate::{
    api::{
        client::Client,
        credentials::ServerArgs,
        log::{CheckpointReply, LogPage, PAGE_SIZE},
    },
    files::read_text,
    settings,
    terminal::say,
    url_setting::UrlSetting,
};

/// The exit status for a log that was openly restored to before the saved checkpoint.
const EXIT_RESTORED: u8 = 2;

const AUDIT_FAILED: &str = "the audit FAILED";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Rebuild the whole log and check every row. It reads MUSTER_DATABASE_URL if that is set and
    /// no server is named. Exit 2 says that the log was openly restored to before the checkpoint
    Audit(AuditArgs),
}

#[derive(clap::Args)]
pub struct AuditArgs {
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
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let Command::Audit(args) = command;
    let source = LogSource::open(&args.server).await?;

    let keys = source.keys().await?;
    if let Some(trusted) = &args.key {
        ensure_listed(&read_keys(trusted)?, &keys)?;
    }

    let checkpoint = match &args.checkpoint {
        Some(path) => Some(checkpoint_note(&read_text(path)?)),
        None => None,
    };
    let report = audit(&source, keys, checkpoint.as_deref()).await?;

    if args.json {
        report.print_json();
    } else {
        report.print_text();
    }

    Ok(match report.earlier {
        Earlier::Restored { .. } => EXIT_RESTORED.into(),
        Earlier::NotGiven | Earlier::Consistent => ExitCode::SUCCESS,
    })
}

fn ensure_listed(trusted_keys: &Keys, log_keys: &Keys) -> Result<()> {
    for trusted in trusted_keys.all() {
        let is_listed = log_keys
            .all()
            .any(|key| key.public_key == trusted.public_key);
        ensure!(is_listed, "the log does NOT list the key that you trust");
    }
    Ok(())
}

/// The signed note in a saved checkpoint, which is either the server's reply or the note itself.
///
/// A shell or an editor may have changed the note's line endings, so they are put back.
fn checkpoint_note(saved: &str) -> String {
    let note = match serde_json::from_str::<CheckpointReply>(saved) {
        Ok(reply) => reply.checkpoint,
        Err(_) => saved.to_owned(),
    };
    format!("{}\n", note.replace("\r\n", "\n").trim())
}

async fn audit(source: &LogSource, keys: Keys, checkpoint: Option<&str>) -> Result<AuditReport> {
    let compromised_keys = keys.all().filter(|key| key.compromised).count();
    let mut audit =
        Audit::new(keys, checkpoint).context("the saved checkpoint is NOT one of this log's")?;

    let mut page_token = String::new();
    loop {
        let page = source.page(&page_token).await?;
        for entry in &page.entries {
            audit.add(entry).context(AUDIT_FAILED)?;
        }

        if page.next_page_token.is_empty() {
            break;
        }
        page_token = page.next_page_token;
    }

    let earlier = audit.finish().context(AUDIT_FAILED)?;
    let (size, root) = audit.tree();
    Ok(AuditReport {
        size,
        root: root.to_string(),
        earlier,
        compromised_keys,
    })
}

/// What an audit that passed has found.
struct AuditReport {
    size: u64,
    root: String,
    earlier: Earlier,
    compromised_keys: usize,
}

impl AuditReport {
    fn print_json(&self) {
        let earlier_checkpoint = match self.earlier {
            Earlier::NotGiven => "not_given",
            Earlier::Consistent => "consistent",
            Earlier::Restored { .. } => "restored",
        };
        let report = json!({
            "size": self.size,
            "root": self.root,
            "earlier_checkpoint": earlier_checkpoint,
            "compromised_keys": self.compromised_keys,
        });
        say!("{report}");
    }

    fn print_text(&self) {
        say!(
            "The log is intact: {} receipts, with root {}.",
            self.size,
            self.root
        );

        match self.earlier {
            Earlier::NotGiven => say!(
                "No earlier checkpoint was given, so a log that was cut short would go unnoticed."
            ),
            Earlier::Consistent => say!("It is consistent with the earlier checkpoint."),
            Earlier::Restored { at, lost } => say!(
                "It was restored to {at} receipts under a new origin, \
                 and lacks {lost} that the checkpoint covered."
            ),
        }

        if self.compromised_keys > 0 {
            say!(
                "Keys marked as compromised: {}. \
                 Trust what they signed only as far as a checkpoint saved before the leak.",
                self.compromised_keys
            );
        }
    }
}

/// Where the log is read from.
enum LogSource {
    Server(Client),
    Database(PgPool),
}

impl LogSource {
    async fn open(server: &ServerArgs) -> Result<Self> {
        let mut env = Env::default();
        let database = PgConnectOptions::optional(&mut env, settings::DATABASE_URL);
        env.finish()?;

        if let Some(database) = database
            && server.url.is_none()
        {
            let pool = PgPool::connect_with(database)
                .await
                .context("cannot connect to the database")?;
            return Ok(LogSource::Database(pool));
        }
        Ok(LogSource::Server(server.owner_client()?))
    }

    async fn keys(&self) -> Result<Keys> {
        match self {
            LogSource::Server(client) => Ok(client.log_keys().await?.body),
            LogSource::Database(db) => {
                let keys = store::log::keys(db).await?;
                as_gateway_reply("GetLogKey", &keys.context("the log has no key yet")?)
            }
        }
    }

    async fn page(&self, token: &str) -> Result<LogPage> {
        match self {
            LogSource::Server(client) => client.log_page(token).await,
            LogSource::Database(db) => page_from_database(db, token).await,
        }
    }
}

/// A page's token is the index of the entry before it, and is empty for the first page.
async fn page_from_database(db: &PgPool, token: &str) -> Result<LogPage> {
    let after_index = token.parse().unwrap_or(-1);
    let entries = store::log::entries(db, after_index, PAGE_SIZE.into()).await?;

    let next_page_token = match entries.last() {
        Some(last) => last.leaf_index.to_string(),
        None => String::new(),
    };
    let response = ListLogEntriesResponse {
        entries,
        next_page_token,
    };
    as_gateway_reply("ListLogEntries", &response)
}

/// Reads an RPC's response as if it had come through the gateway, so both sources look alike.
fn as_gateway_reply<T: DeserializeOwned>(rpc: &str, response: &impl prost::Message) -> Result<T> {
    let method = contract::methods()
        .iter()
        .find(|method| method.name == rpc)
        .context("no such method")?;
    let json = from_wire(&method.output, &response.encode_to_vec())
        .map_err(|_| anyhow!("malformed row"))?;

    Ok(serde_json::from_slice(&json)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTE: &str = "origin\n3\nroot\n\n— origin signature\n";

    #[test]
    fn a_note_is_taken_out_of_a_saved_reply() {
        let reply = json!({"checkpoint": NOTE});
        assert_eq!(checkpoint_note(&reply.to_string()), NOTE);
    }

    #[test]
    fn a_note_gets_its_line_endings_back() {
        assert_eq!(checkpoint_note(&NOTE.replace('\n', "\r\n")), NOTE);
        assert_eq!(checkpoint_note(NOTE.trim_end()), NOTE);
    }
}
