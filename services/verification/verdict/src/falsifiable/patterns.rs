//! Whether a glob or a CSS selector matches whatever it is tried on.

/// The selectors that match an element of every page.
const UNIVERSAL_SELECTORS: [&str; 4] = ["*", "html", "body", ":root"];

/// Whether a glob matches every path.
pub fn matches_everything(glob: &str) -> bool {
    let is_all_wildcards = glob.chars().all(|character| matches!(character, '*' | '/'));
    let matches_any_depth = glob.contains("**") || !glob.contains('/');

    is_all_wildcards && matches_any_depth
}

/// Whether a CSS selector matches in every page.
pub fn selects_any_page(selector: &str) -> bool {
    selector.split(',').any(|alternative| {
        alternative
            .split([' ', '>'])
            .filter(|step| !step.is_empty())
            .all(is_universal)
    })
}

fn is_universal(step: &str) -> bool {
    UNIVERSAL_SELECTORS
        .iter()
        .any(|universal| step.eq_ignore_ascii_case(universal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_of_wildcards_matches_everything() {
        for glob in ["*", "**", "**/*", "*/**"] {
            assert!(matches_everything(glob), "{glob}");
        }
    }

    #[test]
    fn a_glob_with_a_name_or_a_fixed_depth_does_not() {
        for glob in ["src/**", "*.rs", "*/*"] {
            assert!(!matches_everything(glob), "{glob}");
        }
    }

    #[test]
    fn a_selector_of_elements_that_every_page_has_selects_any_page() {
        for selector in ["*", "BODY", ":root", "html > body", ".cart, body"] {
            assert!(selects_any_page(selector), "{selector}");
        }
    }

    #[test]
    fn a_selector_that_names_anything_else_does_not() {
        for selector in [".cart", "body .cart", "body.ready", "h1, h2"] {
            assert!(!selects_any_page(selector), "{selector}");
        }
    }
}
