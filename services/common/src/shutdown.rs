//! How a server is told to end.

use tokio_util::sync::CancellationToken;

/// The two steps of a server's end.
#[derive(Clone, Default)]
pub struct Stopping {
    /// It still serves, and tells whoever asks to go elsewhere.
    pub leaving: CancellationToken,
    /// It stops listening, and finishes what is in flight.
    pub stop: CancellationToken,
}
