//! Matches the names of fields and enum values loosely, and suggests the nearest when none matches.

/// How much of a name is compared in search of a suggestion, which bounds the work.
const MAX_COMPARED_CHARS: usize = 64;
/// A name that is less similar than this is not suggested.
const MIN_SIMILARITY: f64 = 0.6;
/// Added when one name contains the other: `id` is nearer to `item_id` than its edit distance says.
const SUBSTRING_BONUS: f64 = 0.5;
/// A name with one of these in front looks similar, and means the opposite.
const NEGATIONS: [&str; 3] = ["un", "not", "non"];

/// Whether two names are equal but for case and the way that words are joined, as `northStar` and
/// `north_star` are.
pub fn same(sent: &str, name: &str) -> bool {
    sent == name || normalize(sent).eq(normalize(name))
}

/// The name for which `sent` could be a typo. It is never a mere guess, because an agent would obey
/// that and store the wrong fact.
pub fn nearest<'a>(sent: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let sent: String = normalize(sent).take(MAX_COMPARED_CHARS).collect();

    let mut nearest = None;
    let mut score_to_match = MIN_SIMILARITY;
    for name in names {
        let score = similarity(&sent, &normalize(name).collect::<String>());
        if score >= score_to_match {
            nearest = Some(name);
            score_to_match = score;
        }
    }
    nearest
}

/// The name in lower case, with nothing between its words.
fn normalize(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|c| !matches!(c, '_' | '-') && !c.is_whitespace())
        .map(|c| c.to_ascii_lowercase())
}

/// How alike two normalized names are, from 0 up.
fn similarity(sent: &str, name: &str) -> f64 {
    let negates = |negation: &&str| sent.strip_prefix(negation) == Some(name);
    if NEGATIONS.iter().any(negates) {
        return 0.0;
    }

    let mut score = strsim::normalized_damerau_levenshtein(sent, name);
    if sent.len().min(name.len()) > 1 && (name.contains(sent) || sent.contains(name)) {
        score += SUBSTRING_BONUS;
    }
    score
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIELDS: [&str; 4] = ["item_id", "used", "successes", "failures"];

    #[test]
    fn case_and_separators_do_not_matter() {
        for sent in ["north_star", "northStar", "NORTH-STAR", " North Star "] {
            assert!(same(sent, "north_star"), "{sent}");
        }
    }

    #[test]
    fn any_other_difference_does() {
        for sent in ["north_stars", "north.star", "north", ""] {
            assert!(!same(sent, "north_star"), "{sent}");
        }
    }

    #[test]
    fn a_typo_gets_a_suggestion() {
        assert_eq!(nearest("sucesses", FIELDS), Some("successes"));
        assert_eq!(nearest("Faliures", FIELDS), Some("failures"));
    }

    #[test]
    fn a_part_of_a_name_suggests_the_whole() {
        assert_eq!(nearest("id", FIELDS), Some("item_id"));
        assert_eq!(nearest("was_used_today", FIELDS), Some("used"));
    }

    #[test]
    fn a_single_letter_is_too_small_a_part() {
        assert_eq!(nearest("u", FIELDS), None);
    }

    #[test]
    fn an_unrelated_name_gets_no_suggestion() {
        assert_eq!(nearest("colour", FIELDS), None);
        assert_eq!(nearest("", FIELDS), None);
    }

    #[test]
    fn a_negation_does_not_suggest_its_opposite() {
        for sent in ["unused", "not_used", "non-used"] {
            assert_eq!(nearest(sent, FIELDS), None, "{sent}");
        }
    }

    #[test]
    fn the_most_similar_name_wins_wherever_it_stands() {
        assert_eq!(
            nearest("evidence_url", ["evidence", "evidence_urls"]),
            Some("evidence_urls")
        );
        assert_eq!(
            nearest("evidence_url", ["evidence_urls", "evidence"]),
            Some("evidence_urls")
        );
    }
}
