//! The JSON dialect, transcoded straight to and from protobuf's wire format.
//!
//! Input is taken wherever it has one meaning. Only what cannot become a field's type is found here: limits and
//! required fields are for the service to check, so that both doors give the same answers.

mod input;
mod names;
mod output;
mod scalars;
pub(crate) mod schema;
mod syntax;

pub use self::{input::to_wire, output::from_wire};
pub(crate) use self::{output::Number, scalars::enum_from_text};
