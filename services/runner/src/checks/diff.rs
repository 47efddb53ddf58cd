//! `diff`: holds when the change touches nothing that is protected, and only what is allowed.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use muster_proto::verification::v1::{DiffCheck, EvidenceType};

use super::{CheckError, CheckResult, evidence, naming};
use crate::output::Output;

pub fn check(changed: &[String], check: &DiffCheck) -> Result<CheckResult, CheckError> {
    let (protected, allowed) = (globs(&check.protected)?, globs(&check.allowed)?);
    let paths = || changed.iter().map(String::as_str);
    let problems = [
        naming(
            "Protected files were changed",
            paths().filter(|path| protected.is_match(path)),
        ),
        naming(
            "Files outside what is allowed were changed",
            paths().filter(|path| !allowed.is_empty() && !allowed.is_match(path)),
        ),
    ];
    let (summary, mut listing) = (
        format!("Files changed: {}.", changed.len()),
        Output::default(),
    );
    listing.push(format!("{summary}\n{}", changed.join("\n")).as_bytes());
    let listing = evidence(
        "files",
        EvidenceType::Git,
        "git diff --name-only",
        listing.text(),
    );
    Ok(CheckResult::unless(problems.into_iter().flatten().collect(), summary).with(listing))
}

/// As in `.gitignore`: a pattern with no slash in it matches at any depth, and a directory stands for all that is in it.
fn globs(patterns: &[String]) -> Result<GlobSet, CheckError> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns.iter().map(|pattern| pattern.trim_end_matches('/')) {
        let anchored = if pattern.contains('/') {
            pattern
                .trim_start_matches("./")
                .trim_start_matches('/')
                .into()
        } else {
            format!("**/{pattern}")
        };
        for glob in [format!("{anchored}/**"), anchored] {
            set.add(
                GlobBuilder::new(&glob)
                    .literal_separator(true)
                    .build()
                    .map_err(CheckError::permanent)?,
            );
        }
    }
    set.build().map_err(CheckError::permanent)
}

#[cfg(test)]
mod tests {
    use super::globs;

    #[test]
    fn patterns_match_as_they_do_in_gitignore() {
        let paths = [
            "conftest.py",
            "a/b/conftest.py",
            "tests/x.py",
            "a/tests/x.py",
            "src/a.rs",
            "src/b/c.rs",
        ];
        let matching = |pattern: &str| {
            Vec::from_iter(
                paths
                    .into_iter()
                    .filter(|path| globs(&[pattern.into()]).unwrap().is_match(path)),
            )
        };
        assert_eq!(
            [matching("conftest.py"), matching("**/conftest.py")],
            [&paths[..2]; 2]
        );
        assert_eq!(
            (matching("tests/"), matching("./tests")),
            (paths[2..4].to_vec(), paths[2..3].to_vec())
        );
        assert_eq!(
            (matching("src/*.rs"), matching("src/**")),
            (paths[4..5].to_vec(), paths[4..].to_vec())
        );
    }
}
