//! The log of receipts and its keys. One lock orders all appends, so indices have no gaps and the tree no forks.

use muster_common::{Error, Result, auth, paging::MAX_PAGE_BYTES, storage::batch::column};
use muster_proto::verification::v1 as pb;
use muster_receipt::{
    Key, PAYLOAD_TYPE,
    tree::{Hash, Proof, Rows},
};
use secrecy::SecretString;
use sqlx::{PgConnection, PgExecutor, PgPool};
use uuid::Uuid;

use crate::log::keyring::Keyring;

pub(crate) struct Leaf {
    pub receipt_id: Uuid,
    pub task_id: Uuid,
    pub payload: Vec<u8>,
}

#[derive(sqlx::FromRow)]
pub(crate) struct StoredKey {
    pub number: i32,
    pub first_index: i64,
    pub origin: String,
    pub salt: [u8; 32],
    pub public_key: [u8; 32],
    pub compromised: bool,
}

/// Takes the log until the transaction ends, and returns its size and key. The first to do so makes the first key.
pub(crate) async fn lock(tx: &mut PgConnection, keyring: &Keyring) -> Result<(i64, StoredKey)> {
    // Its own statement: the next must see what the lock's last holder committed.
    sqlx::query("SELECT pg_advisory_xact_lock('verification.log'::regclass::oid::bigint)")
        .execute(&mut *tx)
        .await?;
    if let Some((size, key, _)) = head(&mut *tx).await? {
        return Ok((size, key));
    }
    let size = size(&mut *tx).await?;
    let key = keyring.generate(1, size, None)?;
    add_key(tx, &key).await?;
    Ok((size, key))
}

pub(crate) async fn size(db: impl PgExecutor<'_>) -> Result<i64> {
    Ok(
        sqlx::query_scalar("SELECT coalesce(max(leaf_index) + 1, 0) FROM verification.log")
            .fetch_one(db)
            .await?,
    )
}

pub(crate) async fn add_key(tx: &mut PgConnection, key: &StoredKey) -> Result<()> {
    let sql = "INSERT INTO verification.log_keys (number, first_index, origin, salt, public_key) VALUES ($1, $2, $3, $4, $5)";
    sqlx::query(sql)
        .bind(key.number)
        .bind(key.first_index)
        .bind(&key.origin)
        .bind(key.salt)
        .bind(key.public_key)
        .execute(tx)
        .await?;
    Ok(())
}

/// Returns whether there is such a key.
pub(crate) async fn mark_compromised(tx: &mut PgConnection, key_id: &str) -> Result<bool> {
    let sql = "UPDATE verification.log_keys SET compromised = true WHERE encode(sha256(public_key), 'hex') = lower($1)";
    Ok(sqlx::query(sql)
        .bind(key_id)
        .execute(tx)
        .await?
        .rows_affected()
        > 0)
}

pub(crate) async fn append(
    tx: &mut PgConnection,
    keyring: &Keyring,
    leaves: &[&Leaf],
) -> Result<()> {
    let (size, key) = lock(tx, keyring).await?;
    let signer = keyring.signer(&key)?;
    let mut frontier = rows(&mut *tx, Rows::frontier(size.cast_unsigned())).await?;
    let (mut hashes, mut checkpoints) = (Vec::new(), Vec::new());
    for (index, leaf) in (size.cast_unsigned()..).zip(leaves) {
        let (completed, root) = frontier
            .append(index, &leaf.payload)
            .map_err(Error::internal)?;
        hashes.push(Vec::from_iter(completed.iter().flat_map(|hash| hash.0)));
        checkpoints.push(
            signer
                .sign_checkpoint(index + 1, root)
                .map_err(Error::internal)?,
        );
    }
    // An array cannot hold arrays of different lengths, so each leaf's hashes travel joined.
    sqlx::query(
        "INSERT INTO verification.log (leaf_index, key_number, receipt_id, task_id, payload, signature, checkpoint, hashes)
         SELECT $1 + n - 1, $2, receipt_id, task_id, payload, signature, checkpoint,
                ARRAY(SELECT substring(joined FROM start FOR 32) FROM generate_series(1, length(joined), 32) start)
         FROM unnest(
             (SELECT $3::uuid[]), (SELECT $4::uuid[]), (SELECT $5::bytea[]), (SELECT $6::bytea[]), (SELECT $7::text[]),
             (SELECT $8::bytea[])
         ) WITH ORDINALITY AS leaf (receipt_id, task_id, payload, signature, checkpoint, joined, n)",
    )
    .bind(size)
    .bind(key.number)
    .bind(column(leaves, |leaf| leaf.receipt_id))
    .bind(column(leaves, |leaf| leaf.task_id))
    .bind(column(leaves, |leaf| &leaf.payload))
    .bind(column(leaves, |leaf| signer.sign_payload(&leaf.payload)))
    .bind(checkpoints)
    .bind(hashes)
    .execute(tx)
    .await?;
    Ok(())
}

async fn rows(db: impl PgExecutor<'_>, leaves: Vec<u64>) -> Result<Rows> {
    let query = sqlx::query_as(
        "SELECT leaf_index, hashes FROM verification.log WHERE leaf_index = ANY((SELECT $1)::bigint[])",
    );
    let rows: Vec<(i64, Vec<[u8; 32]>)> = query
        .bind(Vec::from_iter(leaves.into_iter().map(u64::cast_signed)))
        .fetch_all(db)
        .await?;
    Ok(Rows(
        rows.into_iter()
            .map(|(leaf, hashes)| (leaf.cast_unsigned(), hashes.into_iter().map(Hash).collect()))
            .collect(),
    ))
}

