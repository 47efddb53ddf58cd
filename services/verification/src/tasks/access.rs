//! What a caller's role lets it see of a task, and what weight it gives the caller's findings.

use muster_common::{
    Error, Result,
    auth::{Actor, Role},
    ids::ActorId,
};
use muster_verdict::{Authority, Verifier};

use crate::tasks::model::StoredTask;

/// Every role but an agent sees all tasks.
pub fn require_visible(actor: &Actor, task: &StoredTask) -> Result<()> {
    if actor.role == Role::Agent {
        require_visible_to_agent(actor.id, task)?;
    }
    Ok(())
}

/// An agent sees its own tasks, and those that anyone could take.
pub fn require_visible_to_agent(agent_id: ActorId, task: &StoredTask) -> Result<()> {
    let taken_by = task.record.agent_id.as_ref();
    let owner = taken_by.or(task.policy.assignee.as_ref());

    match owner {
        Some(owner) if *owner != agent_id.to_string() => {
            Err(Error::forbidden("the task is another agent's"))
        }
        None if task.policy.held_out => Err(Error::forbidden("the task is held out")),
        _ => Ok(()),
    }
}

/// The caller as a verifier. Its authority comes from its key, and never from the request.
pub fn verifier(actor: &Actor, boundary: Option<&str>) -> Result<Verifier> {
    let authority = match actor.role {
        Role::Runner => Authority::Deterministic,
        Role::Person => Authority::Human,
        Role::Judge => Authority::Semantic,
        Role::Platform => Authority::Imported,
        _ => {
            let message = "findings take a runner's, person's, judge's or platform's key";
            return Err(Error::forbidden(message));
        }
    };
    let boundary = match boundary.map(str::trim) {
        None | Some("") => None,
        Some(boundary) => Some(boundary.to_owned()),
    };

    Ok(Verifier {
        id: actor.id.to_string(),
        authority,
        boundary,
        isolation: None,
    })
}
