//! Refuses a policy that cannot serve many tasks.

use muster_common::Result;
use muster_proto::{faults::Faults, verification::v1 as pb};

use crate::tasks::validate;

const BAD_NAME: &str =
    "must be letters, digits, `.`, `_` and `-`, and begin with a letter or a digit";
const NOT_FOR_TEMPLATES: &str = "is about one piece of work, so a template cannot have it";
const NO_BASELINE: &str = "must be a commit in full, unless follow_ref is set";

pub fn template(name: &str, policy: &pb::Policy) -> Result<()> {
    let mut faults = Faults::default();

    if !is_name(name) {
        faults.add("name", BAD_NAME);
    }
    if policy.repo.is_none() {
        faults.add("repo", "is required for a template");
    }
    if !policy.follow_ref && !validate::is_full_commit(policy.r#ref()) {
        faults.add("ref", NO_BASELINE);
    }
    if policy.obligations.is_empty() {
        faults.add("obligations", "is required for a template");
    }
    for field in fields_for_one_task(policy) {
        faults.add(field, NOT_FOR_TEMPLATES);
    }

    if !faults.is_empty() {
        return Err(faults.into());
    }
    validate::policy(policy)
}

fn is_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    name.starts_with(|first: char| first.is_ascii_alphanumeric()) && name.chars().all(is_allowed)
}

/// The paths of the fields that are set, and that only a single task can have.
fn fields_for_one_task(policy: &pb::Policy) -> Vec<String> {
    let mut fields = Vec::new();
    if policy.suite.is_some() {
        fields.push("suite".into());
    }
    if policy.held_out {
        fields.push("held_out".into());
    }
    if policy.sealed_sha256.is_some() {
        fields.push("sealed_sha256".into());
    }

    for (index, obligation) in policy.obligations.iter().enumerate() {
        if obligation.attests.is_some() {
            fields.push(format!("obligations[{index}].attests"));
        }
        let sql = obligation.sql.as_ref();
        if sql.is_some_and(|sql| sql.increases_by.is_some()) {
            fields.push(format!("obligations[{index}].sql.increases_by"));
        }
    }
    fields
}
