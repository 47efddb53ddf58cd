//! `TemplateService`.

use std::future::ready;

use muster_common::{
    Result,
    auth::Actor,
    client::Peer,
    grpc::call::{Reply, accept},
    paging::Page,
    storage::db,
};
use muster_proto::{
    time::timestamp,
    verification::v1::{self as pb, template_service_server::TemplateService},
};
use sqlx::{PgConnection, PgPool};
use tonic::{Request, Response};

use super::{
    open::{Opened, Opening},
    pin::Pin,
    store::{self, StoredTemplate},
    validate,
};
use crate::{
    job_queue::{self, JobKind},
    reply_size,
    tasks::{
        self, actions,
        agents::{self, Claimant},
        from_proto,
        model::StoredTask,
        to_proto,
        update::TaskUpdate,
        updater::TaskUpdater,
        views,
    },
    wakeups::Wakeups,
};

pub struct TemplateApi {
    pub db: PgPool,
    pub ingest: Peer,
    pub updater: TaskUpdater,
    pub wakeups: Wakeups,
}

#[tonic::async_trait]
impl TemplateService for TemplateApi {
    async fn put_template(
        &self,
        request: Request<pb::PutTemplateRequest>,
    ) -> Reply<pb::PutTemplateResponse> {
        let call = accept(request)?;
        let actor = call.actor()?;
        let name = call.message.name;

        let mut policy = call.message.policy.unwrap_or_default();
        validate::template(&name, &policy)?;
        if let Some(assignee) = &policy.assignee {
            let agent_id = agents::resolve(&self.ingest, &actor, "assignee", assignee).await?;
            policy.assignee = Some(agent_id.to_string());
        }

        let template = self.put(&name, &policy, &actor).await?;
        self.wakeups.job_queued();
        Ok(Response::new(pb::PutTemplateResponse {
            template: Some(template),
        }))
    }

    async fn get_template(
        &self,
        request: Request<pb::GetTemplateRequest>,
    ) -> Reply<pb::GetTemplateResponse> {
        let name = accept(request)?.message.name;
        let template = self
            .find(&name)
            .await?
            .ok_or_else(store::no_such_template)?;

        Ok(Response::new(pb::GetTemplateResponse {
            template: Some(template),
        }))
    }

    async fn list_templates(
        &self,
        request: Request<pb::ListTemplatesRequest>,
    ) -> Reply<pb::ListTemplatesResponse> {
        let request = accept(request)?.message;
        let page = Page::new(request.page_size, &request.page_token)?;
        let mut names = store::names(&self.db, &page).await?;
        let mut next_page_token = page.finish(&mut names, String::clone);

        let mut templates = Vec::new();
        for name in &names {
            templates.extend(self.find(name).await?);
        }
        if reply_size::fit_list(&mut templates) > 0
            && let Some(last) = templates.last()
        {
            next_page_token = Page::token(&last.name);
        }

        Ok(Response::new(pb::ListTemplatesResponse {
            templates,
            next_page_token,
        }))
    }

    async fn delete_template(
        &self,
        request: Request<pb::DeleteTemplateRequest>,
    ) -> Reply<pb::DeleteTemplateResponse> {
        store::delete(&self.db, &accept(request)?.message.name).await?;
        Ok(Response::new(pb::DeleteTemplateResponse {}))
    }

    async fn open_task(
        &self,
        request: Request<pb::OpenTaskRequest>,
    ) -> Reply<pb::OpenTaskResponse> {
        let call = accept(request)?;
        let caller = call.actor()?;
        let named = call.message.agent_id.as_deref();
        let claimant = agents::claimant(&self.ingest, &caller, named).await?;

        let opening = Opening {
            request: &call.message,
            caller: &caller,
            claimant,
        };
        loop {
            let opened = opening.run(&self.db).await?;
            if let Some(task) = self.load_opened(&opened, claimant).await? {
                return Ok(Response::new(pb::OpenTaskResponse {
                    task: Some(views::task(&self.db, &task).await?),
                    created: matches!(opened, Opened::Created(_)),
                }));
            }
        }
    }
}

impl TemplateApi {
    /// `None` if an unfinished task has been finished since it was found. Its verdict is about
    /// other work, so the opening must begin again.
    async fn load_opened(&self, opened: &Opened, claimant: Claimant) -> Result<Option<StoredTask>> {
        match *opened {
            Opened::Settled(task_id) => Ok(Some(self.updater.load_current(task_id).await?)),
            Opened::Created(task_id) => {
                self.wakeups.job_queued();
                Ok(Some(self.updater.load_current(task_id).await?))
            }
            Opened::Unfinished(task_id) => {
                let taken = self.updater.update(task_id, None, |update| {
                    Box::pin(ready(take_unless_finished(update, claimant)))
                });
                let task = taken.await?.task;
                Ok((!task.standing().is_finished()).then_some(task))
            }
        }
    }

    /// Stores a new version, unless the template is just that already.
    async fn put(&self, name: &str, policy: &pb::Policy, author: &Actor) -> Result<pb::Template> {
        let mut tx = db::begin(&self.db).await?;

        let is_unchanged = match store::lock(&mut tx, name).await? {
            Some(stored) => {
                let pin = Pin::current(&mut tx, &stored).await?;
                stored.policy()? == *policy && !pin.is_some_and(|pin| pin.has_moved())
            }
            None => false,
        };
        if !is_unchanged {
            let trial_policy = pb::Policy {
                template: Some(name.into()),
                held_out: true,
                assignee: None,
                ..policy.clone()
            };
            let trial_task = tasks::store::create(&mut tx, &trial_policy, author).await?;
            job_queue::enqueue(&mut tx, trial_task.id, JobKind::PinBaseline).await?;
            store::save(&mut tx, name, policy, trial_task.id, author.id).await?;
        }

        let stored = store::lock_existing(&mut tx, name).await?;
        let template = show(&mut tx, &stored).await?;
        tx.commit().await?;
        Ok(template)
    }

    async fn find(&self, name: &str) -> Result<Option<pb::Template>> {
        let mut tx = db::begin(&self.db).await?;
        let Some(stored) = store::lock(&mut tx, name).await? else {
            return Ok(None);
        };

        let template = show(&mut tx, &stored).await?;
        tx.commit().await?;
        Ok(Some(template))
    }
}

fn take_unless_finished(update: &mut TaskUpdate<'_>, claimant: Claimant) -> Result<()> {
    if update.task.standing().is_finished() {
        return Ok(());
    }
    actions::take(update, claimant)
}

async fn show(tx: &mut PgConnection, stored: &StoredTemplate) -> Result<pb::Template> {
    let policy = stored.policy()?;
    let pin = Pin::current(tx, stored).await?;

    Ok(pb::Template {
        name: stored.name.clone(),
        expectations: to_proto::expectations(&from_proto::policy(&policy)),
        policy: Some(policy),
        pin: pin.as_ref().map(Pin::to_proto),
        trial_task_id: stored.trial_task_id.to_string(),
        updated_by: stored.updated_by.to_string(),
        updated_at: Some(timestamp(stored.updated_at)),
    })
}
