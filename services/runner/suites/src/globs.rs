//! Patterns for the files of a repository. They work as in `.gitignore`, without `!`.

use globset::{Error, Glob, GlobBuilder, GlobSet, GlobSetBuilder};

/// A pattern with no slash matches at any depth, and a directory stands for all that is in it.
pub fn compile(patterns: &[impl AsRef<str>]) -> Result<GlobSet, Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let from_root = anchor(pattern.as_ref());
        set.add(glob(&format!("{from_root}/**"))?);
        set.add(glob(&from_root)?);
    }
    set.build()
}

/// Compiles patterns of this crate's own.
#[allow(clippy::expect_used, reason = "each pattern is a tested constant")]
pub(crate) fn known(patterns: &[&str]) -> GlobSet {
    compile(patterns).expect("the patterns are valid")
}

/// Rewrites a pattern so that it matches from the repository's root.
pub fn anchor(pattern: &str) -> String {
    let pattern = pattern.trim_end_matches('/');
    if pattern.contains('/') {
        let relative = pattern.trim_start_matches("./").trim_start_matches('/');
        relative.into()
    } else {
        format!("**/{pattern}")
    }
}

fn glob(pattern: &str) -> Result<Glob, Error> {
    GlobBuilder::new(pattern).literal_separator(true).build()
}
