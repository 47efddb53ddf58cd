//! Detects how a Rust, Node or Python repository is set up and tested.

use std::{fs, path::Path};

use anyhow::{Result, ensure};

use crate::commands::task::checkout::git;

/// Cargo's own JUnit output needs no other tool, but it is behind `RUSTC_BOOTSTRAP`.
const CARGO_TEST: &str = "RUSTC_BOOTSTRAP=1 cargo test --workspace --offline --no-fail-fast \
                          -- -Zunstable-options --format=junit > junit.xml";

const RUST_PROTECTED: &[&str] = &[
    "Cargo.toml",
    "build.rs",
    ".cargo",
    "rust-toolchain",
    "rust-toolchain.toml",
];

struct NodeFramework {
    /// The name by which `package.json` mentions the framework.
    package: &'static str,
    /// A package that the framework needs in order to write JUnit.
    reporter: Option<&'static str>,
    run: &'static str,
}

/// The first of these that `package.json` mentions is used.
const NODE_FRAMEWORKS: &[NodeFramework] = &[
    NodeFramework {
        package: "vitest",
        reporter: None,
        run: "npx vitest run --reporter=junit --outputFile=junit.xml",
    },
    NodeFramework {
        package: "jest",
        reporter: Some("jest-junit"),
        run: "npx jest --ci --reporters=default --reporters=jest-junit",
    },
    NodeFramework {
        package: "mocha",
        reporter: None,
        run: "npx mocha --reporter xunit --reporter-option output=junit.xml",
    },
];

const NODE_BUILT_IN_TEST: &str =
    "node --test --test-reporter=junit --test-reporter-destination=junit.xml";

const NODE_PROTECTED: &[&str] = &[
    "package.json",
    "package-lock.json",
    ".npmrc",
    "node_modules",
    ".mocharc*",
    "jest.config.*",
    "vite.config.*",
    "vitest.*",
];

const PYTHON_SETUP: &str =
    "python3 -I -m venv --clear .venv && .venv/bin/pip install --quiet pytest";

const PYTHON_REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
];

const PYTHON_PROTECTED: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "requirements*.txt",
    "sitecustomize.py",
    "usercustomize.py",
    "*.pth",
    "*.pyc",
    "*.dist-info",
    "*.egg-info",
    "/pytest.py",
    "/pytest",
    "/_pytest",
    "/pluggy*",
    "/.venv",
];

pub struct Recipe {
    /// The command that installs dependencies.
    pub setup: String,
    /// The command that runs the tests and writes `junit.xml`.
    pub run: &'static str,
    /// Globs for the files that can change how the tests run or are reported.
    pub protected: &'static [&'static str],
    /// Whether a path from the repository's root is that of a test.
    pub is_test: fn(&str) -> bool,
    /// Globs for the same tests, for when there are too many to name.
    pub test_globs: &'static [&'static str],
}

impl Recipe {
    pub fn detect(root: &Path) -> Result<Self> {
        if root.join("Cargo.toml").exists() {
            return Ok(rust());
        }
        if root.join("package.json").exists() {
            return Ok(node(root));
        }

        let python_files = git(&["-C", &root.to_string_lossy(), "ls-files", "*.py"])?;
        ensure!(
            !python_files.is_empty(),
            "this is not a Rust, Python or Node repository; \
             docs/runner.md shows how to write a task file"
        );
        Ok(python(root))
    }
}

fn rust() -> Recipe {
    Recipe {
        setup: "cargo fetch".into(),
        run: CARGO_TEST,
        protected: RUST_PROTECTED,
        is_test: |path| path.split('/').any(|part| part == "tests"),
        test_globs: &["tests"],
    }
}

