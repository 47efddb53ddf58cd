//! The commands that talk to a server, or check what it gave.

pub mod catalog;
pub mod compare;
pub mod demo;
pub mod log;
pub mod profile;
pub mod receipt;
pub mod runner;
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
    Ok(muster_gateway::text(&bytes)
        .map_err(|problem| anyhow!("{} {problem}", path.display()))?
        .into())
}

/// A reply's text field, which is empty when it was left out.
pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn each(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}

/// Someone else's text, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() && c != '\n' && c != '\t' {
                '\u{fffd}'
            } else {
                c
            }
        })
        .collect()
}

/// Prints a line. A reader that has gone away is no reason to change the exit status.
macro_rules! say {
    ($($arguments:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stdout(), "{}", $crate::commands::printable(&format!($($arguments)*)));
    }};
}
use say;

/// A request's body, from TOML or JSON. JSON goes as it is, so that the server sees its repeated keys and names its faults.
fn request_file(file: &Path) -> Result<String> {
    let text = read_text(file)?;
    if file
        .extension()
        .is_some_and(|extension| extension == "json")
        || text.trim_start().starts_with('{')
    {
        return Ok(text);
    }
    let body: serde_json::Value = toml::from_str(&text)
        .with_context(|| format!("{} is neither JSON nor TOML", file.display()))?;
    Ok(body.to_string())
}
