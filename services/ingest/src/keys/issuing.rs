//! Issues keys: an actor's first, and those that replace it.

use muster_common::{
    Error, Result,
    auth::{self, Actor, KeyCache, Role},
    ids::{ActorId, KeyId},
    storage::db,
};
use muster_proto::ingest::v1::IssuedKey;
use sqlx::{PgConnection, PgPool};
use tonic::Code;

use super::store::{self, NewActor, ValidKey};
use crate::errors::no_such_actor;

/// Creates an actor with its first key.
pub async fn create_actor(tx: &mut PgConnection, actor: &NewActor<'_>) -> Result<IssuedKey> {
    store::insert_actor(tx, actor).await?;
    issue(tx, KeyId::generate(), actor.id, actor.role).await
}

/// A request to replace an actor's keys.
pub struct Rotation {
    pub holder: ActorId,
    pub caller: Actor,
    /// How long one of the old keys goes on working.
    pub overlap_seconds: i32,
}

impl Rotation {
    /// Chooses the key that goes on working: the one that asked, or else the newest.
    fn overlapping_key(&self, newest_first: &[ValidKey]) -> Result<Option<KeyId>> {
        if self.caller.id != self.holder {
            return Ok(newest_first.first().map(|key| key.id));
        }

        // Gates remember a revoked key as valid for a few seconds, in which it must not be able to
        // get a successor.
        let Some(asking) = newest_first.iter().find(|key| key.id == self.caller.key_id) else {
            return Err(Error::unauthenticated("the key has been revoked"));
        };

        // A replaced key whose successor was never used may ask again: the reply may be lost.
        if asking.superseded {
            return Err(Error::new(
                Code::FailedPrecondition,
                "key_replaced",
                "this key has been replaced, and the new key has been used; \
                 rotate with the new key, or ask an admin",
            ));
        }
        Ok(Some(asking.id))
    }
}

/// Issues a new key, revokes the old ones, and drops those from `cache`.
pub async fn rotate(db: &PgPool, cache: &KeyCache, rotation: &Rotation) -> Result<IssuedKey> {
    let mut tx = db::begin(db).await?;
    let role = store::lock_actor(&mut tx, rotation.holder)
        .await?
        .ok_or_else(no_such_actor)?;

    let old_keys = store::lock_valid_keys(&mut tx, rotation.holder).await?;
    let old_ids: Vec<KeyId> = old_keys.iter().map(|key| key.id).collect();
    let overlapping = rotation.overlapping_key(&old_keys)?;
    store::revoke_all(&mut tx, &old_ids, overlapping, rotation.overlap_seconds).await?;

    let new_id = KeyId::generate();
    let new_key = issue(&mut tx, new_id, rotation.holder, role).await?;
    store::mark_unused(&mut tx, new_id).await?;
    tx.commit().await?;

    cache.forget(old_keys.iter().map(|key| key.hash));
    Ok(new_key)
}

/// Makes a key and stores its hash. The key itself is only ever in the result.
async fn issue(tx: &mut PgConnection, id: KeyId, holder: ActorId, role: Role) -> Result<IssuedKey> {
    let api_key = auth::generate(&format!("muster_{}", auth::role_name(role)));

    store::insert_key(tx, id, holder, auth::hash(&api_key)).await?;
    Ok(IssuedKey {
        api_key,
        key_id: id.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(id: KeyId) -> ValidKey {
        ValidKey {
            id,
            hash: auth::hash(&id.to_string()),
            superseded: false,
        }
    }

    fn own_rotation() -> Rotation {
        let caller = Actor {
            id: ActorId::generate(),
            role: Role::Person,
            key_id: KeyId::generate(),
        };
        Rotation {
            holder: caller.id,
            caller,
            overlap_seconds: 60,
        }
    }

    #[test]
    fn the_key_that_asked_overlaps_even_if_it_is_not_the_newest() {
        let rotation = own_rotation();
        let asking = rotation.caller.key_id;

        let chosen = rotation.overlapping_key(&[key(KeyId::generate()), key(asking)]);

        assert_eq!(chosen.unwrap(), Some(asking));
    }

    #[test]
    fn the_newest_key_overlaps_when_someone_else_asks() {
        let rotation = Rotation {
            holder: ActorId::generate(),
            ..own_rotation()
        };
        let newest = KeyId::generate();

        let chosen = rotation.overlapping_key(&[key(newest), key(KeyId::generate())]);

        assert_eq!(chosen.unwrap(), Some(newest));
    }

    #[test]
    fn a_revoked_key_gets_no_successor() {
        let refused = own_rotation().overlapping_key(&[key(KeyId::generate())]);

        assert_eq!(refused.unwrap_err().code, Code::Unauthenticated);
    }

    #[test]
    fn a_replaced_key_cannot_end_a_successor_that_is_in_use() {
        let rotation = own_rotation();
        let asking = ValidKey {
            superseded: true,
            ..key(rotation.caller.key_id)
        };

        let refused = rotation.overlapping_key(&[key(KeyId::generate()), asking]);

        assert_eq!(refused.unwrap_err().reason, "key_replaced");
    }
}