pub(crate) async fn prove(db: &PgPool, proof: Proof) -> Result<Vec<Vec<u8>>> {
    let hashes = proof
        .from_rows(&rows(db, proof.needs()).await?)
        .map_err(Error::internal)?;
    Ok(hashes.into_iter().map(|hash| hash.0.into()).collect())
}

/// `None` before the first key is made.
pub async fn keys(db: &PgPool) -> Result<Option<pb::GetLogKeyResponse>> {
    let stored: Vec<StoredKey> =
        sqlx::query_as("SELECT * FROM verification.log_keys ORDER BY number")
            .fetch_all(db)
            .await?;
    let ends = stored
        .iter()
        .skip(1)
        .map(|next| Some(next.first_index))
        .chain([None]);
    let mut keys = stored
        .iter()
        .zip(ends)
        .map(|(key, end)| key.public(end))
        .collect::<Result<Vec<_>>>()?;
    Ok(keys.pop().map(|current| pb::GetLogKeyResponse {
        current: Some(current),
        retired_keys: keys,
    }))
}

impl StoredKey {
    pub(crate) fn public(&self, end_index: Option<i64>) -> Result<pb::LogKey> {
        Ok(pb::LogKey {
            public_key: self.public_key.into(),
            key_id: Key::id_of(&self.public_key),
            note_key: Key::note_form(&self.origin, &self.public_key).map_err(Error::internal)?,
            origin: self.origin.clone(),
            first_index: self.first_index,
            end_index,
            compromised: self.compromised,
        })
    }
}

#[derive(sqlx::FromRow)]
struct Row {
    leaf_index: i64,
    receipt_id: Uuid,
    task_id: Uuid,
    payload: Vec<u8>,
    signature: Vec<u8>,
    hashes: Vec<Vec<u8>>,
    checkpoint: String,
    public_key: Option<Vec<u8>>,
}

impl From<Row> for pb::LogEntry {
    fn from(row: Row) -> Self {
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
}

/// The rows after `after`: up to `limit`, and fewer when they are large.
pub async fn entries(db: &PgPool, after: i64, limit: i64) -> Result<Vec<pb::LogEntry>> {
    let query = sqlx::query_as::<_, Row>(
        "SELECT sized.*, public_key FROM (
             SELECT *, sum(length(payload) + 1024) OVER (ORDER BY leaf_index) - length(payload) AS bytes_before
             FROM verification.log WHERE leaf_index > $1 ORDER BY leaf_index LIMIT $2
         ) sized LEFT JOIN verification.log_keys ON number = key_number WHERE bytes_before < $3 ORDER BY leaf_index",
    );
    Ok(query
        .bind(after)
        .bind(limit)
        .bind(MAX_PAGE_BYTES as i64)
        .fetch_all(db)
        .await?
        .into_iter()
        .map(Into::into)
        .collect())
}

pub(crate) async fn entry(db: &PgPool, receipt: Option<Uuid>) -> Result<Option<pb::LogEntry>> {
    let sql = "SELECT log.*, public_key FROM verification.log LEFT JOIN verification.log_keys ON number = key_number WHERE receipt_id = $1";
    Ok(sqlx::query_as::<_, Row>(sql)
        .bind(receipt)
        .fetch_optional(db)
        .await?
        .map(Into::into))
}

/// The size and checkpoint of the largest tree that was signed with the same key as `leaf`.
pub(crate) async fn last_checkpoint_with(db: &PgPool, leaf: i64) -> Result<(i64, String)> {
    let query = sqlx::query_as(
        "SELECT leaf_index + 1, checkpoint FROM verification.log
         WHERE leaf_index < (SELECT coalesce(min(first_index), $2) FROM verification.log_keys WHERE first_index > $1)
         ORDER BY leaf_index DESC LIMIT 1",
    );
    Ok(query.bind(leaf).bind(i64::MAX).fetch_one(db).await?)
}

/// The size of the log, its newest key, and the last checkpoint if that key signed it: all as of one moment.
pub(crate) async fn head(
    db: impl PgExecutor<'_>,
) -> Result<Option<(i64, StoredKey, Option<String>)>> {
    #[derive(sqlx::FromRow)]
    struct Head {
        size: i64,
        #[sqlx(flatten)]
        key: StoredKey,
        checkpoint: Option<String>,
    }
    let query = sqlx::query_as::<_, Head>(
        "SELECT coalesce(leaf_index + 1, 0) AS size, k.*, CASE WHEN key_number = number THEN checkpoint END AS checkpoint
         FROM (SELECT * FROM verification.log_keys ORDER BY number DESC LIMIT 1) k
         LEFT JOIN (SELECT * FROM verification.log ORDER BY leaf_index DESC LIMIT 1) last ON true",
    );
    Ok(query
        .fetch_optional(db)
        .await?
        .map(|head| (head.size, head.key, head.checkpoint)))
}

pub(crate) async fn root(db: &PgPool, size: u64) -> Result<Hash> {
    rows(db, Rows::frontier(size))
        .await?
        .root(size)
        .map_err(Error::internal)
}

/// The secret that `muster up` keeps in the database when it is given none. `create` makes one if there is none.
pub async fn kept_secret(db: &PgPool, create: bool) -> Result<Option<SecretString>> {
    if create {
        let sql =
            "INSERT INTO verification.kept_secret (secret) VALUES ($1) ON CONFLICT DO NOTHING";
        sqlx::query(sql)
            .bind(auth::generate("muster_signing"))
            .execute(db)
            .await?;
    }
    Ok(
        sqlx::query_scalar::<_, String>("SELECT secret FROM verification.kept_secret")
            .fetch_optional(db)
            .await?
            .map(SecretString::from),
    )
}
