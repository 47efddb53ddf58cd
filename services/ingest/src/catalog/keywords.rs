//! Reduces text to the words by which it is matched with other text.

use std::collections::BTreeSet;

/// Words that say nothing about a subject.
const STOP_WORDS: &[&str] = &[
    "an", "and", "are", "at", "by", "for", "from", "how", "in", "my", "no", "not", "of", "on",
    "or", "the", "to", "with",
];

/// Returns the stems of the words in `text`, in lower case, without those that say nothing.
pub fn keywords(text: &str) -> BTreeSet<String> {
    text.split(|character: char| !character.is_alphanumeric())
        .map(|word| stem(&word.to_lowercase()))
        .filter(|stem| stem.len() > 1 && !STOP_WORDS.contains(&stem.as_str()))
        .collect()
}

fn stem(word: &str) -> String {
    word.trim_end_matches('s').to_owned()
}
