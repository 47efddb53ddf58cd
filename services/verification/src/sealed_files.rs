//! The files of tasks' sealed tests. A policy holds only their digest.

use muster_common::{Result, storage::batch::column};
use muster_proto::verification::v1::SealedFile;
use sha2::{Digest, Sha256};
use sqlx::{PgConnection, PgPool};

use crate::ids::TaskId;

/// The SHA-256, in hex, of what `sha256sum` prints for the files in the order of their paths.
pub fn digest(files: &[SealedFile]) -> String {
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by_key(|file| &file.path);

    let mut digest = Sha256::new();
    for file in files {
        digest.update(format!(
            "{:x}  {}\n",
            Sha256::digest(&file.content),
            file.path
        ));
    }
    hex::encode(digest.finalize())
}

pub async fn save(tx: &mut PgConnection, task_id: TaskId, files: &[SealedFile]) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO verification.sealed_files (task_id, path, content)
         SELECT $1, path, content FROM unnest($2::text[], $3::bytea[]) AS file (path, content)",
        task_id.as_uuid(),
        column(files, |file| &file.path) as _,
        column(files, |file| &file.content) as _,
    )
    .execute(tx)
    .await?;
    Ok(())
}

pub async fn load(db: &PgPool, task_id: TaskId) -> Result<Vec<SealedFile>> {
    let files = sqlx::query_as!(
        SealedFile,
        "SELECT path, content FROM verification.sealed_files WHERE task_id = $1 ORDER BY path",
        task_id.as_uuid(),
    )
    .fetch_all(db)
    .await?;
    Ok(files)
}
