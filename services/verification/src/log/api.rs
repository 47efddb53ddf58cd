//! `LogService`.

use muster_common::{
    Error, Result,
    grpc::call::{Reply, accept},
    paging::Page,
    storage::db,
};
use muster_proto::verification::v1::{log_service_server::LogService, *};
use muster_receipt::tree::Proof;
use tonic::{Request, Response};

use crate::{Service, log::store as log};
use crate::{tasks::access::may_see, tasks::access::task_id};

#[tonic::async_trait]
impl LogService for Service {
    async fn get_receipt(&self, request: Request<GetReceiptRequest>) -> Reply<GetReceiptResponse> {
        let call = accept(request)?;
        let entry = log::entry(&self.db, call.message.receipt_id.parse().ok()).await?;
        let LogEntry {
            leaf_index,
            task_id: task,
            envelope,
            ..
        } = entry.ok_or_else(|| Error::not_found("there is no such receipt"))?;
        may_see(&call.actor()?, &self.load(task_id(&task)?).await?)?;
        // Signed with the receipt's own key, so that one key checks both, also after a rotation.
        let (tree_size, checkpoint) = log::last_checkpoint_with(&self.db, leaf_index).await?;
        let proof = Proof::Inclusion {
            leaf: leaf_index.cast_unsigned(),
            size: tree_size.cast_unsigned(),
        };
        let inclusion_proof = log::prove(&self.db, proof).await?;
        Ok(Response::new(GetReceiptResponse {
            envelope,
            leaf_index,
            tree_size,
            inclusion_proof,
            checkpoint,
        }))
    }

    async fn get_log_key(&self, request: Request<GetLogKeyRequest>) -> Reply<GetLogKeyResponse> {
        accept(request)?;
        Ok(Response::new(
            self.once_keyed(|| log::keys(&self.db)).await?,
        ))
    }

    async fn get_checkpoint(
        &self,
        request: Request<GetCheckpointRequest>,
    ) -> Reply<GetCheckpointResponse> {
        accept(request)?;
        let checkpoint = match self.once_keyed(|| log::head(&self.db)).await? {
            (_, _, Some(stored)) => stored,
            // The current key has signed no receipt yet.
            (size, key, None) => {
                let root = log::root(&self.db, size.cast_unsigned()).await?;
                self.keyring
                    .signer(&key)?
                    .sign_checkpoint(size.cast_unsigned(), root)
                    .map_err(Error::internal)?
            }
        };
        Ok(Response::new(GetCheckpointResponse { checkpoint }))
    }

    async fn get_consistency(
        &self,
        request: Request<GetConsistencyRequest>,
    ) -> Reply<GetConsistencyResponse> {
        let asked = accept(request)?.message;
        let (from, to, size) = (asked.from(), asked.to(), log::size(&self.db).await?);
        if to > size {
            return Err(Error::invalid(
                "to",
                format_args!("must be at most the size of the log, {size}"),
            )
            .into());
        }
        if from > to {
            return Err(Error::invalid("from", "must be at most `to`").into());
        }
        let proof = log::prove(
            &self.db,
            Proof::Consistency {
                from: from.cast_unsigned(),
                to: to.cast_unsigned(),
            },
        )
        .await?;
        Ok(Response::new(GetConsistencyResponse { proof }))
    }

    async fn list_log_entries(
        &self,
        request: Request<ListLogEntriesRequest>,
    ) -> Reply<ListLogEntriesResponse> {
        let asked = accept(request)?.message;
        let page = Page::new(asked.page_size, &asked.page_token)?;
        let entries = log::entries(&self.db, page.after.unwrap_or(-1), page.size as i64).await?;
        let size = log::size(&self.db).await?;
        let last = entries
            .last()
            .map(|entry| entry.leaf_index)
            .filter(|last| last + 1 < size);
        Ok(Response::new(ListLogEntriesResponse {
            entries,
            next_page_token: last.as_ref().map(Page::token).unwrap_or_default(),
        }))
    }

    async fn rotate_log_key(
        &self,
        request: Request<RotateLogKeyRequest>,
    ) -> Reply<RotateLogKeyResponse> {
        let asked = accept(request)?.message;
        let mut tx = db::begin(&self.db).await?;
        let (size, retiring) = log::lock(&mut tx, &self.keyring).await?;
        for (index, key_id) in asked.compromised_key_ids.iter().enumerate() {
            if !log::mark_compromised(&mut tx, key_id).await? {
                return Err(Error::invalid(
                    format_args!("compromised_key_ids[{index}]"),
                    "is not a key of this log",
                )
                .into());
            }
        }
        let key = self.keyring.generate(
            retiring.number + 1,
            size,
            (!asked.new_origin).then_some(&retiring.origin),
        )?;
        log::add_key(&mut tx, &key).await?;
        tx.commit().await.map_err(Error::from)?;
        Ok(Response::new(RotateLogKeyResponse {
            current: Some(key.public(None)?),
        }))
    }
}

impl Service {
    /// Reads what exists only once the log has a key, and makes the first key if need be.
    async fn once_keyed<T, F: Future<Output = Result<Option<T>>>>(
        &self,
        read: impl Fn() -> F,
    ) -> Result<T> {
        if let Some(found) = read().await? {
            return Ok(found);
        }
        let mut tx = db::begin(&self.db).await?;
        log::lock(&mut tx, &self.keyring).await?;
        tx.commit().await?;
        read()
            .await?
            .ok_or_else(|| Error::internal("the log has no key"))
    }
}
