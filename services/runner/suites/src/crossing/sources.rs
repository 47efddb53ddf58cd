//! Tells the files that hold tests from their helpers.

use std::sync::LazyLock;

use regex::Regex;

use crate::{project::file_name, text::pattern};

const JAVASCRIPT: &[&str] = &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue"];

/// Each captures the name of a test.
static PYTHON_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"def (test\w*)\("));
pub static JAVASCRIPT_TEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)(?:^|[\s{>])(?:it|test)\(\s*['"`]([^'"`\\\n]*)"#));
static COMPILED_TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)func (Test\w*)\(|test\].*?fn (\w+)|@\w*Test\b.*?(?:void|fun) (\w+)")
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    Rust,
    Go,
    Java,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" => Some(Language::Python),
            "rs" => Some(Language::Rust),
            "go" => Some(Language::Go),
            "java" | "kt" => Some(Language::Java),
            extension if JAVASCRIPT.contains(&extension) => Some(Language::JavaScript),
            _ => None,
        }
    }
}

/// The names of the tests that a file defines, if it is one that its tool would load.
pub fn test_names<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    let name = file_name(path);
    let definition = match Language::of(path) {
        Some(Language::Python) if name.starts_with("test") || name.ends_with("_test.py") => {
            &PYTHON_TEST
        }
        // A test of types is compiled, and never run.
        Some(Language::JavaScript) if !name.contains("-d.") && !name.contains(".tst.") => {
            &JAVASCRIPT_TEST
        }
        _ => return Vec::new(),
    };

    let found = definition
        .captures_iter(text)
        .filter_map(|found| found.get(1));
    found.map(|name| name.as_str()).collect()
}

/// The names of the tests that a file may define, in any language.
pub fn likely_test_names<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    if !matches!(
        Language::of(path),
        Some(Language::Rust | Language::Go | Language::Java)
    ) {
        return test_names(path, text);
    }

    let found = COMPILED_TEST.captures_iter(text);
    let names = found.filter_map(|found| found.iter().skip(1).flatten().next());
    names.map(|name| name.as_str()).collect()
}

/// A file's name without its last extension, as an import or a report spells it.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
