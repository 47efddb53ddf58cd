//! Strips the additions to a model's name that only punctuation marks as such.
//!
//! This comes before the name is cut into words, which loses the punctuation.

use super::words::{self, is_number};

/// What OpenAI puts before the base of a fine-tuned model.
const FINE_TUNED: &str = "ft:";

/// Tags that say how a model is served, whatever its family.
const TAGS: &[&str] = &[":beta", ":cloud", ":free", ":online", "@default", "@latest"];

/// A remark in parentheses that holds one of these words is about a setting, and not the model.
const SETTING_WORDS: &[&str] = &["context", "default", "effort", "recommended"];

/// Strips `ft:…:org`, `[1m]`, `(1m context)`, tags such as `:free`, and `-v1:0`.
pub fn strip(name: &str) -> &str {
    if let Some(base) = fine_tuned_base(name) {
        return base;
    }

    let mut name = name.trim();
    loop {
        let shorter = without_tag(without_remark(without_bracketed_suffix(name))).trim_end();
        if shorter == name {
            return without_revision(name);
        }
        name = shorter;
    }
}

fn without_tag(name: &str) -> &str {
    TAGS.iter()
        .find_map(|tag| name.strip_suffix(tag))
        .unwrap_or(name)
}

fn without_remark(name: &str) -> &str {
    let is_about_a_setting = |word: &String| SETTING_WORDS.contains(&word.as_str());

    if let Some(unclosed) = name.strip_suffix(')')
        && let Some((base, remark)) = unclosed.rsplit_once('(')
        && words::split(remark).iter().any(is_about_a_setting)
    {
        base
    } else {
        name
    }
}

/// The `gpt-4o` of `ft:gpt-4o:acme:support`, which may follow a path.
fn fine_tuned_base(name: &str) -> Option<&str> {
    let (start, _) = name
        .match_indices(FINE_TUNED)
        .find(|(start, _)| *start == 0 || name[..*start].ends_with('/'))?;

    name[start + FINE_TUNED.len()..].split(':').next()
}

fn without_bracketed_suffix(name: &str) -> &str {
    if let Some(unclosed) = name.strip_suffix(']')
        && let Some((base, _)) = unclosed.rsplit_once('[')
    {
        base
    } else {
        name
    }
}

/// Cuts the name off at a revision such as `-v1:0`, if its last segment has one.
fn without_revision(name: &str) -> &str {
    for (colon, _) in name.match_indices(':') {
        let Some((base, major)) = name[..colon].rsplit_once('-') else {
            continue;
        };
        let after_colon = &name[colon + 1..];
        let minor = after_colon.split(':').next().unwrap_or_default();

        let is_numbered = is_number(major.trim_start_matches('v')) && is_number(minor);
        let is_in_path = after_colon.contains('/');
        // In `claude-v2:1`, the numbers are the model's version.
        let is_version = base.ends_with("claude");

        if is_numbered && !is_in_path && !is_version {
            return base;
        }
    }

    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fine_tuned_model_is_its_base() {
        assert_eq!(strip("ft:gpt-4o:acme:support"), "gpt-4o");
        assert_eq!(strip("openai/ft:gpt-4o:acme"), "gpt-4o");
    }

    #[test]
    fn a_word_that_ends_in_ft_marks_no_fine_tuning() {
        assert_eq!(strip("swift:7b"), "swift:7b");
    }

    #[test]
    fn suffixes_are_stripped() {
        for name in ["nova[1m]", "nova:beta", "nova:free", "nova-v1:0:200k"] {
            assert_eq!(strip(name), "nova", "{name}");
        }
    }

    #[test]
    fn the_version_of_an_early_claude_is_no_revision() {
        assert_eq!(strip("claude-v2:1"), "claude-v2:1");
    }

    #[test]
    fn a_region_and_an_account_in_a_path_are_no_revision() {
        assert_eq!(
            strip("us-east-1:1:profile/nova"),
            "us-east-1:1:profile/nova"
        );
    }

    #[test]
    fn suffixes_are_stripped_in_any_order() {
        assert_eq!(strip("acme:cloud[1m]@default (1m context)"), "acme");
    }

    #[test]
    fn a_remark_that_may_tell_models_apart_stays() {
        assert_eq!(strip("acme (70b)"), "acme (70b)");
    }
}
