//! What a command's output says about the run as a whole, where no report says it.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use crate::{run::OutsideError, text::pattern};

/// How many lines of an error are kept, before and after the line that shows it.
const LINES_BEFORE_ERROR: usize = 4;
const LINES_AFTER_ERROR: usize = 24;

/// How many errors are looked at for one that names a file.
const MAX_ERRORS_SEARCHED: usize = 50;

const FULL_DISK: &[&str] = &[
    "No space left on device",
    "no space left on device",
    "Disk quota exceeded",
    "ENOSPC",
];

/// What a program prints when it, or its toolchain, cannot get going.
const CANNOT_START: &[&str] = &[
    "error while loading shared libraries",
    "Exec format error",
    "bad interpreter",
    "Cannot allocate memory",
    "Error occurred during initialization of VM",
    "JAVA_HOME is not",
    "JAVA_HOME environment variable is not",
    "rustup could not choose a version",
    "pyenv: version `",
    "in offline mode",  // Maven lacks a download
    "for offline mode", // and so does Gradle
];

/// What a tool prints when it gives up before its last test.
const STOPPED_EARLY: &[&str] = &[
    "!!! stopping after ",              // pytest --maxfail
    "!!! Interrupted: ",                // pytest could not collect
    "\npanic: ",                        // Go
    "\nfatal error: ",                  // Go
    "process didn't exit successfully", // a program of cargo's crashed
    "due to test failure",              // nextest gave up
    "COMPILATION ERROR",                // Maven
    "Compilation failed; see",          // Gradle
];

/// What a program prints when it finds no network.
const NO_NETWORK: &[&str] = &[
    "Temporary failure in name resolution",
    "Network is unreachable",
    "network is unreachable",
    "Could not resolve host",
    "EAI_AGAIN",
    "ENETUNREACH",
    "dial tcp: lookup ",
    "UnknownHostException",
];

/// Each pattern captures the name of a module or program that was not found. A relative path or a
/// dotted name is left out: that is the project's own, and the work may be to write it.
const NOT_FOUND: &[&str] = &[
    r"No module named '?(\w+)(?:'|\s|$)",
    r"fixture '(\w+)' not found",
    r"Cannot find (?:module|package) '(@?\w[^']*)'",
    r#"Failed to (?:resolve import "|load url )(@?\w[^" ]*)"#,
    r"sh: \d+: (\S+): not found",
    r"(\S+): command not found",
    r"No such file or directory: '([\w-]+)'",
    r"spawn(?:Sync)? (\S+) ENOENT",
    r#"exec: "([^"]+)": executable file not found"#,
    r"(\S+): cannot open shared object file",
    r"(/(?:etc|usr|opt)/[^\s:]+):? \(?No such file or directory",
];

/// The kinds of error that fail a run and are in no report, each with what tools print for it.
const OUTSIDE_ERRORS: &[(&str, &str)] = &[
    ("an unhandled error", r"Vitest caught \d+ unhandled error"),
    ("an unhandled error", r"# Unhandled error between tests"),
    (
        "an unhandled error",
        r"generated asynchronous activity after",
    ),
    ("an error of pytest's own", r"(?m)^INTERNALERROR>"),
    ("too little coverage", r"FAIL Required test coverage of"),
    ("too little coverage", r"ERROR: Coverage for \w+ \("),
    ("too little coverage", r"Jest: .*threshold for .* not met"),
];

static NOT_FOUND_PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| NOT_FOUND.iter().copied().map(pattern).collect());

static OUTSIDE_ERROR_PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let signs = OUTSIDE_ERRORS.iter();
    signs.map(|(kind, sign)| (*kind, pattern(sign))).collect()
});

/// A line with which a compiler or a runtime begins to tell of an error.
static ERROR_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[\sℹE]*([\w.]*(Error|Exception)\b|error\b|\[ERROR\]|\S+:\d+: error)")
});

