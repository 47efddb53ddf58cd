//! The error that the server answers a refused request with.

use std::fmt;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct ApiError {
    code: String,
    message: String,
    #[serde(default)]
    fields: Vec<FieldFault>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct FieldFault {
    path: String,
    problem: String,
}

/// The server's code for a refusal, if that is what the error is.
pub fn code_of(error: &anyhow::Error) -> Option<&str> {
    Some(&error.downcast_ref::<ApiError>()?.code)
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.message, self.code)?;

        // The message already states the first fault.
        for fault in self.fields.iter().skip(1) {
            write!(formatter, "\n{} {}", fault.path, fault.problem)?;
        }
        Ok(())
    }
}

impl std::error::Error for ApiError {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_fault_is_shown_once() {
        let error = ApiError::deserialize(json!({
            "code": "invalid",
            "message": "title is required",
            "fields": [
                {"path": "title", "problem": "is required"},
                {"path": "ref", "problem": "needs a repo"},
            ],
        }));

        assert_eq!(
            error.unwrap().to_string(),
            "title is required (invalid)\nref needs a repo"
        );
    }
}
