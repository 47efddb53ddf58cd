//! One agent or one receiver must not hold up the rest.

mod connections;
mod locks;
mod receivers;
mod reports;
