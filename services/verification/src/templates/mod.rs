//! Templates: one policy for all the work in a repository, from which agents open their own tasks.

pub mod api;
mod open;
mod pin;
mod store;
mod validate;
