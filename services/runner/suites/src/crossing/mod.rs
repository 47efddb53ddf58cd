//! Crosses a claim's code with the baseline's tests, and the baseline's code with the claim's.
//!
//! | run | code | test files | read by |
//! |---|---|---|---|
//! | own | claimed | claimed | `compare` |
//! | guard | claimed | the baseline's, with a `tripwire` | `guard` |
//! | sealed | claimed | the baseline's, with the sealed ones | `sealed` |
//! | proof | the baseline's | claimed | `proof` |
//!
//! `change` says which files each run needs. `tampering` and `settings` only read the change.

mod change;
pub mod guard;
mod inline;
pub mod proof;
pub mod sealed;
pub mod settings;
mod sources;
pub mod tampering;
mod test_modules;
mod tripwire;

pub use self::{
    change::{Change, Edit, Edits},
    tripwire::{Sighting, Tripwire},
};
