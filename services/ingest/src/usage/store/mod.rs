//! The SQL of facts, daily totals and prices.

pub mod agents;
pub mod changes;
pub mod facts;
pub mod prices;
pub mod totals;
