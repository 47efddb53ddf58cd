//! The coding clients, each of which has records of its own.

pub mod claude;
pub mod codex;
pub mod copilot;
pub mod gemini;
