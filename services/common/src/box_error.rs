//! The error of a step whose failure is only reported, such as starting up or dialling.

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
