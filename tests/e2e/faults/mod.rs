//! Two replicas of every service under load, while things break.

mod recovery;
mod stored;
mod traffic;
