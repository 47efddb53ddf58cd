//! The SQL that keeps the totals.

pub(super) mod agents;
pub mod days;
pub(super) mod marks;
pub mod north_stars;
pub(super) mod rows;

/// A row's `ctid`, by which it is updated with no search of an index.
///
/// It holds to the end of the round that read it, because a round is the one writer of its tables.
#[derive(Debug, sqlx::Type)]
#[sqlx(transparent)]
pub(super) struct RowId(String);

impl RowId {
    fn as_str(&self) -> &str {
        &self.0
    }
}
