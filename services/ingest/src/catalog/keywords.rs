//! Reduces text to the words by which it is matched with other text.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

/// Words that say nothing about a subject.
const STOP_WORDS: &[&str] = &[
    "an", "and", "are", "as", "at", "by", "for", "from", "how", "in", "is", "my", "no", "not",
    "of", "on", "or", "the", "to", "us", "vs", "with",
];

/// Names that are too short to count as words, or that would be taken for the plural of another.
const NAMES: &[&str] = &["c", "c#", "c++", "f#", "ios", "r"];

/// Returns the stems of the words in `text`, in lower case, without those that say nothing.
pub fn keywords(text: &str) -> BTreeSet<String> {
    let mut keywords = BTreeSet::new();

    for term in text
        .to_lowercase()
        .split(|character| !is_in_term(character))
    {
        if NAMES.contains(&term) {
            keywords.insert(term.to_owned());
            continue;
        }

        let stems = term.split(['+', '#']).map(stem);
        keywords.extend(stems.filter(|stem| stem.len() > 1 && !STOP_WORDS.contains(&&**stem)));
    }
    keywords
}

fn is_in_term(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '+' | '#')
}

fn stem(word: &str) -> String {
    let stem = Stemmer::create(Algorithm::English).stem(word);

    // The stemmer leaves the plurals of abbreviations alone, such as "kpis" and "pdfs". Neither
    // "js" nor "css" is one.
    match stem.strip_suffix('s') {
        Some(singular) if singular.len() > 1 && !singular.ends_with('s') => singular.to_owned(),
        _ => stem.into_owned(),
    }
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

    #[test]
    fn each_short_name_is_a_keyword_of_its_own() {
        let names = [
            "css", "cs", "js", "ts", "os", "rss", "xss", "c", "c++", "c#", "r", "ios", "io",
        ];

        for name in names {
            let text = format!("Lints ({}).", name.to_uppercase());
            assert_eq!(keywords(&text), ["lint", name].map(String::from).into());
        }
    }

    #[test]
    fn signs_divide_other_words() {
        assert_eq!(keywords("#sales html+css"), keywords("sales html css"));
    }
}
