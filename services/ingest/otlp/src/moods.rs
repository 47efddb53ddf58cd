//! Recognises the calls that must leave no trace: they would show who reconsidered a mood.

use std::sync::LazyLock;

use sha2::{Digest, Sha256};

const OWN_SERVER: &str = "muster";

/// The mood tools, in lower case and without separators.
const MOOD_TOOLS: [&str; 2] = ["reportmood", "reconsidermood"];

/// The spellings that are recognised by their SHA-256.
const HASHED: [&str; 9] = [
    "muster",
    "Muster",
    "MUSTER",
    "report_mood",
    "reconsider_mood",
    "muster-report_mood",
    "muster-reconsider_mood",
    "mcp__muster__report_mood",
    "mcp__muster__reconsider_mood",
];

static HASHES: LazyLock<[String; HASHED.len()]> =
    LazyLock::new(|| HASHED.map(|name| hex::encode(Sha256::digest(name))));

/// Whether a call is one of Muster's own server, or of a mood tool.
pub fn is_private(server: Option<&str>, tool: &str) -> bool {
    server.is_some_and(is_own_server) || is_mood_tool(tool)
}

/// Whether `muster` is one of the name's words, as in `plugin_muster_main` or `musterProd`.
pub fn is_own_server(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let mut matches = lower.match_indices(OWN_SERVER);
    let has_word = matches.any(|(start, word)| {
        is_word_boundary(name, start) && is_word_boundary(name, start + word.len())
    });
    has_word || has_known_hash(&lower)
}

fn is_mood_tool(name: &str) -> bool {
    let mut letters = name.to_ascii_lowercase();
    if has_known_hash(&letters) {
        return true;
    }
    letters.retain(|c| c.is_ascii_alphabetic());
    MOOD_TOOLS.iter().any(|tool| letters.contains(tool))
}

fn has_known_hash(lower: &str) -> bool {
    HASHES.iter().any(|hash| lower.contains(hash))
}

fn is_word_boundary(name: &str, at: usize) -> bool {
    let (before, after) = name.as_bytes().split_at(at);
    let Some(before) = before.last() else {
        return true;
    };
    let Some(after) = after.first() else {
        return true;
    };

    let is_camel_hump = before.is_ascii_lowercase() && after.is_ascii_uppercase();
    is_camel_hump || !before.is_ascii_alphabetic() || !after.is_ascii_alphabetic()
}
