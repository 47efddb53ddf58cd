//! Folds the names of known families, about which the table says enough to drop much.

use super::{
    dates, table,
    words::{self, Words, is_number},
};

/// A shorter stem, such as those of `o1` and `k2`, stays joined to its number.
const MIN_STEM_LENGTH: usize = 3;

/// Folds a name, or returns `None` if it belongs to no known family.
pub fn fold(words: &[String]) -> Option<Words> {
    let mut name = from_family_on(words)?;

    // The vendor and the family can be the same word, as in `deepseek.deepseek-r1`.
    if name.get(1) == name.first() {
        name.remove(0);
    }

    apply_aliases(&mut name);
    let family = name[0].clone();
    drop_noise(&mut name, &family);

    // `claude-v2` is `claude-2`, and `llama-v3` is `llama-3`.
    if matches!(family.as_str(), "claude" | "llama")
        && let Some(version) = name.get_mut(1)
        && is_v_number(version)
    {
        version.remove(0);
    }
    if family == "claude" {
        put_claude_tier_first(&mut name);
    }

    apply_aliases(&mut name);
    Some(name)
}

/// The words from the family on, if only routes and vendors stand before it.
fn from_family_on(words: &[String]) -> Option<Words> {
    let prefixes = words
        .iter()
        .take_while(|word| table::is_prefix(word))
        .count();

    // The latest start wins, because a vendor can be a family too: `mistral.mixtral-8x7b`.
    for start in (0..=prefixes).rev() {
        let mut name: Words = words[start..]
            .iter()
            .flat_map(|word| split_version(word))
            .collect();
        let Some(first) = name.first() else {
            continue;
        };

        if table::is_claude_tier(first) {
            name.insert(0, "claude".into());
        }
        if table::provider_of(&name[0]).is_some() {
            return Some(name);
        }
    }

    None
}

/// Splits a version off its word: `llama3` is `llama-3`, and `v3p1` is `v3-1`.
///
/// A noise word such as `int4` stays whole.
fn split_version(word: &str) -> Words {
    let Some(first_digit) = word.find(|character: char| character.is_ascii_digit()) else {
        return vec![word.into()];
    };
    let (stem, version) = word.split_at(first_digit);

    let mut parts: Words = match version.split_once('p') {
        Some((major, minor)) if is_number(major) && is_number(minor) => {
            vec![major.into(), minor.into()]
        }
        _ => vec![version.into()],
    };

    if stem.len() >= MIN_STEM_LENGTH && !table::is_noise(word) {
        parts.insert(0, stem.into());
    } else {
        parts[0].insert_str(0, stem);
    }

    parts
}

fn apply_aliases(name: &mut Words) {
    for (alias, meaning) in table::ALIASES {
        if words::starts_with(name, alias) {
            let length = words::split(alias).len();
            name.splice(..length, words::split(meaning));
        }
    }
}

/// Drops dates, quantisations and noise words.
fn drop_noise(name: &mut Words, family: &str) {
    let keep = table::NAMES_WITH_NOISE
        .iter()
        .find(|start| words::starts_with(name, start))
        .map_or(1, |start| words::split(start).len());

    words::drop_runs(name, keep, |rest| noise_length(rest, family));
}

/// How many words at the start of `rest` say nothing of which model it is.
fn noise_length(rest: &[String], family: &str) -> Option<usize> {
    let date_length = dates::full_date_length(rest).or_else(|| dates::short_date_length(rest));

    if date_length.is_some() {
        date_length
    } else if rest[0].strip_prefix('q').is_some_and(is_number) {
        // A quantisation such as `q4_k_m` ends the name.
        Some(rest.len())
    } else if table::is_noise_in(family, &rest[0]) {
        Some(1)
    } else {
        None
    }
}

/// Anthropic has written both `claude-3-5-sonnet` and `claude-sonnet-4`. We write the tier first,
/// and drop a revision such as `v2` and the `0` of `4-0`.
fn put_claude_tier_first(name: &mut Words) {
    if let Some(tier) = name.iter().position(|word| table::is_claude_tier(word)) {
        name[1..=tier].rotate_right(1);
        name.retain(|word| !is_v_number(word) && word != "0");
    }
}

/// Whether the word is like `v2`.
fn is_v_number(word: &str) -> bool {
    word.strip_prefix('v').is_some_and(is_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(name: &str) -> Option<String> {
        fold(&words::split(name)).map(|words| words.join("-"))
    }

    #[test]
    fn a_version_is_split_off_a_long_stem() {
        assert_eq!(split_version("llama3"), ["llama", "3"]);
        assert_eq!(split_version("qwen2p5"), ["qwen", "2", "5"]);
    }

    #[test]
    fn a_short_stem_and_a_noise_word_keep_their_number() {
        assert_eq!(split_version("o1"), ["o1"]);
        assert_eq!(split_version("v3p1"), ["v3", "1"]);
        assert_eq!(split_version("int4"), ["int4"]);
    }

    #[test]
    fn only_routes_and_vendors_may_stand_before_a_family() {
        assert_eq!(folded("azure-openai-gpt-5").unwrap(), "gpt-5");
        assert_eq!(folded("acme-gpt-5"), None);
    }

    #[test]
    fn a_word_can_be_noise_in_one_family_alone() {
        assert_eq!(folded("llama-3-turbo").unwrap(), "llama-3");
        assert_eq!(folded("gpt-4-turbo").unwrap(), "gpt-4-turbo");
    }

    #[test]
    fn a_noise_word_stays_where_it_tells_models_apart() {
        assert_eq!(folded("o1-preview-2024-09-12").unwrap(), "o1-preview");
        assert_eq!(folded("o3-preview").unwrap(), "o3");
    }
}
