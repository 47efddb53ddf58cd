//! What a caller can do at the gateway and at the gate harms only that caller.

mod holding;
mod mcp;
mod origins;
mod sizes;
