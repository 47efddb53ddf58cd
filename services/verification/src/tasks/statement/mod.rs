//! What a receipt says: an in-toto Statement, whose bytes are signed and logged.

mod build;
mod format;
#[cfg(test)]
mod tests;

pub use self::build::encode;
