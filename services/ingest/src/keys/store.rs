//! Actors and their keys.

use chrono::{DateTime, Utc};
use muster_common::{
    Error, Result,
    auth::{self, Actor, KeyHash, Role},
    paging::Page,
    storage::{batch::in_order, db},
};
use muster_proto::{
    ingest::v1::{DescribeActorResponse, IssuedKey, Key},
    time::timestamp,
};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

/// A role that a later version added is one that no method admits.
fn parse_role(name: &str) -> Role {
    Role::from_str_name(&format!("ROLE_{}", name.to_uppercase())).unwrap_or(Role::Unspecified)
}

pub async fn holders(db: &mut PgConnection, hashes: &[KeyHash]) -> Result<Vec<Option<Actor>>> {
    let query = sqlx::query_as::<_, (i64, Uuid, Uuid, String)>(
        "SELECT n, k.id, a.id, a.role FROM unnest((SELECT $1::bytea[])) WITH ORDINALITY AS asked (hash, n)
         JOIN ingest.keys k USING (hash) JOIN ingest.actors a ON a.id = k.actor_id
         WHERE k.revoked_at IS NULL OR k.revoked_at > now()",
    );
    let rows = query.bind(hashes).fetch_all(db).await?.into_iter();
    Ok(in_order(
        hashes.len(),
        rows.map(|(n, key_id, id, role)| {
            (
                n,
                Actor {
                    id: id.into(),
                    role: parse_role(&role),
                    key_id: key_id.into(),
                },
            )
        }),
    ))
}

/// Creates an actor with its first key.
pub async fn create_actor(
    tx: &mut PgConnection,
    role: Role,
    name: &str,
    emails: &[String],
) -> Result<(Uuid, IssuedKey)> {
    let id = Uuid::now_v7();
    sqlx::query("INSERT INTO ingest.actors (id, role, name, git_emails) VALUES ($1, $2, $3, $4)")
        .bind(id)
        .bind(auth::role_name(role))
        .bind(name)
        .bind(emails)
        .execute(&mut *tx)
        .await?;
    Ok((id, issue(tx, id, role).await?))
}

async fn issue(tx: &mut PgConnection, actor: Uuid, role: Role) -> Result<IssuedKey> {
    let (id, api_key) = (
        Uuid::now_v7(),
        auth::generate(&format!("muster_{}", auth::role_name(role))),
    );
    sqlx::query("INSERT INTO ingest.keys (id, actor_id, hash) VALUES ($1, $2, $3)")
        .bind(id)
        .bind(actor)
        .bind(auth::hash(&api_key))
        .execute(tx)
        .await?;
    Ok(IssuedKey {
        api_key,
        key_id: id.to_string(),
    })
}

/// Issues a new key. One earlier key lives on for `overlap_seconds`: the one that asked, or else the newest.
/// Returns the new key and the hashes of the earlier ones.
pub async fn rotate(
    db: &PgPool,
    actor: Uuid,
    by: &Actor,
    overlap_seconds: i32,
) -> Result<(IssuedKey, Vec<KeyHash>)> {
    let mut tx = db::begin(db).await?;
    let role: Option<String> =
        sqlx::query_scalar("SELECT role FROM ingest.actors WHERE id = $1 FOR NO KEY UPDATE")
            .bind(actor)
            .fetch_optional(&mut *tx)
            .await?;
    let role = parse_role(&role.ok_or_else(|| Error::not_found("there is no such actor"))?);
    let live: Vec<(Uuid, KeyHash)> = sqlx::query_as(
        "SELECT id, hash FROM ingest.keys WHERE actor_id = $1 AND (revoked_at IS NULL OR revoked_at > clock_timestamp())
         ORDER BY id DESC FOR UPDATE",
    )
    .bind(actor)
    .fetch_all(&mut *tx)
    .await?;
    let (ids, hashes): (Vec<_>, Vec<_>) = live.into_iter().unzip();
    // A revoked key is remembered as valid for a few seconds, in which it must not be able to mint a successor.
    if by.id.as_uuid() == actor && !ids.contains(&by.key_id.as_uuid()) {
        return Err(Error::unauthenticated("the key has been revoked"));
    }
    sqlx::query(
        "UPDATE ingest.keys SET revoked_at = least(revoked_at, now() + (id = $2)::integer * $3 * interval '1 second')
         WHERE id = ANY($1)",
    )
    .bind(&ids)
    .bind(if by.id.as_uuid() == actor { Some(by.key_id.as_uuid()) } else { ids.first().copied() })
    .bind(overlap_seconds)
    .execute(&mut *tx)
    .await?;
    let key = issue(&mut tx, actor, role).await?;
    tx.commit().await?;
    Ok((key, hashes))
}

