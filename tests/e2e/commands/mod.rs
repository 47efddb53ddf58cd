//! The command line, as the manual shows it.

mod compare;
mod task;
