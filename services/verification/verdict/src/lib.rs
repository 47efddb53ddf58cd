//! How a claim becomes a verdict. No I/O, no clock, and no model sits in any decision here.
//!
//! A [`Task`] is stored as JSON, so its fields and their spellings are a format: add to them, and never rename.

pub mod comparison;
pub mod falsifiable;
mod finding;
mod next_action;
mod policy;
mod task;
mod verdict;
mod verification;

pub use self::{
    finding::{Evidence, Finding, Ground, Outcome, Report, Route, Said, Stance, Verifier},
    policy::{Kind, Obligation, Policy, Scalar},
    task::{Accusation, Baseline, Cause, Decided, Decision, Receipt, Refusal, Standing, Task},
    verdict::{Authority, State, Verdict},
    verification::{BrokenAttempt, Check, Claim, History, Integrity, Verification},
};

pub type Time = chrono::DateTime<chrono::Utc>;
