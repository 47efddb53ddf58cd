//! `diff`: holds when the change touches nothing that is protected, and only what is allowed.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use muster_proto::verification::v1::{DiffCheck, EvidenceType};

use super::result::{CheckResult, list_names};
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

/// Patterns work as in `.gitignore`: one with no slash in it matches at any depth, and a directory
/// stands for all that is in it.
fn compile(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let from_root = anchor(pattern);
        set.add(glob(&format!("{from_root}/**"))?);
        set.add(glob(&from_root)?);
    }
    set.build().map_err(CheckError::permanent)
}

/// Rewrites a pattern so that it matches from the repository's root.
fn anchor(pattern: &str) -> String {
    let pattern = pattern.trim_end_matches('/');
    if pattern.contains('/') {
        let relative = pattern.trim_start_matches("./").trim_start_matches('/');
        relative.into()
    } else {
        format!("**/{pattern}")
    }
}

fn glob(pattern: &str) -> Result<Glob> {
    GlobBuilder::new(pattern)
        .literal_separator(true)
        .build()
        .map_err(CheckError::permanent)
}
