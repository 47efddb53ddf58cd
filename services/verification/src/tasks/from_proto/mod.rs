//! Policies, claims and findings, from their protobuf form to the verdict crate's.

mod expectation;
mod findings;
mod policy;
mod scalar;
mod task;

pub use self::{
    findings::{evidence, report},
    policy::policy,
    task::{baseline, claim, decision, unfit},
};
