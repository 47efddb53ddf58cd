//! The checks on requests that the limits in the proto files cannot express.

mod claim;
mod findings;
mod policy;
mod sealed;

pub use self::{
    claim::{automatic_claim, bundle, claim, is_full_commit},
    findings::findings,
    policy::policy,
    sealed::sealed_files,
};
