//! Who may see a task, and how a refusal is reported.

use muster_common::{
    Error, Result,
    auth::{Actor, Role},
};
use muster_verdict::Refusal;
use tonic::Code;
use uuid::Uuid;

use crate::{tasks::store::no_such_task, tasks::update::StoredTask};

pub fn task_id(text: &str) -> Result<Uuid> {
    text.parse().map_err(|_| no_such_task())
}

/// An agent sees its own tasks, and those that anyone could take. Every other role sees all.
pub fn may_see(actor: &Actor, case: &StoredTask) -> Result<()> {
    match case
        .task
        .agent_id
        .as_ref()
        .or(case.policy.assignee.as_ref())
    {
        Some(agent) if actor.role == Role::Agent && *agent != actor.id.to_string() => {
            Err(Error::forbidden("the task is another agent's"))
        }
        None if actor.role == Role::Agent && case.policy.held_out => {
            Err(Error::forbidden("the task is held out"))
        }
        _ => Ok(()),
    }
}

pub fn refused(refusal: Refusal) -> Error {
    let (code, reason) = match refusal {
        Refusal::OwnWork => (Code::PermissionDenied, "rail_1_own_work"),
        Refusal::OwnCode => (Code::PermissionDenied, "rail_2_own_code"),
        Refusal::SharedBoundary => (Code::PermissionDenied, "rail_3_shared_boundary"),
        Refusal::NotAssignee => (Code::PermissionDenied, "permission_denied"),
        Refusal::BaselinePending => (Code::FailedPrecondition, "baseline_pending"),
        Refusal::HistoryPending => (Code::FailedPrecondition, "history_pending"),
        Refusal::Taken => (Code::FailedPrecondition, "already_taken"),
        Refusal::NotTaken => (Code::FailedPrecondition, "not_taken"),
        Refusal::StillRunning => (Code::FailedPrecondition, "verification_running"),
        Refusal::Decided => (Code::FailedPrecondition, "task_decided"),
        Refusal::Closed => (Code::FailedPrecondition, "verification_closed"),
        Refusal::NoMismatch => (Code::FailedPrecondition, "no_mismatch"),
        Refusal::TooManyClaims
        | Refusal::TooManyDecisions
        | Refusal::TooManyJudgments
        | Refusal::TooManyFindings => (Code::FailedPrecondition, "limit_reached"),
        Refusal::NoSuchObligation(index) => {
            return Error::invalid(format_args!("findings[{index}].obligation_id"), refusal);
        }
        Refusal::WrongForm(index) => {
            return Error::invalid(format_args!("findings[{index}]"), refusal);
        }
        Refusal::WrongAuthority(index) => {
            let error = Error::invalid(format_args!("findings[{index}].obligation_id"), refusal);
            return error.with_reason(Code::PermissionDenied, "permission_denied");
        }
    };
    Error::new(code, reason, refusal.to_string())
}
