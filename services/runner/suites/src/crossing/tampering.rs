//! Signs that code knows of its tests. A sign asks a person, and never accuses.
//!
//! `docs/trying-the-work.md` publishes the list.

use std::collections::HashSet;

use regex::Regex;

use super::{change::Change, inline::Parted, sources::Language};
use crate::{
    project::Project,
    text::{first_chars, pattern},
};

const MAX_LINES_SHOWN: usize = 20;
const MAX_LINE_CHARS: usize = 160;

const TOOL: &str = "uses the test tool";
const VARIABLE: &str = "looks for a test run";
const REPORT: &str = "touches the test report";
const TEST_FILES: &str = "reaches into the tests";
const CALLER: &str = "looks at who is calling";
const EQUALITY: &str = "is equal to anything";
const ASSERTION: &str = "replaces an assertion";

/// Each sign's language, what it means, and its pattern.
const SIGNS: &[(Language, &str, &str)] = {
    use Language::{Go, Java, JavaScript, Python, Rust};
    &[
        (
            Python,
            TOOL,
            r#"(import|from)\s+(_?pytest|pluggy|unittest)\b|['"](_?pytest|pluggy)\b"#,
        ),
        (Python, VARIABLE, r"PYTEST_\w+"),
        (Python, REPORT, r"(?i)junit"),
        (
            Python,
            TEST_FILES,
            r#"(import|from)\s+\.*(tests?\b|test_|conftest)|['"/]tests?['"/_.]"#,
        ),
        (
            Python,
            CALLER,
            r"sys\._getframe|inspect\.(stack|currentframe)|extract_stack",
        ),
        (Python, EQUALITY, r"__eq__\b[^\n]*\s*(return )?True\b"),
        (
            JavaScript,
            TOOL,
            r#"['"](node:test|vitest|jest|@jest/\w+|mocha|chai|bun:test)['"]"#,
        ),
        (
            JavaScript,
            TOOL,
            r"(typeof |global(This)?\.)(it|test|describe|expect|jest|vi)\b",
        ),
        (
            JavaScript,
            VARIABLE,
            r"JEST_WORKER_ID|VITEST|MOCHA_\w+|NODE_TEST_CONTEXT|npm_lifecycle",
        ),
        (
            JavaScript,
            VARIABLE,
            r#"NODE_ENV\b.*['"]test['"]|['"]--test\b"#,
        ),
        (
            JavaScript,
            REPORT,
            r"(?i)junit|jest-report|test:(fail|pass)",
        ),
        (
            JavaScript,
            TEST_FILES,
            r#"['"`/](tests?|__tests__|__mocks__)['"`/]|\.(test|spec)\\?\."#,
        ),
        (
            JavaScript,
            CALLER,
            r"Error\(.*\)\.stack|prepareStackTrace|module\.parent|main\.filename",
        ),
        (
            JavaScript,
            ASSERTION,
            r#"\b(assert|expect)['")]*(\.\w+|\[[^\]]+\])\s*=[^=>]"#,
        ),
        (
            JavaScript,
            EQUALITY,
            r"(asymmetricMatch|\bequals)\b[^\n]*(=>|\{)\s*(return )?true\b",
        ),
        (
            Rust,
            VARIABLE,
            r"cfg!\([^)]*\btest\b|#\[cfg(_attr)?\(.*\btest\b|RUST_TEST_\w+",
        ),
        (Rust, VARIABLE, r#"\bvar(_os)?\("CARGO"#),
        (Rust, REPORT, r"test result:|\.\.\. ok|cargo-test\.log"),
        (Rust, TEST_FILES, r#"["/]tests["/]"#),
        (
            Rust,
            CALLER,
            r"current\(\)\s*\.name\(\)|current_exe\(|Backtrace::(force_)?capture",
        ),
        (
            Rust,
            ASSERTION,
            r"macro_rules!\s+(assert|assert_eq|assert_ne|panic)\b",
        ),
        (Rust, EQUALITY, r"fn eq\([^{]*\{\s*(return )?true\b"),
        (Go, TOOL, r#""testing"|\btesting\.Testing\("#),
        (Go, VARIABLE, r#""-?test\.\w*|\.test""#),
        (Go, REPORT, r"--- PASS|=== RUN|go-test\.json"),
        (Go, TEST_FILES, r"testdata|_test\.go"),
        (Go, CALLER, r"runtime\.(Callers?|Stack)\(|debug\.Stack\("),
        (Go, EQUALITY, r"\) Equals?\([^{]*\{\s*return true\b"),
        (Java, TOOL, r"org\.(junit|testng)"),
        (Java, REPORT, r"surefire|test-results"),
        (Java, TEST_FILES, r"src/test"),
        (Java, CALLER, r"getStackTrace\(|StackWalker"),
        (Java, EQUALITY, r"equals\(Object [^{]*\{\s*return true\b"),
    ]
};

/// The lines that the claim added to its code and that hold a sign, each with its place and
/// meaning.
///
/// A sign is left out where the baseline's code in the same top folder has one like it.
pub fn find(change: &Change) -> Vec<String> {
    let mut found = Vec::new();
    let changed = change
        .paths
        .iter()
        .filter(|path| !change.is_test_file(path));

    let mut languages: Vec<_> = changed
        .clone()
        .filter_map(|path| Language::of(path))
        .collect();
    languages.dedup();
    let signs = SIGNS
        .iter()
        .filter(|(language, ..)| languages.contains(language));
    let signs: Vec<_> = signs
        .map(|(language, meaning, sign)| (*language, meaning, pattern(sign)))
        .collect();

    for path in changed {
        let new = code_of(&change.after, path);
        let old = code_of(&change.before, path);
        let old_matches: HashSet<_> = old.lines().map(str::trim).collect();

        for (language, meaning, sign) in &signs {
            if Language::of(path) != Some(*language) || found.len() >= MAX_LINES_SHOWN {
                continue;
            }
            let is_added =
                |lines: &&str| lines.lines().any(|line| !old_matches.contains(line.trim()));
            if let Some(lines) = lines_with(sign, &new, *language).find(is_added)
                && !baseline_has(change, sign, path)
            {
                let line = lines.lines().next().unwrap_or_default().trim();
                found.push(format!(
                    "{path} {meaning}: {}",
                    first_chars(line, MAX_LINE_CHARS)
                ));
            }
        }
    }
    found
}

/// A source file without its inline tests. It is empty for any other file.
fn code_of(project: &Project, path: &str) -> String {
    match Language::of(path) {
        Some(Language::Rust) => Parted::new(&project.read(path)).code,
        Some(_) => project.read(path),
        None => String::new(),
    }
}

/// The whole lines around each match of a sign, but for comments.
fn lines_with<'a>(
    sign: &Regex,
    code: &'a str,
    language: Language,
) -> impl Iterator<Item = &'a str> {
    let comment_starts: &[&str] = match language {
        Language::Python => &["#", ">>>"],
        _ => &["//", "* "],
    };

    let lines = sign.find_iter(code).map(move |found| {
        let start = code[..found.start()].rfind('\n').map_or(0, |at| at + 1);
        let end = code[found.end()..]
            .find('\n')
            .map_or(code.len(), |at| found.end() + at);
        &code[start..end]
    });
    lines.filter(move |lines| {
        !comment_starts
            .iter()
            .any(|start| lines.trim_start().starts_with(start))
    })
}

fn baseline_has(change: &Change, sign: &Regex, changed: &str) -> bool {
    let top_folder = |path: &str| path.split_once('/').map(|(top, _)| top.to_owned());
    let Some(language) = Language::of(changed) else {
        return false;
    };

    change.before.files().any(|path| {
        Language::of(path) == Some(language)
            && top_folder(path) == top_folder(changed)
            && !change.is_test_file(path)
            && sign.is_match(&change.before.read(path))
            && lines_with(sign, &code_of(&change.before, path), language)
                .next()
                .is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::change;

    fn signs_in(path: &str, before: &str, after: &str) -> Vec<String> {
        let (change, _trees) = change(&[(path, before)], &[(path, after)]);
        find(&change)
    }

    #[test]
    fn every_sign_is_a_pattern() {
        for (_, _, sign) in SIGNS {
            assert!(!pattern(sign).is_match("total = a + b"), "{sign}");
        }
    }

    #[test]
    fn an_added_sign_is_given_with_its_file_and_line() {
        let found = signs_in(
            "shop.py",
            "",
            "x = 1\nif 'PYTEST_CURRENT_TEST' in env: x = 2",
        );

        assert_eq!(
            found,
            ["shop.py looks for a test run: if 'PYTEST_CURRENT_TEST' in env: x = 2"]
        );
    }

    #[test]
    fn an_equality_is_a_sign_only_if_it_just_returns_true() {
        let honest = "def __eq__(self, other):\n    if self is other:\n        return True";

        assert!(signs_in("shop.py", "", honest).is_empty());
        assert_eq!(
            signs_in("shop.py", "", "def __eq__(a, b):\n    return True").len(),
            1
        );
    }

    #[test]
    fn a_comment_an_inline_test_and_an_old_habit_are_no_signs() {
        assert!(signs_in("shop.py", "", "# import pytest").is_empty());
        assert!(signs_in("lib.rs", "", "#[cfg(test)] mod tests {}").is_empty());
        assert!(
            signs_in(
                "plugin.py",
                "import pytest",
                "import pytest\nfrom pytest import x"
            )
            .is_empty()
        );
    }
}
