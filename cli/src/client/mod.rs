//! The commands that talk to a server, or check what it gave.

mod api;
mod checkout;
pub mod compare;
mod done;
mod init;
pub mod log;
pub mod profiles;
pub mod receipt;
mod show;
pub mod task;

use std::{io::Read, path::Path};

use anyhow::{Context, Result, anyhow};

/// A file as text, however a shell or an editor saved it. `-` is standard input.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = if path == "-" {
        std::io::stdin().read_to_end(&mut bytes).map(drop)
    } else {
        std::fs::read(path).map(|read| bytes = read)
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(muster_gateway::text(&bytes).map_err(|problem| anyhow!("{} {problem}", path.display()))?.into())
}

/// A reply's text field, which is empty when it was left out.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn each(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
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
