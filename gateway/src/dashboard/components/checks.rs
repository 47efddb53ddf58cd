//! A task's checks, and the forms with which a person decides one of them or the whole task.

use maud::{Markup, html};
use muster_proto::verification::v1::{
    Check, CheckVerdict, Decision, EvidenceSummary, Obligation, Task, Verification,
};

use super::{
    badge::badge,
    form::{FormToken, hidden_input, reason_input},
    links::task_path,
};
use crate::dashboard::{format, spelling::Spelling};

const SHORT_COMMIT_CHARS: usize = 10;

/// What the agent said in one of its claims, and each check of that claim.
pub fn checks(token: &FormToken, task: &Task, verification: &Verification) -> Markup {
    let summary = verification
        .claim
        .as_ref()
        .and_then(|claim| claim.summary.as_ref());

    html! {
        (claimed_work(verification))
        @if let Some(summary) = summary {
            p.soft {
                "The agent says, and this is no evidence: "
                q { (summary) }
            }
        }
        ul.rows {
            @for check in &verification.checks {
                (check_row(token, task, verification, check))
            }
        }
    }
}

/// Which commit a claim is about, so that a person knows what they are deciding.
fn claimed_work(verification: &Verification) -> Markup {
    let claim = verification.claim.as_ref();
    let commit = claim.and_then(|claim| claim.commit.as_deref());
    let is_automatic = claim.is_some_and(|claim| claim.automatic);

    html! {
        @if let Some(commit) = commit {
            p.soft {
                "Commit " (short_commit(commit))
                @if let Some(base) = &verification.base {
                    ", judged from " (short_commit(base))
                }
                "."
                @if is_automatic {
                    " A hook claimed it, and nobody said that it is done."
                }
            }
        }
        @if let Some(unfit) = &verification.unfit {
            p { "It could not be checked: " (unfit.detail()) }
        }
    }
}

fn short_commit(commit: &str) -> Markup {
    html! {
        code title=(commit) { (commit.get(..SHORT_COMMIT_CHARS).unwrap_or(commit)) }
    }
}

fn check_row(token: &FormToken, task: &Task, verification: &Verification, check: &Check) -> Markup {
    html! {
        li {
            (badge(check.verdict()))
            strong { (check.obligation_id) }
            div {
                (check.expected)
                small { (check.detail()) }
                @if let Some(observed) = &check.observed {
                    small { "Observed: " (format::scalar(observed)) }
                }
                @for piece in &check.evidence {
                    (evidence(piece))
                }
                @if awaits_a_person(task, verification, check) {
                    (finding_form(token, task, verification, check))
                }
            }
        }
    }
}

fn evidence(evidence: &EvidenceSummary) -> Markup {
    html! {
        small { "Evidence from " (evidence.origin) }
        @if let Some(excerpt) = &evidence.excerpt {
            pre tabindex="0" { (excerpt) }
        }
    }
}

fn awaits_a_person(task: &Task, verification: &Verification, check: &Check) -> bool {
    if verification.closed || check.verdict() == CheckVerdict::Pass {
        return false;
    }
    let Some(policy) = &task.policy else {
        return false;
    };

    policy
        .obligations
        .iter()
        .find(|obligation| obligation.id == check.obligation_id)
        .is_some_and(a_person_can_decide)
}

fn a_person_can_decide(obligation: &Obligation) -> bool {
    obligation.review.is_some() || obligation.judgment.is_some() || obligation.external.is_some()
}

/// The form that posts a person's finding on one check.
fn finding_form(
    token: &FormToken,
    task: &Task,
    verification: &Verification,
    check: &Check,
) -> Markup {
    html! {
        form method="post" action=(task_path(&task.task_id)) {
            (token.input())
            (hidden_input("verification_id", &verification.verification_id))
            (hidden_input("obligation_id", &check.obligation_id))
            (reason_input("What you saw"))
            button.main name="outcome" value="holds" { "It holds" }
            button name="outcome" value="violated" { "It does not" }
        }
    }
}

/// The form that decides a whole task.
pub fn decision_form(token: &FormToken, task: &Task) -> Markup {
    let has_mismatch = task
        .verifications
        .iter()
        .any(|verification| verification.verdict() == CheckVerdict::Mismatch);

    html! {
        details {
            summary { "Decide the whole task" }
            form method="post" action=(task_path(&task.task_id)) {
                (token.input())
                @if let Some(latest) = task.verifications.last() {
                    (hidden_input("verification_id", &latest.verification_id))
                }
                (reason_input("Reason"))
                (decision_button(Decision::Accept, "Accept"))
                (decision_button(Decision::Reject, "Reject"))
                (decision_button(Decision::Cancel, "Cancel the task"))
                @if has_mismatch {
                    (decision_button(Decision::DismissMismatch, "Dismiss the mismatch"))
                }
            }
        }
    }
}

fn decision_button(decision: Decision, label: &str) -> Markup {
    html! {
        button name="decision" value=(decision.spelling()) { (label) }
    }
}

#[cfg(test)]
mod tests {
    use muster_proto::verification::v1::{CommandCheck, Policy, Question};

    use super::*;

    fn task() -> Task {
        let review = Obligation {
            id: "review".into(),
            review: Some(Question::default()),
            ..Obligation::default()
        };
        let build = Obligation {
            id: "build".into(),
            command: Some(CommandCheck::default()),
            ..Obligation::default()
        };
        let policy = Policy {
            obligations: vec![review, build],
            ..Policy::default()
        };

        Task {
            policy: Some(policy),
            ..Task::default()
        }
    }

    fn check(obligation_id: &str, verdict: CheckVerdict) -> Check {
        Check {
            obligation_id: obligation_id.into(),
            verdict: verdict.into(),
            ..Check::default()
        }
    }

    #[test]
    fn a_review_awaits_a_person_until_it_passes() {
        let open = Verification::default();

        assert!(awaits_a_person(
            &task(),
            &open,
            &check("review", CheckVerdict::Pending)
        ));
        assert!(awaits_a_person(
            &task(),
            &open,
            &check("review", CheckVerdict::Fail)
        ));
        assert!(!awaits_a_person(
            &task(),
            &open,
            &check("review", CheckVerdict::Pass)
        ));
    }

    #[test]
    fn a_runners_check_never_awaits_a_person() {
        let build = check("build", CheckVerdict::Unknown);
        assert!(!awaits_a_person(&task(), &Verification::default(), &build));
    }

    #[test]
    fn nothing_in_a_closed_verification_awaits_a_person() {
        let closed = Verification {
            closed: true,
            ..Verification::default()
        };
        assert!(!awaits_a_person(
            &task(),
            &closed,
            &check("review", CheckVerdict::Pending)
        ));
    }

    #[test]
    fn only_a_task_with_a_mismatch_offers_to_dismiss_it() {
        let offers_dismissal = |verdict: CheckVerdict| {
            let verification = Verification {
                verdict: verdict.into(),
                ..Verification::default()
            };
            let task = Task {
                verifications: vec![verification],
                ..task()
            };
            let form = decision_form(&FormToken::new("token".into()), &task);
            form.into_string().contains("dismiss_mismatch")
        };

        assert!(offers_dismissal(CheckVerdict::Mismatch));
        assert!(!offers_dismissal(CheckVerdict::Fail));
    }
}
