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
