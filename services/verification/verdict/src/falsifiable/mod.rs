//! Rail 6: spots an expectation that cannot fail. These are static checks, so they catch the careless and the
//! obvious, and give whatever they cannot read the benefit of the doubt.

mod shell;
mod sql;

pub use self::{
    shell::can_fail as command_can_fail,
    sql::{only_counts, reads_a_table},
};

/// Whether a glob matches every path.
pub fn matches_everything(glob: &str) -> bool {
    glob.chars().all(|c| c == '*' || c == '/') && (glob.contains("**") || !glob.contains('/'))
}

/// Whether a CSS selector matches in every page.
pub fn selects_any_page(selector: &str) -> bool {
    let always = |part: &str| {
        ["", "*", "html", "body", ":root"]
            .iter()
            .any(|always| part.eq_ignore_ascii_case(always))
    };
    selector
        .split(',')
        .any(|alternative| alternative.split([' ', '>']).all(always))
}
