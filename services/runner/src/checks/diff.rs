//! `diff`: holds when the change touches nothing that is protected, and only what is allowed.

use globset::GlobSet;
use muster_proto::verification::v1::{DiffCheck, EvidenceType};
use muster_suites::{globs, text::list_names};

use super::result::CheckResult;
use crate::{
    error::{CheckError, Result},
    evidence, output,
};

pub fn run(changed_paths: &[String], check: &DiffCheck) -> Result<CheckResult> {
    let protected = compile(&check.protected)?;
    let allowed = compile(&check.allowed)?;
    let paths = changed_paths.iter().map(String::as_str);

    let mut problems = Vec::new();
    problems.extend(list_names(
        "Protected files were changed",
        paths.clone().filter(|path| protected.is_match(path)),
    ));
    if !allowed.is_empty() {
        problems.extend(list_names(
            "Files outside what is allowed were changed",
            paths.filter(|path| !allowed.is_match(path)),
        ));
    }

    let summary = format!("Files changed: {}.", changed_paths.len());
    let listing = evidence::text(
        "files",
        EvidenceType::Git,
        "git diff --name-only",
        output::trim(&format!("{summary}\n{}", changed_paths.join("\n"))),
    );
    Ok(CheckResult::from_problems(&problems, summary).with_evidence(listing))
}

fn compile(patterns: &[String]) -> Result<GlobSet> {
    globs::compile(patterns).map_err(CheckError::permanent)
}

#[cfg(test)]
mod tests {
    use muster_proto::verification::v1::Outcome;

    use super::*;

    const PATHS: [&str; 6] = [
        "conftest.py",
        "a/b/conftest.py",
        "tests/x.py",
        "a/tests/x.py",
        "src/a.rs",
        "src/b/c.rs",
    ];

    fn matching(pattern: &str) -> Vec<&'static str> {
        let set = compile(&[pattern.into()]).unwrap();
        PATHS
            .into_iter()
            .filter(|path| set.is_match(path))
            .collect()
    }

    #[test]
    fn a_pattern_with_no_slash_matches_at_any_depth() {
        let expected = ["conftest.py", "a/b/conftest.py"];

        assert_eq!(matching("conftest.py"), expected);
        assert_eq!(matching("**/conftest.py"), expected);
    }

    #[test]
    fn a_directory_stands_for_all_that_is_in_it() {
        assert_eq!(matching("tests/"), ["tests/x.py", "a/tests/x.py"]);
    }

    #[test]
    fn a_pattern_with_a_slash_starts_at_the_root() {
        assert_eq!(matching("./tests"), ["tests/x.py"]);
        assert_eq!(matching("/conftest.py"), ["conftest.py"]);
    }

    #[test]
    fn only_a_double_star_crosses_directories() {
        assert_eq!(matching("src/*.rs"), ["src/a.rs"]);
        assert_eq!(matching("src/**"), ["src/a.rs", "src/b/c.rs"]);
    }

    #[test]
    fn with_no_rules_any_change_holds() {
        let result = run(&["README.md".into()], &DiffCheck::default()).unwrap();

        assert_eq!(result.outcome, Some(Outcome::Holds));
        assert_eq!(result.evidence[0].content(), "Files changed: 1.\nREADME.md");
    }

    #[test]
    fn a_violation_names_the_files_that_broke_each_rule() {
        let check = DiffCheck {
            protected: vec!["conftest.py".into()],
            allowed: vec!["src/".into()],
        };
        let changed = ["README.md", "src/a.py", "src/conftest.py"].map(String::from);

        let result = run(&changed, &check).unwrap();

        assert_eq!(result.outcome, Some(Outcome::Violated));
        assert_eq!(
            result.detail,
            "Protected files were changed: src/conftest.py. \
             Files outside what is allowed were changed: README.md."
        );
    }

    #[test]
    fn a_malformed_pattern_is_a_permanent_error() {
        let error = compile(&["src/[".into()]).unwrap_err();

        assert!(!error.retryable);
    }
}
