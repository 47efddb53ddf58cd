//! A task's life: taken, claimed, checked and decided. A refusal changes nothing.

mod findings;
mod lifecycle;
pub(crate) mod model;
pub(crate) mod refusal;
mod standing;
