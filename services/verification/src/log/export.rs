//! The log's entries and public keys, in the form that auditors read.

use muster_common::{Error, Result};
use muster_proto::verification::v1 as pb;
use muster_receipt::{Key, PAYLOAD_TYPE};
use sqlx::PgPool;

use crate::log::{
    keyring::StoredKey,
    store::{self, EntryRow},
};

/// The entries after the leaf `after`: up to `limit`, and fewer when they are large.
pub async fn entries(db: &PgPool, after: i64, limit: i64) -> Result<Vec<pb::LogEntry>> {
    let rows = store::entries(db, after, limit).await?;
    Ok(rows.into_iter().map(entry).collect())
}

/// The current key and the retired ones, or `None` before the first key is made.
pub async fn keys(db: &PgPool) -> Result<Option<pb::GetLogKeyResponse>> {
    key_history(&store::keys(db).await?)
}

pub fn entry(row: EntryRow) -> pb::LogEntry {
    let signature = pb::Signature {
        keyid: Key::id_of(&row.public_key.unwrap_or_default()),
        sig: row.signature,
    };
    pb::LogEntry {
        leaf_index: row.leaf_index,
        receipt_id: row.receipt_id.to_string(),
        task_id: row.task_id.to_string(),
        envelope: Some(pb::Envelope {
            payload_type: PAYLOAD_TYPE.into(),
            payload: row.payload,
            signatures: vec![signature],
        }),
        tree_hashes: row.hashes,
        checkpoint: row.checkpoint,
    }
}

/// The public half of a key, with no end to the range that it signs.
pub fn public_key(key: &StoredKey) -> Result<pb::LogKey> {
    Ok(pb::LogKey {
        public_key: key.public_key.into(),
        key_id: Key::id_of(&key.public_key),
        note_key: Key::note_form(&key.origin, &key.public_key).map_err(Error::internal)?,
        origin: key.origin.clone(),
        first_index: key.first_index,
        end_index: None,
        compromised: key.compromised,
    })
}

/// `keys` lists the oldest first. The range of each ends where that of the next begins.
fn key_history(keys: &[StoredKey]) -> Result<Option<pb::GetLogKeyResponse>> {
    let Some(current) = keys.last() else {
        return Ok(None);
    };

    let mut retired_keys = Vec::new();
    for (retired, successor) in keys.iter().zip(&keys[1..]) {
        retired_keys.push(pb::LogKey {
            end_index: Some(successor.first_index),
            ..public_key(retired)?
        });
    }

    Ok(Some(pb::GetLogKeyResponse {
        current: Some(public_key(current)?),
        retired_keys,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::keyring::{Keyring, random_origin};

    #[test]
    fn a_log_with_no_key_has_no_history() {
        assert_eq!(key_history(&[]).unwrap(), None);
    }

    #[test]
    fn each_key_ends_where_the_next_begins() {
        let keyring = Keyring::new(vec!["secret".into()]);
        let keys = [
            keyring.generate(1, 0, random_origin()).unwrap(),
            keyring.generate(2, 5, random_origin()).unwrap(),
            keyring.generate(3, 9, random_origin()).unwrap(),
        ];

        let history = key_history(&keys).unwrap().unwrap();

        let range = |key: &pb::LogKey| (key.first_index, key.end_index);
        let retired: Vec<_> = history.retired_keys.iter().map(range).collect();
        assert_eq!(retired, [(0, Some(5)), (5, Some(9))]);
        assert_eq!(range(&history.current.unwrap()), (9, None));
    }
}
