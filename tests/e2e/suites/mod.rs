//! Real test tools, run from `muster task init` to a verdict.

mod checkouts;
mod crossing;
mod go;
mod instruments;
mod javascript;
mod pytest;
mod reports;
mod trials;
