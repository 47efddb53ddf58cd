//! Reading the manual's pages, and checking or rewriting their generated sections.

use std::{env, fs, path::Path, sync::Mutex};

use muster_test_support::files::REPO_ROOT;

const END_MARKER: &str = "<!-- end -->";

/// Reads a page by its path in the repository.
pub fn read_page(page: &str) -> String {
    fs::read_to_string(Path::new(REPO_ROOT).join(page)).unwrap()
}

/// Asserts the text between `<!-- name -->` and `<!-- end -->`. Under `make docs`, it writes it.
pub fn assert_section(page: &str, name: &str, expected: &str) {
    static EDITING: Mutex<()> = Mutex::new(());
    let _guard = EDITING.lock();

    let content = read_page(page);
    let start_marker = format!("<!-- {name} -->\n");
    let (before, rest) = content.split_once(&start_marker).unwrap();
    let (found, after) = rest.split_once(END_MARKER).unwrap();

    if env::var_os("UPDATE_DOCS").is_some() {
        let updated = format!("{before}{start_marker}{expected}{END_MARKER}{after}");
        fs::write(Path::new(REPO_ROOT).join(page), updated).unwrap();
    } else {
        assert_eq!(found, expected, "{page} is out of date; run `make docs`");
    }
}

pub fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = format!("| {} |\n", head.join(" | "));
    table += &format!("|{}\n", "---|".repeat(N));

    for row in rows {
        table += &format!("| {} |\n", row.join(" | "));
    }

    table
}

/// The content of each fenced block of code in this language.
pub fn code_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let first_line = format!("{language}\n");
    let fenced = page.split("```").skip(1).step_by(2);

    fenced
        .filter_map(|block| block.strip_prefix(&first_line))
        .collect()
}
