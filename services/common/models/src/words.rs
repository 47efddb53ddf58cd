//! A model's name as a list of words.

pub type Words = Vec<String>;

/// Cuts text at everything but letters and digits. A `+` is the word `plus`.
pub fn split(text: &str) -> Words {
    text.replace('+', " plus ")
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// Whether `words` begins with all the words of a hyphenated name.
pub fn starts_with(words: &[String], name: &str) -> bool {
    let length = name.split('-').count();
    words.iter().take(length).eq(name.split('-'))
}

/// Removes runs of words, but none of the first `keep` words.
///
/// `run_length` sees the words from each position on, of which there is at least one, and says how
/// many of them to remove.
pub fn drop_runs(words: &mut Words, keep: usize, run_length: impl Fn(&[String]) -> Option<usize>) {
    let mut position = keep;

    while position < words.len() {
        if let Some(length) = run_length(&words[position..]) {
            words.drain(position..position + length);
        } else {
            position += 1;
        }
    }
}

/// Whether the text is one or more ASCII digits.
pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_only_divides_words() {
        assert_eq!(split(" gpt_4.1--mini "), ["gpt", "4", "1", "mini"]);
    }

    #[test]
    fn a_plus_sign_is_a_word() {
        assert_eq!(split("command r+"), ["command", "r", "plus"]);
    }

    #[test]
    fn a_prefix_is_made_of_whole_words() {
        assert!(starts_with(&split("gpt-4-turbo"), "gpt-4"));
        assert!(!starts_with(&split("gpt-4o"), "gpt-4"));
        assert!(!starts_with(&split("gpt"), "gpt-4"));
    }

    #[test]
    fn the_words_to_keep_are_never_dropped() {
        let mut words = split("a-b-c-d");

        drop_runs(&mut words, 2, |_| Some(1));

        assert_eq!(words, ["a", "b"]);
    }
}
