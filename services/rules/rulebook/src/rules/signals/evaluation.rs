//! What the rule of one signal answers.

use crate::assessment::{Signal, SignalId, Status};

pub(super) struct Evaluation {
    pub status: Status,
    /// The figure that was tested.
    pub value: Option<f64>,
    pub detail: String,
    /// The signal would be bad, but the latest check-in is clean or the mismatches are cleared.
    pub is_cleared_risk: bool,
}

impl Evaluation {
    pub fn new(status: Status, value: Option<f64>, detail: impl Into<String>) -> Self {
        Evaluation {
            status,
            value,
            detail: detail.into(),
            is_cleared_risk: false,
        }
    }

    pub fn unknown(detail: impl Into<String>) -> Self {
        Evaluation::new(Status::Unknown, None, detail)
    }

    /// The answer of a weekly signal whose block the week's check-ins lack.
    pub fn not_reported(block: &str) -> Self {
        Evaluation::unknown(format!("No check-in of this week has {block}."))
    }

    pub fn into_signal(self, id: SignalId) -> Signal {
        Signal {
            id,
            status: self.status,
            value: self.value,
            detail: self.detail,
        }
    }
}
