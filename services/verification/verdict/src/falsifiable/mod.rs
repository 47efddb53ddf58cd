//! Rail 6: spots an expectation that cannot fail.
//!
//! These are static checks, so they catch the careless and the obvious, and give whatever they
//! cannot read the benefit of the doubt. That is why the shell and SQL readers are our own and
//! small: they need a rough answer for any text in any dialect, and a full parser would reject the
//! text that it does not know.

mod patterns;
mod shell;
mod shell_tokens;
mod sql;

pub use self::{
    patterns::{matches_everything, selects_any_page},
    shell::can_fail as command_can_fail,
    sql::{only_counts, reads_a_table},
};
