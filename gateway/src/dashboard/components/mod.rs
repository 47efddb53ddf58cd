//! The pieces of HTML that more than one page shows.

pub mod badge;
pub mod chart;
pub mod checks;
pub mod form;
pub mod links;
pub mod usage;