pub fn disk_was_full(output: &str) -> bool {
    contains_any(output, FULL_DISK)
}

/// The line that says that a program could not start.
pub fn could_not_start(output: &str) -> Option<&str> {
    output.lines().find(|line| contains_any(line, CANNOT_START))
}

pub(crate) fn stopped_early(output: &str) -> bool {
    // With `--no-fail-fast`, cargo ends by counting the targets that failed.
    let cargo_gave_up = output.contains("error: test failed, to rerun")
        && !contains_any(output, &["target failed:", "targets failed:"]);

    cargo_gave_up || output.starts_with("panic: ") || contains_any(output, STOPPED_EARLY)
}

/// The modules and programs that `output` says were not found, and "the network" if that was not.
pub fn lacks(output: &str) -> BTreeSet<String> {
    let mut lacking = BTreeSet::new();
    for not_found in NOT_FOUND_PATTERNS.iter() {
        for found in not_found.captures_iter(output) {
            lacking.insert(found[1].to_owned());
        }
    }
    if contains_any(output, NO_NETWORK) {
        lacking.insert("the network".into());
    }
    lacking
}

pub(crate) fn outside_errors(output: &str) -> Vec<OutsideError> {
    let mut errors = Vec::new();
    for (kind, sign) in OUTSIDE_ERROR_PATTERNS.iter() {
        if let Some(found) = sign.find(output) {
            let lines: Vec<_> = output[found.start()..]
                .lines()
                .take(LINES_AFTER_ERROR)
                .collect();
            errors.push(OutsideError {
                kind: (*kind).into(),
                message: lines.join("\n"),
            });
        }
    }
    errors
}

/// The first few errors that `output` shows, each with the lines around it.
pub(crate) fn errors(output: &str) -> Vec<String> {
    let lines: Vec<_> = output.lines().collect();

    let mut errors = Vec::new();
    for (position, line) in lines.iter().enumerate() {
        if errors.len() < MAX_ERRORS_SEARCHED && ERROR_LINE.is_match(line) {
            let start = position.saturating_sub(LINES_BEFORE_ERROR);
            let end = lines.len().min(position + LINES_AFTER_ERROR);
            errors.push(lines[start..end].join("\n"));
        }
    }
    errors
}

fn contains_any(text: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| text.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_found_is_named() {
        for (output, name) in [
            ("ModuleNotFoundError: No module named 'numpy'", "numpy"),
            ("/usr/bin/python3: No module named ruff\n", "ruff"),
            ("Error: Cannot find module '@acme/pad'", "@acme/pad"),
            ("/bin/sh: 1: ffmpeg: not found", "ffmpeg"),
            (r#"exec: "gcc": executable file not found in $PATH"#, "gcc"),
            ("getaddrinfo EAI_AGAIN example.com", "the network"),
            ("/etc/a.conf (No such file or directory)", "/etc/a.conf"),
        ] {
            assert_eq!(lacks(output), [name.to_owned()].into(), "{output}");
        }
    }

    #[test]
    fn the_projects_own_modules_are_not_dependencies() {
        for output in [
            "No module named 'shop.tax'",
            "Cannot find module './tax.js'",
            "Cannot find module '/checkout/tax.js'",
            "Cannot find package '@/tax'",
            "Error: user: not found",
        ] {
            assert!(lacks(output).is_empty(), "{output}");
        }
    }

    #[test]
    fn an_unhandled_error_comes_with_what_follows_it() {
        let errors = outside_errors("ok\nVitest caught 1 unhandled error.\nError: lost write");

        assert_eq!(errors.len(), 1);
        assert!(errors[0].message.ends_with("Error: lost write"));
    }

    #[test]
    fn an_error_comes_with_the_place_above_it() {
        let output = "/checkout/a.js:3\nlet let\n    ^\n\nSyntaxError: no";

        assert_eq!(errors(output), [output]);
    }
}
