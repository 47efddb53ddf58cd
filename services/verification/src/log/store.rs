//! The SQL for the log's entries and keys.

use muster_common::{Result, paging::MAX_PAGE_BYTES, storage::batch::column};
use muster_receipt::tree::{Hash, Rows};
use sqlx::{PgConnection, PgExecutor, PgPool};

use crate::{
    ids::{ReceiptId, TaskId},
    log::keyring::StoredKey,
};

/// A receipt that is yet to be signed and logged.
pub struct Leaf {
    pub receipt_id: ReceiptId,
    pub task_id: TaskId,
    /// The statement, which is what gets signed.
    pub payload: Vec<u8>,
}

pub struct SignedLeaf<'a> {
    pub leaf: &'a Leaf,
    pub signature: Vec<u8>,
    /// The hashes of the subtrees that this leaf completes, lowest first.
    pub hashes: Vec<Hash>,
    /// The checkpoint of the tree that ends with this leaf.
    pub checkpoint: String,
}

pub struct EntryRow {
    pub leaf_index: i64,
    pub receipt_id: ReceiptId,
    pub task_id: TaskId,
    pub payload: Vec<u8>,
    pub signature: Vec<u8>,
    pub hashes: Vec<Vec<u8>>,
    pub checkpoint: String,
    /// `None` if the key that signed the entry is missing from the database.
    pub public_key: Option<Vec<u8>>,
}

/// The end of the log, all as of one moment.
pub struct Head {
    pub size: i64,
    /// The newest key.
    pub key: StoredKey,
    /// The last checkpoint, if the newest key signed it.
    pub checkpoint: Option<String>,
}

pub struct StoredCheckpoint {
    pub tree_size: i64,
    pub checkpoint: String,
}

/// Takes the log's lock until the transaction ends.
///
/// This is a statement of its own, so that the next one sees what the last holder committed.
pub async fn lock(tx: &mut PgConnection) -> Result<()> {
    sqlx::query!("SELECT pg_advisory_xact_lock('verification.log'::regclass::oid::bigint)")
        .execute(tx)
        .await?;
    Ok(())
}

/// `None` before the first key is made.
pub async fn head(db: impl PgExecutor<'_>) -> Result<Option<Head>> {
    let row = sqlx::query!(
        r#"SELECT
               coalesce(leaf_index + 1, 0) AS "size!",
               number AS "number!",
               first_index AS "first_index!",
               origin AS "origin!",
               salt AS "salt!: [u8; 32]",
               public_key AS "public_key!: [u8; 32]",
               compromised AS "compromised!",
               CASE WHEN key_number = number THEN checkpoint END AS "checkpoint?"
           FROM (
               SELECT * FROM verification.log_keys ORDER BY number DESC LIMIT 1
           ) AS newest_key
           LEFT JOIN (
               SELECT * FROM verification.log ORDER BY leaf_index DESC LIMIT 1
           ) AS last_entry ON true"#,
    )
    .fetch_optional(db)
    .await?;

    Ok(row.map(|row| Head {
        size: row.size,
        key: StoredKey {
            number: row.number,
            first_index: row.first_index,
            origin: row.origin,
            salt: row.salt,
            public_key: row.public_key,
            compromised: row.compromised,
        },
        checkpoint: row.checkpoint,
    }))
}

pub async fn size(db: impl PgExecutor<'_>) -> Result<i64> {
    let size = sqlx::query_scalar!(
        r#"SELECT coalesce(max(leaf_index) + 1, 0) AS "size!" FROM verification.log"#
    )
    .fetch_one(db)
    .await?;
    Ok(size)
}

