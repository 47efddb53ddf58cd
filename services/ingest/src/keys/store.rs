//! The SQL of actors and keys.

use chrono::{DateTime, Utc};
use muster_common::{
    Result,
    auth::{self, Actor, KeyHash, Role},
    ids::{ActorId, KeyId},
    paging::Page,
    storage::batch::in_order,
};
use muster_proto::{
    ingest::v1::{DescribeActorResponse, Key},
    time::timestamp,
};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::listing::Listing;

/// Reads what [`auth::role_name`] wrote.
fn parse_role(name: &str) -> Role {
    match name {
        "agent" => Role::Agent,
        "platform" => Role::Platform,
        "person" => Role::Person,
        "runner" => Role::Runner,
        "judge" => Role::Judge,
        "admin" => Role::Admin,
        // A role that a later version added becomes one that no method admits.
        _ => Role::Unspecified,
    }
}

pub struct NewActor<'a> {
    pub id: ActorId,
    pub role: Role,
    pub name: &'a str,
    pub git_emails: &'a [String],
}

pub async fn insert_actor(tx: &mut PgConnection, actor: &NewActor<'_>) -> Result<()> {
    sqlx::query!(
        "INSERT INTO ingest.actors (id, role, name, git_emails)
         VALUES ($1, $2, $3, $4)",
        actor.id.as_uuid(),
        auth::role_name(actor.role),
        actor.name,
        actor.git_emails,
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Locks an actor against other rotations, and returns its role if it exists.
pub async fn lock_actor(tx: &mut PgConnection, actor: ActorId) -> Result<Option<Role>> {
    let role = sqlx::query_scalar!(
        "SELECT role FROM ingest.actors WHERE id = $1 FOR NO KEY UPDATE",
        actor.as_uuid(),
    )
    .fetch_optional(tx)
    .await?;
    Ok(role.as_deref().map(parse_role))
}

pub async fn describe(db: &PgPool, actor: ActorId) -> Result<Option<DescribeActorResponse>> {
    let row = sqlx::query!(
        r#"SELECT role AS "role!",
                  name AS "name!",
                  git_emails AS "git_emails!",
                  model,
                  registrar_id AS "registrar_id: ActorId"
           FROM ingest.actors
           LEFT JOIN ingest.agents USING (id)
           WHERE id = $1"#,
        actor.as_uuid(),
    )
    .fetch_optional(db)
    .await?;

    Ok(row.map(|row| DescribeActorResponse {
        role: parse_role(&row.role).into(),
        name: row.name,
        git_emails: row.git_emails,
        model: row.model,
        registrar_id: row.registrar_id.map(|id| id.to_string()),
    }))
}

pub async fn insert_key(
    tx: &mut PgConnection,
    id: KeyId,
    holder: ActorId,
    hash: KeyHash,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO ingest.keys (id, actor_id, hash) VALUES ($1, $2, $3)",
        id.as_uuid(),
        holder.as_uuid(),
        hash.as_slice(),
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Notes that no request has come with this key yet.
pub async fn mark_unused(tx: &mut PgConnection, key: KeyId) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.keys SET unused = true WHERE id = $1",
        key.as_uuid(),
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// A key that is locked is left for its next lookup, so that it holds up no other in the batch.
async fn mark_used(connection: &mut PgConnection, keys: &[KeyId]) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.keys
         SET unused = false
         WHERE id = ANY(ARRAY(
             SELECT id
             FROM ingest.keys
             WHERE id = ANY($1)
             FOR NO KEY UPDATE SKIP LOCKED
         ))",
        keys as &[KeyId],
    )
    .execute(connection)
    .await?;
    Ok(())
}

/// Returns the holder of each key that is valid, in the order of `hashes`, and notes that those
/// keys have been used.
pub async fn holders(
    connection: &mut PgConnection,
    hashes: &[KeyHash],
) -> Result<Vec<Option<Actor>>> {
    let rows = sqlx::query!(
        r#"SELECT asked.number AS "number!",
                  keys.id AS "key_id: KeyId",
                  actors.id AS "actor_id: ActorId",
                  actors.role,
                  keys.unused
           FROM unnest((SELECT $1::bytea[])) WITH ORDINALITY AS asked (hash, number)
           JOIN ingest.keys USING (hash)
           JOIN ingest.actors ON actors.id = keys.actor_id
           WHERE keys.revoked_at IS NULL OR keys.revoked_at > now()"#,
        hashes as &[KeyHash],
    )
    .fetch_all(&mut *connection)
    .await?;

    let first_uses = rows.iter().filter(|row| row.unused);
    let newly_used: Vec<KeyId> = first_uses.map(|row| row.key_id).collect();
    if !newly_used.is_empty() {
        // A failure was logged, and the next lookup tries again. It must not refuse valid keys.
        let _ = mark_used(connection, &newly_used).await;
    }

    let numbered = rows.into_iter().map(|row| {
        let holder = Actor {
            id: row.actor_id,
            role: parse_role(&row.role),
            key_id: row.key_id,
        };
        (row.number, holder)
    });
    Ok(in_order(hashes.len(), numbered))
}

pub struct ValidKey {
    pub id: KeyId,
    pub hash: KeyHash,
    /// A rotation has replaced it, and a request has come with a later key.
    pub superseded: bool,
}

/// Locks the keys of `holder` that still work, and returns them newest first.
pub async fn lock_valid_keys(tx: &mut PgConnection, holder: ActorId) -> Result<Vec<ValidKey>> {
    let keys = sqlx::query_as!(
        ValidKey,
        r#"SELECT id AS "id: KeyId",
                  hash AS "hash: KeyHash",
                  revoked_at IS NOT NULL AND EXISTS (
                      SELECT FROM ingest.keys AS later
                      WHERE later.actor_id = $1
                        AND later.created_at > keys.created_at
                        AND NOT later.unused
                  ) AS "superseded!"
           FROM ingest.keys
           WHERE actor_id = $1
             AND (revoked_at IS NULL OR revoked_at > clock_timestamp())
           ORDER BY id DESC
           FOR UPDATE"#,
        holder.as_uuid(),
    )
    .fetch_all(tx)
    .await?;
    Ok(keys)
}

/// Revokes `keys` at once, except `overlapping`, which lasts at most `overlap_seconds` more.
pub async fn revoke_all(
    tx: &mut PgConnection,
    keys: &[KeyId],
    overlapping: Option<KeyId>,
    overlap_seconds: i32,
) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.keys
         SET revoked_at = least(revoked_at, now() + (id = $2)::integer * $3 * interval '1 second')
         WHERE id = ANY($1)",
        keys as &[KeyId],
        overlapping.map(KeyId::as_uuid),
        overlap_seconds,
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Revokes a key, and returns its hash if it exists.
pub async fn revoke(db: &PgPool, key: KeyId) -> Result<Option<KeyHash>> {
    let hash = sqlx::query_scalar!(
        r#"UPDATE ingest.keys
           SET revoked_at = least(revoked_at, now())
           WHERE id = $1
           RETURNING hash AS "hash: KeyHash""#,
        key.as_uuid(),
    )
    .fetch_optional(db)
    .await?;
    Ok(hash)
}

pub struct KeyFilter {
    pub actor: Option<ActorId>,
    pub role: Option<Role>,
    pub include_revoked: bool,
}

struct KeyRow {
    id: KeyId,
    actor_id: ActorId,
    name: String,
    role: String,
    created_at: DateTime<Utc>,
    revoked_at: Option<DateTime<Utc>>,
}

impl From<KeyRow> for Key {
    fn from(row: KeyRow) -> Self {
        Key {
            key_id: row.id.to_string(),
            actor_id: row.actor_id.to_string(),
            name: row.name,
            role: parse_role(&row.role).into(),
            created_at: Some(timestamp(row.created_at)),
            revoked_at: row.revoked_at.map(timestamp),
        }
    }
}

/// Lists keys, oldest first.
pub async fn list(db: &PgPool, filter: &KeyFilter, page: &Page<KeyId>) -> Result<Listing<Key>> {
    let rows = sqlx::query_as!(
        KeyRow,
        "SELECT keys.id,
                actors.id AS actor_id,
                actors.name,
                actors.role,
                keys.created_at,
                keys.revoked_at
         FROM ingest.keys
         JOIN ingest.actors ON actors.id = keys.actor_id
         WHERE keys.id > $1
           AND ($2::uuid IS NULL OR actors.id = $2)
           AND ($3::text IS NULL OR actors.role = $3)
           AND ($4 OR keys.revoked_at IS NULL OR keys.revoked_at > now())
         ORDER BY keys.id
         LIMIT $5",
        page.after.map_or(Uuid::nil(), KeyId::as_uuid),
        filter.actor.map(ActorId::as_uuid),
        filter.role.map(auth::role_name),
        filter.include_revoked,
        page.limit(),
    )
    .fetch_all(db)
    .await?;
    Ok(Listing::new(page, rows, |row| row.id).map(Key::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_role_is_read_back_as_it_was_stored() {
        let roles = (0..).map_while(|number| Role::try_from(number).ok());

        for role in roles {
            assert_eq!(parse_role(&auth::role_name(role)), role);
        }
    }

    #[test]
    fn a_role_from_a_later_version_is_unspecified() {
        assert_eq!(parse_role("auditor"), Role::Unspecified);
    }
}
