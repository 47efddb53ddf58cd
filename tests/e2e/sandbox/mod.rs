//! What a hostile or broken check can do, and what becomes of a runner that dies.

mod isolation;
mod leases;
mod probes;
mod unsandboxed;
