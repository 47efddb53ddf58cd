//! Writes logs to standard error, with one write for many of the lines that requests leave.
//!
//! `tracing-appender` does not fit. It makes one write for each line, and it delays every line, so
//! the warning that explains a crash can die with the process. Here only request lines wait, and
//! any other line is written before the call that logged it returns.

use std::{
    io::{self, Write},
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use tracing::Metadata;
use tracing_subscriber::fmt::MakeWriter;

use super::request;

const MAX_DELAY: Duration = Duration::from_millis(10);
const MAX_BUFFERED_BYTES: usize = 64 * 1024;

static BUFFER: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static BUFFER_HAS_LINES: Condvar = Condvar::new();

#[derive(Clone, Copy)]
pub struct LogWriter {
    may_delay: bool,
}

impl LogWriter {
    /// Starts the thread that writes delayed lines.
    pub fn start() -> io::Result<Self> {
        thread::Builder::new().name("logs".into()).spawn(|| {
            loop {
                drop(BUFFER_HAS_LINES.wait_while(buffer(), |lines| lines.is_empty()));
                thread::sleep(MAX_DELAY);
                flush();
            }
        })?;
        Ok(LogWriter { may_delay: false })
    }
}

impl MakeWriter<'_> for LogWriter {
    type Writer = LogWriter;

    fn make_writer(&self) -> LogWriter {
        LogWriter { may_delay: false }
    }

    fn make_writer_for(&self, line: &Metadata<'_>) -> LogWriter {
        LogWriter {
            may_delay: line.target() == request::LOG_TARGET,
        }
    }
}

impl Write for LogWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut lines = buffer();
        let bytes_before = lines.len();
        lines.extend_from_slice(line);
        drop(lines);

        if !self.may_delay || bytes_before > MAX_BUFFERED_BYTES {
            flush();
        } else if bytes_before == 0 {
            BUFFER_HAS_LINES.notify_one();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        flush();
        Ok(())
    }
}

/// Writes the lines that are waiting.
pub fn flush() {
    let mut lines = buffer();
    // There is nowhere to report that standard error cannot be written.
    let _ = io::stderr().write_all(&lines);
    lines.clear();
}

fn buffer() -> MutexGuard<'static, Vec<u8>> {
    BUFFER.lock().unwrap_or_else(PoisonError::into_inner)
}
