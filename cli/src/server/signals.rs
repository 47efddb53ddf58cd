//! The signals that ask a process to stop.

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// SIGTERM and SIGINT. Once this is made, neither ends the process by itself.
pub struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    pub fn listen() -> Result<Self> {
        Ok(StopSignals {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    pub async fn received(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// Runs `work` until it ends, or drops it when a signal comes.
pub async fn run_until_signal(work: impl Future<Output = Result<()>>) -> Result<()> {
    let mut signals = StopSignals::listen()?;

    tokio::select! {
        outcome = work => outcome,
        () = signals.received() => Ok(()),
    }
}
