//! `docs/configuration.md`, which must name every setting that the command reads.

use std::{collections::BTreeSet, fs, path::Path};

use muster_test_support::files::REPO_ROOT;

use super::markdown::read_page;

#[test]
fn the_configuration_page_names_every_setting() {
    let code = source_without_tests(&Path::new(REPO_ROOT).join("cli/src"));
    let read_by_code = setting_names(&code);
    assert!(read_by_code.len() > 10);

    let page = read_page("docs/configuration.md");
    let documented = setting_names(&page);

    let undocumented: Vec<_> = read_by_code.difference(&documented).collect();
    assert!(undocumented.is_empty(), "undocumented: {undocumented:?}");
}

/// All the code under a directory, but for its unit tests, which may make up settings.
fn source_without_tests(dir: &Path) -> String {
    let mut source = String::new();

    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();

        if path.is_dir() {
            source += &source_without_tests(&path);
        } else if !path.ends_with("tests.rs") {
            let file = fs::read_to_string(path).unwrap();
            source += file.split("#[cfg(test)]\nmod tests {").next().unwrap();
        }
    }

    source
}

/// The settings that the text names. `MUSTER_X_FILE` counts as `MUSTER_X`.
fn setting_names(content: &str) -> BTreeSet<&str> {
    content
        .split(|character: char| !character.is_ascii_uppercase() && character != '_')
        .filter(|word| word.starts_with("MUSTER_") && !word.ends_with('_'))
        .map(|word| word.trim_end_matches("_FILE"))
        .collect()
}
