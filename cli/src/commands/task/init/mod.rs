//! `muster task init`: writes a starting task file for the repository at hand.

mod recipe;

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use anyhow::{Context, Result};
use serde_json::json;

use self::recipe::Recipe;
use super::{
    checkout::{git, git_path},
    output::Format,
};
use crate::terminal::say;

const DEFAULT_TITLE: &str = "Make the tests pass";

/// Up to this many test files are protected by name. A diff check takes at most 100 globs.
const MAX_NAMED_TEST_FILES: usize = 70;

pub fn run(file: &Path, title: Option<&str>, format: Format) -> Result<()> {
    let root = git(&["rev-parse", "--show-toplevel"])?;
    let recipe = Recipe::detect(Path::new(&root))?;

    let tracked = git(&["-C", &root, "ls-files", "-z"])?;
    let protected = protected_globs(&recipe, tracked.split('\0'));
    let text = task_file(title.unwrap_or(DEFAULT_TITLE), &root, &recipe, &protected);

    File::create_new(file)
        .with_context(|| format!("cannot create {}", file.display()))?
        .write_all(text.as_bytes())?;
    exclude_from_git(file, &root)?;

    match format {
        Format::Json => say!("{}", json!({"file": file})),
        Format::Text => say!(
            "Wrote {0}. Read it, then run: muster task new {0}",
            file.display()
        ),
    }
    Ok(())
}

/// The globs of the files that the work must not change.
///
/// Tests are named one by one where that fits, which leaves the agent free to add new ones.
fn protected_globs<'a>(recipe: &Recipe, tracked: impl Iterator<Item = &'a str>) -> Vec<String> {
    let test_files: Vec<_> = tracked.filter(|path| (recipe.is_test)(path)).collect();

    let mut globs: Vec<_> = recipe.protected.iter().map(ToString::to_string).collect();
    if test_files.len() <= MAX_NAMED_TEST_FILES {
        globs.extend(test_files.into_iter().map(glob_for_path));
    } else {
        globs.extend(recipe.test_globs.iter().map(ToString::to_string));
    }
    globs
}

/// A glob that matches a path from the root, with `?` for each bracket, brace or backslash.
fn glob_for_path(path: &str) -> String {
    format!("/{path}").replace(['[', ']', '{', '}', '\\'], "?")
}

fn task_file(title: &str, repo: &str, recipe: &Recipe, protected: &[String]) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let protected: String = protected
        .iter()
        .map(|glob| format!("    {},\n", quoted(glob)))
        .collect();

    format!(
        include_str!("task.toml.template"),
        title = quoted(title),
        repo = quoted(repo),
        setup = quoted(&recipe.setup),
        run = quoted(recipe.run),
        protected = protected,
    )
}

/// Has git ignore the task file. Left untracked, it would make `done` refuse a dirty tree.
fn exclude_from_git(file: &Path, root: &str) -> Result<()> {
    let file = file.canonicalize()?;
    let Ok(path_in_repo) = file.strip_prefix(root) else {
        return Ok(());
    };

    let exclude_file = git_path("info/exclude")?;
    if let Some(dir) = exclude_file.parent() {
        fs::create_dir_all(dir)?;
    }

    let mut excludes = File::options()
        .create(true)
        .append(true)
        .open(exclude_file)?;
    writeln!(excludes, "\n/{}", path_in_repo.display())?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::iter::repeat_n;

    use super::*;

    fn recipe() -> Recipe {
        Recipe {
            setup: "make deps".into(),
            run: "make test",
            protected: &["Makefile"],
            is_test: |path| path.starts_with("tests/"),
            test_globs: &["tests"],
        }
    }

    #[test]
    fn a_few_tests_are_protected_by_name() {
        let tracked = ["src/main.c", "tests/[id].c"].into_iter();
        assert_eq!(
            protected_globs(&recipe(), tracked),
            ["Makefile", "/tests/?id?.c"]
        );
    }

    #[test]
    fn many_tests_are_protected_by_pattern() {
        let tracked = repeat_n("tests/a.c", MAX_NAMED_TEST_FILES + 1);
        assert_eq!(protected_globs(&recipe(), tracked), ["Makefile", "tests"]);
    }

    #[test]
    fn the_task_file_is_toml_whatever_the_title() {
        let title = "Say \"hi\"\n[now]";
        let text = task_file(title, "/repo", &recipe(), &["Makefile".into()]);

        let task: toml::Table = toml::from_str(&text).unwrap();
        assert_eq!(task["title"].as_str(), Some(title));
    }
}
