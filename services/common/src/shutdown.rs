//! How a server is told to end.

use tokio_util::sync::CancellationToken;

use crate::telemetry::Readiness;

/// The two steps of a server's end, and what makes it unready before then.
#[derive(Clone, Default)]
pub struct Stopping {
    /// First, the server still serves, but tells whoever asks to go elsewhere.
    pub leaving: CancellationToken,
    /// Then it stops listening, and finishes what is in flight.
    pub stop: CancellationToken,
    pub readiness: Readiness,
}
