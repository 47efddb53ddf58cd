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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_split_at_anything_but_letters_and_digits() {
        let expected = ["crm", "s3", "sync"].map(String::from);

        assert_eq!(keywords("CRM-sync, s3_sync"), BTreeSet::from(expected));
    }

    #[test]
    fn the_forms_of_a_word_match() {
        let words = [
            ["test", "tests", "testing"],
            ["query", "queries", "queried"],
            ["process", "processes", "processing"],
        ];

        for [plain, forms @ ..] in words {
            for form in forms {
                assert_eq!(keywords(form), keywords(plain), "{form}");
            }
        }
    }

    #[test]
    fn an_abbreviation_matches_its_plural() {
        assert_eq!(keywords("KPIs PDFs LLMs"), keywords("kpi pdf llm"));
    }

    #[test]
    fn stop_words_and_single_letters_are_dropped() {
        assert_eq!(keywords(&STOP_WORDS.join(" ")), BTreeSet::new());
        assert_eq!(keywords("a x is as"), BTreeSet::new());
    }
}