/// Adds entries after `head`, which was read under the log's lock.
pub async fn insert(tx: &mut PgConnection, head: &Head, leaves: &[SignedLeaf<'_>]) -> Result<()> {
    // An array cannot hold arrays of different lengths, so each leaf's hashes travel joined.
    let joined_hashes: Vec<Vec<u8>> = column(leaves, |signed| {
        signed.hashes.iter().flat_map(|hash| hash.0).collect()
    });

    sqlx::query!(
        "INSERT INTO verification.log
             (leaf_index, key_number, receipt_id, task_id, payload, signature, checkpoint, hashes)
         SELECT
             $1::bigint + ordinal - 1,
             $2::integer,
             receipt_id,
             task_id,
             payload,
             signature,
             checkpoint,
             ARRAY(
                 SELECT substring(joined_hashes FROM start FOR 32)
                 FROM generate_series(1, length(joined_hashes), 32) AS start
             )
         FROM unnest(
             (SELECT $3::uuid[]),
             (SELECT $4::uuid[]),
             (SELECT $5::bytea[]),
             (SELECT $6::bytea[]),
             (SELECT $7::text[]),
             (SELECT $8::bytea[])
         ) WITH ORDINALITY
             AS leaf (receipt_id, task_id, payload, signature, checkpoint, joined_hashes, ordinal)",
        head.size,
        head.key.number,
        &column(leaves, |signed| signed.leaf.receipt_id.as_uuid()),
        &column(leaves, |signed| signed.leaf.task_id.as_uuid()),
        column(leaves, |signed| &signed.leaf.payload) as _,
        column(leaves, |signed| &signed.signature) as _,
        column(leaves, |signed| &signed.checkpoint) as _,
        &joined_hashes,
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// The hashes of the subtrees that these leaves complete.
pub async fn tree_rows(db: impl PgExecutor<'_>, leaf_indices: &[u64]) -> Result<Rows> {
    let rows = sqlx::query!(
        r#"SELECT leaf_index, hashes AS "hashes: Vec<[u8; 32]>"
           FROM verification.log
           WHERE leaf_index = ANY((SELECT $1::bigint[])::bigint[])"#,
        &column(leaf_indices, |index| index.cast_signed()),
    )
    .fetch_all(db)
    .await?;

    let by_leaf = rows.into_iter().map(|row| {
        let hashes = row.hashes.into_iter().map(Hash).collect();
        (row.leaf_index.cast_unsigned(), hashes)
    });
    Ok(Rows(by_leaf.collect()))
}

/// The entries after the leaf `after`: up to `limit`, and fewer when they are large.
pub async fn entries(db: &PgPool, after: i64, limit: i64) -> Result<Vec<EntryRow>> {
    let rows = sqlx::query_as!(
        EntryRow,
        r#"SELECT
               leaf_index AS "leaf_index!",
               receipt_id AS "receipt_id!",
               task_id AS "task_id!",
               payload AS "payload!",
               signature AS "signature!",
               hashes AS "hashes!",
               checkpoint AS "checkpoint!",
               public_key AS "public_key?"
           FROM (
               SELECT
                   *,
                   sum(length(payload) + 1024) OVER (ORDER BY leaf_index) - length(payload)
                       AS bytes_before
               FROM verification.log
               WHERE leaf_index > $1
               ORDER BY leaf_index
               LIMIT $2
           ) AS sized
           LEFT JOIN verification.log_keys ON number = key_number
           WHERE bytes_before < $3
           ORDER BY leaf_index"#,
        after,
        limit,
        MAX_PAGE_BYTES as i64,
    )
    .fetch_all(db)
    .await?;
    Ok(rows)
}

/// The entry of a receipt. `None`, which stands for a malformed id, matches no entry.
pub async fn find_entry(db: &PgPool, receipt_id: Option<ReceiptId>) -> Result<Option<EntryRow>> {
    let row = sqlx::query_as!(
        EntryRow,
        r#"SELECT
               leaf_index AS "leaf_index!",
               receipt_id AS "receipt_id!",
               task_id AS "task_id!",
               payload AS "payload!",
               signature AS "signature!",
               hashes AS "hashes!",
               checkpoint AS "checkpoint!",
               public_key AS "public_key?"
           FROM verification.log
           LEFT JOIN verification.log_keys ON number = key_number
           WHERE receipt_id = $1"#,
        receipt_id.map(ReceiptId::as_uuid),
    )
    .fetch_optional(db)
    .await?;
    Ok(row)
}

/// The checkpoint of the largest tree that was signed with the same key as this leaf.
pub async fn last_checkpoint_with_key_of(db: &PgPool, leaf_index: i64) -> Result<StoredCheckpoint> {
    let checkpoint = sqlx::query_as!(
        StoredCheckpoint,
        r#"SELECT leaf_index + 1 AS "tree_size!", checkpoint
           FROM verification.log
           WHERE leaf_index < (
               SELECT coalesce(min(first_index), $2)
               FROM verification.log_keys
               WHERE first_index > $1
           )
           ORDER BY leaf_index DESC
           LIMIT 1"#,
        leaf_index,
        i64::MAX,
    )
    .fetch_one(db)
    .await?;
    Ok(checkpoint)
}

/// All the keys, oldest first.
pub async fn keys(db: &PgPool) -> Result<Vec<StoredKey>> {
    let keys = sqlx::query_as!(
        StoredKey,
        r#"SELECT
               number,
               first_index,
               origin,
               salt AS "salt: [u8; 32]",
               public_key AS "public_key: [u8; 32]",
               compromised
           FROM verification.log_keys
           ORDER BY number"#,
    )
    .fetch_all(db)
    .await?;
    Ok(keys)
}

pub async fn insert_key(tx: &mut PgConnection, key: &StoredKey) -> Result<()> {
    sqlx::query!(
        "INSERT INTO verification.log_keys (number, first_index, origin, salt, public_key)
         VALUES ($1, $2, $3, $4, $5)",
        key.number,
        key.first_index,
        key.origin,
        key.salt.as_slice(),
        key.public_key.as_slice(),
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Returns whether there is such a key.
pub async fn mark_compromised(tx: &mut PgConnection, key_id: &str) -> Result<bool> {
    let marked = sqlx::query!(
        "UPDATE verification.log_keys
         SET compromised = true
         WHERE encode(sha256(public_key), 'hex') = lower($1)",
        key_id,
    )
    .execute(tx)
    .await?;
    Ok(marked.rows_affected() > 0)
}
