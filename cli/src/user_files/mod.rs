//! Changes to other programs' settings files, which keep the rest of each file and can be undone.
//!
//! A `document` is a file's text in one format. An `edit` changes a document, and says how to undo
//! that. A `draft` holds the edited texts until they are all written.

mod document;
pub mod draft;
pub mod edit;
mod json;
mod toml;

pub use self::document::Format;
