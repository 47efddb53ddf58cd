//! Strips the additions to a model's name that only punctuation marks as such.
//!
//! This comes before the name is cut into words, which loses the punctuation.

use super::words::is_number;

/// What OpenAI puts before the base of a fine-tuned model.
const FINE_TUNED: &str = "ft:";

/// Strips `ft:…:org`, `[1m]`, `:beta`, `:free` and `-v1:0`.
pub fn strip(name: &str) -> &str {
    if let Some(base) = fine_tuned_base(name) {
        return base;
    }

    let name = without_bracketed_suffix(name.trim());
    let name = name.trim_end_matches(":beta").trim_end_matches(":free");
    without_revision(name)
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
}
