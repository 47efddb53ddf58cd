//! Signs receipts and appends them to the log.
//!
//! One lock orders all writers, so that the indices have no gaps and the tree has no forks.

use muster_common::{Error, Result};
use muster_receipt::tree::Rows;
use sqlx::PgConnection;

use crate::log::{
    keyring::{Keyring, random_origin},
    store::{self, Head, Leaf, SignedLeaf},
};

/// Locks the log until the transaction ends. The first caller ever makes the first key.
pub async fn lock(tx: &mut PgConnection, keyring: &Keyring) -> Result<Head> {
    store::lock(tx).await?;
    if let Some(head) = store::head(&mut *tx).await? {
        return Ok(head);
    }

    let size = store::size(&mut *tx).await?;
    let key = keyring.generate(1, size, random_origin())?;
    store::insert_key(tx, &key).await?;
    Ok(Head {
        size,
        key,
        checkpoint: None,
    })
}

/// Appends the leaves in order, each with a checkpoint. Other writers wait until the commit.
pub async fn append(tx: &mut PgConnection, keyring: &Keyring, leaves: &[&Leaf]) -> Result<()> {
    let head = lock(tx, keyring).await?;
    let signer = keyring.signer(&head.key)?;
    let size = head.size.cast_unsigned();
    let mut frontier = store::tree_rows(&mut *tx, &Rows::frontier(size)).await?;

    let mut signed = Vec::with_capacity(leaves.len());
    for (index, leaf) in (size..).zip(leaves) {
        let (hashes, root) = frontier
            .append(index, &leaf.payload)
            .map_err(Error::internal)?;
        let checkpoint = signer
            .sign_checkpoint(index + 1, root)
            .map_err(Error::internal)?;

        signed.push(SignedLeaf {
            leaf,
            signature: signer.sign_payload(&leaf.payload),
            hashes,
            checkpoint,
        });
    }

    store::insert(tx, &head, &signed).await
}
