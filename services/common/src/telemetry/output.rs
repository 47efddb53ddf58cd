//! Standard error, with one write for many of the lines that requests leave.

use std::{
    io::{self, Write},
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use tracing::Metadata;
use tracing_subscriber::fmt::MakeWriter;

const LONGEST_WAIT: Duration = Duration::from_millis(10);
const MOST_BYTES: usize = 64 << 10;

static WAITING: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static FIRST_CAME: Condvar = Condvar::new();

pub struct Output {
    may_wait: bool,
}

impl Output {
    pub fn start() -> io::Result<Self> {
        thread::Builder::new().name("logs".into()).spawn(|| {
            loop {
                drop(FIRST_CAME.wait_while(waiting(), |lines| lines.is_empty()));
                thread::sleep(LONGEST_WAIT);
                flush();
            }
        })?;
        Ok(Output { may_wait: false })
    }
}

fn waiting() -> MutexGuard<'static, Vec<u8>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn flush() {
    let mut lines = waiting();
    let _ = io::stderr().write_all(&lines);
    lines.clear();
}

impl MakeWriter<'_> for Output {
    type Writer = Output;

    fn make_writer(&self) -> Output {
        Output { may_wait: false }
    }

    fn make_writer_for(&self, line: &Metadata<'_>) -> Output {
        Output {
            may_wait: line.target() == super::REQUESTS,
        }
    }
}

impl Write for Output {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut lines = waiting();
        let before = lines.len();
        lines.extend_from_slice(line);
        drop(lines);
        if !self.may_wait || before > MOST_BYTES {
            flush();
        } else if before == 0 {
            FIRST_CAME.notify_one();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        flush();
        Ok(())
    }
}
