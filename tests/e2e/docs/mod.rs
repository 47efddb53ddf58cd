//! The manual is true: its commands run, and its tables are those of the code.

mod configuration;
mod markdown;
mod readme;
mod reference;
mod rules;
