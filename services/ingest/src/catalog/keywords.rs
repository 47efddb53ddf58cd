//! Reduces text to the words by which it is matched with other text.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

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
    let stem = Stemmer::create(Algorithm::English).stem(word);

    // The stemmer leaves the plurals of abbreviations alone, such as "kpis" and "pdfs".
    stem.trim_end_matches('s').to_owned()
}
