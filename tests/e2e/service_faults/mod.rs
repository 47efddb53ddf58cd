//! One agent or one receiver must not hold up the rest.

mod locks;
mod receivers;
mod reports;