/// Returns the key's hash, if there is such a key.
pub async fn revoke(db: &PgPool, id: Uuid) -> Result<Option<KeyHash>> {
    let sql =
        "UPDATE ingest.keys SET revoked_at = least(revoked_at, now()) WHERE id = $1 RETURNING hash";
    Ok(sqlx::query_scalar(sql).bind(id).fetch_optional(db).await?)
}

pub struct Filter {
    pub actor: Option<Uuid>,
    pub role: Option<Role>,
    pub include_revoked: bool,
}

pub async fn list(db: &PgPool, filter: &Filter, page: &Page<Uuid>) -> Result<(Vec<Key>, String)> {
    type Row = (
        Uuid,
        Uuid,
        String,
        String,
        DateTime<Utc>,
        Option<DateTime<Utc>>,
    );
    let mut rows: Vec<Row> = sqlx::query_as(
        "SELECT k.id, a.id, a.name, a.role, k.created_at, k.revoked_at
         FROM ingest.keys k JOIN ingest.actors a ON a.id = k.actor_id
         WHERE k.id > $1 AND ($2::uuid IS NULL OR a.id = $2) AND ($3::text IS NULL OR a.role = $3)
           AND ($4 OR k.revoked_at IS NULL OR k.revoked_at > now())
         ORDER BY k.id LIMIT $5",
    )
    .bind(page.after.unwrap_or_default())
    .bind(filter.actor)
    .bind(filter.role.map(auth::role_name))
    .bind(filter.include_revoked)
    .bind(page.limit())
    .fetch_all(db)
    .await?;
    let next = page.finish(&mut rows, |row| row.0);
    let keys = rows
        .into_iter()
        .map(|(id, actor, name, role, created_at, revoked_at)| Key {
            key_id: id.to_string(),
            actor_id: actor.to_string(),
            name,
            role: parse_role(&role).into(),
            created_at: Some(timestamp(created_at)),
            revoked_at: revoked_at.map(timestamp),
        });
    Ok((keys.collect(), next))
}

pub async fn create(
    db: &PgPool,
    role: Role,
    name: &str,
    emails: &[String],
) -> Result<(Uuid, IssuedKey)> {
    let mut tx = db::begin(db).await?;
    let created = create_actor(&mut tx, role, name, emails).await?;
    tx.commit().await?;
    Ok(created)
}

pub async fn describe(db: &PgPool, actor: Uuid) -> Result<Option<DescribeActorResponse>> {
    type Row = (String, String, Vec<String>, Option<String>, Option<Uuid>);
    let query = sqlx::query_as::<_, Row>(
        "SELECT role, name, git_emails, model, registrar_id FROM ingest.actors LEFT JOIN ingest.agents USING (id) WHERE id = $1",
    );
    Ok(query.bind(actor).fetch_optional(db).await?.map(
        |(role, name, git_emails, model, registrar)| DescribeActorResponse {
            role: parse_role(&role).into(),
            name,
            git_emails,
            model,
            registrar_id: registrar.map(|id| id.to_string()),
        },
    ))
}
