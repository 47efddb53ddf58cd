//! One module for each page, with the handlers of the forms that it posts.

pub mod agent;
pub mod fleet;
pub mod inbox;
pub mod mood;
pub mod receipt;
pub mod sign_in;
pub mod task;
pub mod tasks;