fn node(root: &Path) -> Recipe {
    let manifest = read_or_empty(&root.join("package.json"));
    let framework = NODE_FRAMEWORKS
        .iter()
        .find(|framework| manifest.contains(&format!("\"{}\"", framework.package)));

    let mut setup = if root.join("package-lock.json").exists() {
        String::from("npm ci")
    } else {
        String::from("npm install")
    };
    if let Some(reporter) = framework.and_then(|framework| framework.reporter) {
        setup += &format!(" && npm install --no-save {reporter}");
    }

    Recipe {
        setup,
        run: framework.map_or(NODE_BUILT_IN_TEST, |framework| framework.run),
        protected: NODE_PROTECTED,
        is_test: is_node_test,
        test_globs: &["test", "__tests__", "*.test.*", "*.spec.*"],
    }
}

fn is_node_test(path: &str) -> bool {
    let is_in_test_dir = path
        .split('/')
        .any(|part| matches!(part, "test" | "__tests__"));
    is_in_test_dir || path.contains(".test.") || path.contains(".spec.")
}

fn python(root: &Path) -> Recipe {
    let mut setup = String::from(PYTHON_SETUP);
    for requirements in PYTHON_REQUIREMENTS {
        if root.join(requirements).exists() {
            setup += &format!(" -r {requirements}");
        }
    }
    if is_python_package(root) {
        setup += " -e '.[test,dev]'";
    }

    Recipe {
        setup,
        run: ".venv/bin/python -m pytest --junitxml=junit.xml",
        protected: PYTHON_PROTECTED,
        is_test: is_python_test,
        test_globs: &["test_*.py", "*_test.py"],
    }
}

fn is_python_package(root: &Path) -> bool {
    if root.join("setup.py").exists() {
        return true;
    }

    let pyproject = read_or_empty(&root.join("pyproject.toml"));
    pyproject.contains("[project]") || pyproject.contains("[build-system]")
}

fn is_python_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with("test_") || name.ends_with("_test.py")
}

fn read_or_empty(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    /// A directory with these files, each given as its name and its content.
    fn dir_with(files: &[(&str, &str)]) -> TempDir {
        let dir = tempfile::tempdir().unwrap();
        for (name, content) in files {
            fs::write(dir.path().join(name), content).unwrap();
        }
        dir
    }

    fn detect(files: &[(&str, &str)]) -> Recipe {
        Recipe::detect(dir_with(files).path()).unwrap()
    }

    #[test]
    fn cargo_is_preferred_to_npm() {
        let recipe = detect(&[("Cargo.toml", ""), ("package.json", "{}")]);
        assert_eq!(recipe.run, CARGO_TEST);
    }

    #[test]
    fn node_without_a_framework_uses_its_own_test_runner() {
        let recipe = detect(&[("package.json", r#"{"name": "jester"}"#)]);
        assert_eq!(recipe.setup, "npm install");
        assert_eq!(recipe.run, NODE_BUILT_IN_TEST);
    }

    #[test]
    fn jest_gets_its_reporter_after_the_locked_dependencies() {
        let recipe = detect(&[
            ("package.json", r#"{"devDependencies": {"jest": "29"}}"#),
            ("package-lock.json", "{}"),
        ]);
        assert_eq!(recipe.setup, "npm ci && npm install --no-save jest-junit");
    }

    #[test]
    fn python_installs_its_requirements_and_itself() {
        let dir = dir_with(&[
            ("requirements-dev.txt", ""),
            ("pyproject.toml", "[project]"),
        ]);
        assert_eq!(
            python(dir.path()).setup,
            format!("{PYTHON_SETUP} -r requirements-dev.txt -e '.[test,dev]'")
        );
    }

    #[test]
    fn a_pyproject_with_only_tool_settings_is_no_package() {
        let dir = dir_with(&[("pyproject.toml", "[tool.ruff]")]);
        assert_eq!(python(dir.path()).setup, PYTHON_SETUP);
    }

    #[test]
    fn a_python_test_is_known_by_its_file_name() {
        assert!(is_python_test("shop/test_cart.py"));
        assert!(is_python_test("cart_test.py"));
        assert!(!is_python_test("test_data/cart.py"));
    }

    #[test]
    fn a_node_test_is_known_by_its_suffix_or_its_directory() {
        assert!(is_node_test("src/cart.spec.ts"));
        assert!(is_node_test("src/__tests__/cart.js"));
        assert!(!is_node_test("src/latest/cart.js"));
    }
}
