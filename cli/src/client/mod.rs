//! The commands that talk to a server, or check what it gave.

mod api;
pub mod log;
pub mod receipt;

use std::{io::Read, path::Path};

use anyhow::{Context, Result, anyhow};

/// A file as text, however a shell or an editor saved it. `-` is standard input.
fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = if path == "-" {
        std::io::stdin().read_to_end(&mut bytes).map(drop)
    } else {
        std::fs::read(path).map(|read| bytes = read)
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(muster_gateway::text(&bytes).map_err(|problem| anyhow!("{} {problem}", path.display()))?.into())
}

/// Someone else's text, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() && c != '\n' && c != '\t' { '\u{fffd}' } else { c }).collect()
}

/// Prints a line. A reader that has gone away is no reason to change the exit status.
macro_rules! say {
    ($($arguments:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stdout(), "{}", $crate::client::printable(&format!($($arguments)*)));
    }};
}
use say;
