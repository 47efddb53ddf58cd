//! `muster task init`: a starting task file for the repository at hand.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result, bail};

use super::checkout::git;

struct Recipe {
    setup: String,
    run: String,
    /// What can change how the tests run or are reported.
    protected: &'static str,
    is_test: fn(&str) -> bool,
    test_globs: &'static str,
}

fn recipe(root: &Path) -> Result<Recipe> {
    let (has, read) = (
        |name: &str| root.join(name).exists(),
        |name: &str| fs::read_to_string(root.join(name)).unwrap_or_default(),
    );
    if has("Cargo.toml") {
        return Ok(Recipe {
            setup: "cargo fetch".into(),
            // Cargo's own JUnit output needs no other tool, but is still behind this switch.
            run: "RUSTC_BOOTSTRAP=1 cargo test --workspace --offline --no-fail-fast -- -Zunstable-options --format=junit > junit.xml".into(),
            protected: "Cargo.toml build.rs .cargo rust-toolchain rust-toolchain.toml",
            is_test: |path| path.split('/').any(|part| part == "tests"),
            test_globs: "tests",
        });
    }
    if has("package.json") {
        let uses = |tool: &str| read("package.json").contains(&format!("\"{tool}\""));
        let install = if has("package-lock.json") {
            "npm ci"
        } else {
            "npm install"
        };
        let (more, run) = match () {
            () if uses("vitest") => ("", "npx vitest run --reporter=junit --outputFile=junit.xml"),
            () if uses("jest") => (
                " && npm install --no-save jest-junit",
                "npx jest --ci --reporters=default --reporters=jest-junit",
            ),
            () if uses("mocha") => (
                "",
                "npx mocha --reporter xunit --reporter-option output=junit.xml",
            ),
            () => (
                "",
                "node --test --test-reporter=junit --test-reporter-destination=junit.xml",
            ),
        };
        return Ok(Recipe {
            setup: format!("{install}{more}"),
            run: run.into(),
            protected: "package.json package-lock.json .npmrc node_modules .mocharc* jest.config.* vite.config.* vitest.*",
            is_test: |path| {
                path.contains(".test.")
                    || path.contains(".spec.")
                    || path
                        .split('/')
                        .any(|part| ["test", "__tests__"].contains(&part))
            },
            test_globs: "test __tests__ *.test.* *.spec.*",
        });
    }
    if git(&["-C", &root.to_string_lossy(), "ls-files", "*.py"])?.is_empty() {
        bail!(
            "this is not a Rust, Python or Node repository; docs/runner.md shows how to write a task file"
        );
    }
    let requirements = [
        "requirements.txt",
        "requirements-dev.txt",
        "requirements-test.txt",
    ]
    .into_iter()
    .filter(|name| has(name));
    let is_package = has("setup.py")
        || ["[project]", "[build-system]"]
            .iter()
            .any(|table| read("pyproject.toml").contains(table));
    let wanted: String = requirements
        .map(|name| format!(" -r {name}"))
        .chain(is_package.then(|| " -e '.[test,dev]'".into()))
        .collect();
    Ok(Recipe {
        setup: format!(
            "python3 -I -m venv --clear .venv && .venv/bin/pip install --quiet pytest{wanted}"
        ),
        run: ".venv/bin/python -m pytest --junitxml=junit.xml".into(),
        protected: "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml pyproject.toml setup.cfg setup.py tox.ini requirements*.txt \
                    sitecustomize.py usercustomize.py *.pth *.pyc *.dist-info *.egg-info /pytest.py /pytest /_pytest /pluggy* /.venv",
        is_test: |path| {
            path.rsplit('/')
                .next()
                .is_some_and(|name| name.starts_with("test_") || name.ends_with("_test.py"))
        },
        test_globs: "test_*.py *_test.py",
    })
}

pub fn write(file: &Path, title: Option<String>) -> Result<()> {
    const MOST_TEST_FILES: usize = 70;
    let root = git(&["rev-parse", "--show-toplevel"])?;
    let recipe = recipe(root.as_ref())?;
    let tracked = git(&["-C", &root, "ls-files", "-z"])?;
    // By name where that fits, which leaves the agent free to add tests in new files.
    let literal = |path: &str| format!("/{path}").replace(['[', ']', '{', '}', '\\'], "?");
    let mut tests: Vec<_> = tracked
        .split('\0')
        .filter(|path| (recipe.is_test)(path))
        .map(literal)
        .collect();
    if tests.len() > MOST_TEST_FILES {
        tests = recipe.test_globs.split(' ').map(String::from).collect();
    }
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let protected: String = recipe
        .protected
        .split_whitespace()
        .chain(tests.iter().map(String::as_str))
        .map(|it| format!("    {},\n", quoted(it)))
        .collect();
    let text = format!(
        "title = {}\n\
         # Where the runner fetches from. A runner on another machine needs a URL.\n\
         repo = {}\n\
         # Runs before the checks, with the network.\n\
         setup = {}\n\n\
         [[obligations]]\nid = \"tests\"\n\n\
         [obligations.tests]\nrun = {}\nreport = \"junit.xml\"\n\
         # Name the tests that fail now and must pass afterwards. With none, any commit passes if the suite already does.\n\
         must_fix = []\n\n\
         [[obligations]]\nid = \"scope\"\n\n\
         [obligations.diff]\n\
         # Code under test can forge its own results, and these are the easy ways. Take out what the work has to change.\n\
         protected = [\n{protected}]\n",
        quoted(&title.unwrap_or("Make the tests pass".into())),
        quoted(&root),
        quoted(&recipe.setup),
        quoted(&recipe.run),
    );
    let mut created =
        fs::File::create_new(file).with_context(|| format!("cannot create {}", file.display()))?;
    created.write_all(text.as_bytes())?;

    // Left untracked, the file would make the tree dirty, and `done` would refuse it.
    if let Ok(inside) = file.canonicalize()?.strip_prefix(&root) {
        let exclude = std::path::PathBuf::from(git(&["rev-parse", "--git-path", "info/exclude"])?);
        exclude.parent().map(fs::create_dir_all).transpose()?;
        writeln!(
            fs::File::options()
                .create(true)
                .append(true)
                .open(exclude)?,
            "\n/{}",
            inside.display()
        )?;
    }
    Ok(())
}
