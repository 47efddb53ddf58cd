//! One task: its decisions, claims and receipts.

use axum::{extract::Path, response::Redirect};
use maud::{Markup, html};
use muster_common::Result;
use muster_proto::{
    faults,
    verification::v1::{
        DecideTaskRequest, Evidence, EvidenceType, Finding, GetTaskRequest, Policy,
        PostFindingsRequest, ReceiptSummary, Task, TaskDecision, TaskRelease, Verification,
    },
};
use serde::Deserialize;

use crate::dashboard::{
    choice::Choice,
    client::Client,
    components::{
        badge::badge,
        checks::{checks, decision_form},
        form::FormToken,
        links::{agent_link, task_path, task_title},
    },
    format,
    layout::{Page, Section},
    problem::Problem,
    session::{Session, SessionForm},
    spelling::Spelling,
};

/// The fields of the two forms that post to a task's page.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TaskForm {
    reason: String,
    /// The verification that the page showed as the latest.
    verification_id: String,

    // From the form that decides the whole task.
    decision: String,

    // From the form that posts a finding on one check.
    obligation_id: String,
    outcome: String,
}

pub async fn show(Path(task_id): Path<String>, session: Session) -> Result<Page, Problem> {
    let reply = session.client.call(GetTaskRequest { task_id }).await?;
    let task = reply.task.unwrap_or_default();

    let content = content(&session.form_token, &task);
    Ok(session.page(Section::Tasks, task_title(&task), content))
}

pub async fn decide(
    Path(task_id): Path<String>,
    SessionForm { session, form }: SessionForm<TaskForm>,
) -> Result<Redirect, Problem> {
    let changed_task_id = if form.outcome.is_empty() {
        decide_task(&session.client, task_id, form).await?.task_id
    } else {
        post_finding(&session.client, form).await?.task_id
    };

    Ok(Redirect::to(&task_path(&changed_task_id)))
}

async fn decide_task(client: &Client, task_id: String, form: TaskForm) -> Result<Task> {
    let at = faults::Path::Root.field("decision");
    let decision = Choice::read::<DecideTaskRequest>(&at, &form.decision)?;
    let request = DecideTaskRequest {
        task_id,
        decision: decision.number,
        reason: form.reason,
        verification_id: Some(form.verification_id).filter(|id| !id.is_empty()),
    };

    let reply = client.call_with_faults(request, decision.faults).await?;
    Ok(reply.task.unwrap_or_default())
}

/// Posts the person's finding, with what they wrote as its evidence.
async fn post_finding(client: &Client, form: TaskForm) -> Result<Verification> {
    let findings = faults::Path::Root.field("findings");
    let first = findings.index(0);
    let outcome = Choice::read::<PostFindingsRequest>(&first.field("outcome"), &form.outcome)?;

    let evidence = Evidence {
        id: "review".into(),
        r#type: EvidenceType::Person.into(),
        origin: "the dashboard".into(),
        content: Some(form.reason),
        ..Evidence::default()
    };
    let finding = Finding {
        obligation_id: form.obligation_id,
        outcome: outcome.number,
        evidence: vec![evidence],
        ..Finding::default()
    };
    let request = PostFindingsRequest {
        verification_id: form.verification_id,
        findings: vec![finding],
        ..PostFindingsRequest::default()
    };

    let reply = client.call_with_faults(request, outcome.faults).await?;
    Ok(reply.verification.unwrap_or_default())
}

fn content(token: &FormToken, task: &Task) -> Markup {
    html! {
        (heading(task))
        @for decision in &task.decisions {
            (past_decision(decision))
        }
        @if task.verifications.is_empty() {
            (expectations(&task.expectations))
        }
        @for verification in task.verifications.iter().rev() {
            (verification_card(token, task, verification))
        }
        (decision_form(token, task))
        (receipts(&task.receipts))
    }
}

fn heading(task: &Task) -> Markup {
    html! {
        h1 { (task_title(task)) " " (badge(task.standing())) }
        p {
            (task.standing_reason)
            @if let Some(agent_id) = &task.agent_id {
                " " (agent_link(agent_id, "See its agent")) "."
            }
        }
        @if let Some(policy) = &task.policy {
            (origin(policy))
        }
        @for release in &task.releases {
            (past_release(release))
        }
    }
}

/// Where the task came from, and what it is about.
fn origin(policy: &Policy) -> Markup {
    html! {
        @if let Some(template) = &policy.template {
            p.soft {
                "Opened from the template " code { (template) }
                @if let Some(branch) = &policy.branch {
                    ", for " code { (branch) }
                }
                "."
            }
        }
        @if let Some(description) = &policy.description {
            pre tabindex="0" { (description) }
        }
    }
}

fn past_release(release: &TaskRelease) -> Markup {
    html! {
        p.soft {
            "Given back on " (format::time(release.at))
            @if let Some(reason) = &release.reason {
                ", because " (reason)
            }
        }
    }
}

fn past_decision(decided: &TaskDecision) -> Markup {
    html! {
        p.soft {
            "Decided on " (format::time(decided.at))
            ": " (decided.decision().spelling())
            ", because " (decided.reason)
        }
    }
}

fn expectations(expectations: &[String]) -> Markup {
    html! {
        ul.card {
            @for expectation in expectations {
                li { (expectation) }
            }
        }
    }
}

fn verification_card(token: &FormToken, task: &Task, verification: &Verification) -> Markup {
    html! {
        section.card {
            h3 {
                (badge(verification.verdict()))
                " Claimed " (format::time(verification.claimed_at))
            }
            (checks(token, task, verification))
        }
    }
}

fn receipts(receipts: &[ReceiptSummary]) -> Markup {
    html! {
        h2 { "Receipts" }
        @if receipts.is_empty() {
            p.card.soft { "The first is issued when an agent claims the task." }
        } @else {
            ul.rows {
                @for receipt in receipts.iter().rev() {
                    (receipt_row(receipt))
                }
            }
        }
    }
}

fn receipt_row(receipt: &ReceiptSummary) -> Markup {
    html! {
        li {
            (badge(receipt.verdict()))
            div {
                (receipt.cause)
                small { (format::time(receipt.issued_at)) }
            }
            div {
                a href={ "/receipts/" (receipt.receipt_id) } download="receipt.json" {
                    "Download " (receipt.receipt_id)
                }
            }
        }
    }
}
