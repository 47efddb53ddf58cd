//! The in-toto Statement that is a receipt's payload.

use serde_json::Value;

use crate::error::{Error, Result};

/// The `_type` of every in-toto Statement.
pub const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

/// The `predicateType` of a Muster receipt.
pub const PREDICATE_TYPE: &str = "urn:muster:receipt:v1";

const MALFORMED: Error = Error::Malformed("the statement");

/// A statement of Muster's type.
///
/// It is held as plain JSON, because callers get it whole, with whatever a later release has added.
pub(crate) struct Statement(Value);

impl Statement {
    pub fn parse(payload: &[u8]) -> Result<Self> {
        let statement = Statement(serde_json::from_slice(payload).map_err(|_| MALFORMED)?);

        let is_ours = statement.text_at("/_type") == Some(STATEMENT_TYPE)
            && statement.text_at("/predicateType") == Some(PREDICATE_TYPE);
        if !is_ours {
            return Err(MALFORMED);
        }
        Ok(statement)
    }

    pub fn receipt_id(&self) -> Option<&str> {
        self.text_at("/predicate/receipt_id")
    }

    pub fn task_id(&self) -> Option<&str> {
        self.text_at("/predicate/task/id")
    }

    /// The id of the same task's receipt before this one.
    pub fn previous_receipt_id(&self) -> Option<&str> {
        self.text_at("/predicate/previous_receipt_id")
    }

    pub fn into_json(self) -> Value {
        self.0
    }

    fn text_at(&self, pointer: &str) -> Option<&str> {
        self.0.pointer(pointer)?.as_str()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_statement_with_another_predicate_is_refused() {
        let payload = json!({
            "_type": STATEMENT_TYPE,
            "predicateType": "urn:other",
        });

        assert!(Statement::parse(payload.to_string().as_bytes()).is_err());
    }
}
