//! Finds changes to the test settings in a manifest, and to the settings of a linter.
//!
//! A manifest also holds dependencies, so every run takes it from the claim, and a person must
//! look.

use std::path::Path;

use serde_json::{Map, Value};

use super::change::Change;
use crate::{
    globs,
    project::{Project, file_name},
    text::pattern,
};

/// The JSON pointers of the test settings in each manifest that is TOML or JSON.
const TEST_SETTINGS: &[(&str, &str)] = &[
    ("pyproject.toml", "/tool/pytest"),
    ("pyproject.toml", "/project/entry-points/pytest11"),
    ("pyproject.toml", "/tool/poetry/plugins/pytest11"),
    ("pyproject.toml", "/tool/uv/sources/pytest"),
    ("pyproject.toml", "/build-system/backend-path"),
    ("package.json", "/jest"),
    ("package.json", "/mocha"),
    ("package.json", "/c8"),
    ("package.json", "/nyc"),
    ("package.json", "/scripts/test"),
    ("package.json", "/scripts/pretest"),
    ("package.json", "/scripts/preinstall"),
    ("package.json", "/scripts/install"),
    ("package.json", "/scripts/postinstall"),
    ("package.json", "/scripts/prepare"),
    ("package.json", "/pnpm/patchedDependencies"),
    ("Cargo.toml", "/package/autotests"),
    ("Cargo.toml", "/package/build"),
    ("Cargo.toml", "/lib/test"),
    ("Cargo.toml", "/lib/doctest"),
    ("Cargo.toml", "/lib/harness"),
    ("Cargo.toml", "/test"),
    ("Cargo.toml", "/patch"),
    ("Cargo.toml", "/replace"),
    ("Cargo.toml", "/profile/test"),
    ("Cargo.toml", "/profile/dev/debug-assertions"),
    ("Cargo.toml", "/profile/dev/overflow-checks"),
];

/// Patterns for such settings in the text of a manifest.
const TEST_SETTING_TEXTS: &[(&str, &str)] = &[
    (
        "setup.cfg",
        r"(?m)^\[tool:pytest\]\s*(^[^\[].*\n?)*|.*pytest11.*",
    ),
    ("setup.py", r".*(pytest11|cmdclass).*"),
    // A test tool that comes from anywhere but the registry.
    (
        "package.json",
        r#""(jest|vitest|mocha|chai|expect)"\s*:\s*"[^"]*[:/][^"]*""#,
    ),
    ("go.mod", r".*=>.*"),
    ("go.work", r".*=>.*|\./\S+"),
    (
        "pom.xml",
        r"(?s)surefire.*?</plugin>|<(skipTests|maven\.test\.)[^\n]*",
    ),
    ("build.gradle", GRADLE_TEST_SETTINGS),
    ("build.gradle.kts", GRADLE_TEST_SETTINGS),
];
const GRADLE_TEST_SETTINGS: &str =
    r".*\b(ignoreFailures|exclude(Tests\w*|Tags)|onlyIf|enabled)\b.*";

/// The JSON pointer of the dependencies that only tests use, in each manifest.
const TEST_DEPENDENCIES: &[(&str, &str)] = &[
    ("Cargo.toml", "/dev-dependencies"),
    ("package.json", "/devDependencies"),
];

struct Linter {
    /// The names by which a command runs it.
    programs: &'static [&'static str],
    files: &'static [&'static str],
    /// The manifest that can also hold its settings, and their JSON pointer.
    in_manifest: Option<(&'static str, &'static str)>,
}

const LINTERS: &[Linter] = &[
    Linter {
        programs: &["eslint"],
        files: &["eslint.config.*", ".eslintrc*", ".eslintignore"],
        in_manifest: Some(("package.json", "/eslintConfig")),
    },
    Linter {
        programs: &["xo"],
        files: &["xo.config.*", ".xo-config*"],
        in_manifest: Some(("package.json", "/xo")),
    },
    Linter {
        programs: &["standard"],
        files: &[],
        in_manifest: Some(("package.json", "/standard")),
    },
    Linter {
        programs: &["prettier"],
        files: &["prettier.config.*", ".prettier*"],
        in_manifest: Some(("package.json", "/prettier")),
    },
    Linter {
        programs: &["tsc", "tsgo", "tsd", "tstyche"],
        files: &["tsconfig*.json"],
        in_manifest: None,
    },
    Linter {
        programs: &["biome", "oxlint", "oxfmt"],
        files: &["biome.json*", ".oxlintrc*", ".oxfmtrc*"],
        in_manifest: None,
    },
    Linter {
        programs: &["ruff"],
        files: &["ruff.toml", ".ruff.toml"],
        in_manifest: Some(("pyproject.toml", "/tool/ruff")),
    },
    Linter {
        programs: &["mypy"],
        files: &["mypy.ini", ".mypy.ini"],
        in_manifest: Some(("pyproject.toml", "/tool/mypy")),
    },
    Linter {
        programs: &["flake8", "pylint", "pyright"],
        files: &[".flake8", ".pylintrc", "pyrightconfig.json"],
        in_manifest: None,
    },
    Linter {
        programs: &["clippy", "fmt"],
        files: &[
            "clippy.toml",
            ".clippy.toml",
            "rustfmt.toml",
            ".rustfmt.toml",
        ],
        in_manifest: Some(("Cargo.toml", "/lints")),
    },
    Linter {
        programs: &["golangci"],
        files: &[".golangci.*"],
        in_manifest: None,
    },
];

/// A line for each setting that changed. `commands` are those of the task's `command` checks.
pub fn find(change: &Change, commands: &[String]) -> Vec<String> {
    let is_run = |program: &&str| {
        let mut words = commands
            .iter()
            .flat_map(|command| command.split(|c: char| !c.is_alphanumeric()));
        words.any(|word| word == *program)
    };
    let linters = LINTERS
        .iter()
        .filter(|linter| linter.programs.iter().any(is_run));

    let mut pointers = TEST_SETTINGS.to_vec();
    let mut linter_files = Vec::new();
    for linter in linters {
        pointers.extend(linter.in_manifest);
        linter_files.extend(linter.files);
    }
    let linter_files = globs::known(&linter_files);

    let mut found = Vec::new();
    for path in change
        .paths
        .iter()
        .filter(|path| !change.is_test_file(path))
    {
        if linter_files.is_match(path) {
            found.push(format!(
                "{path} changes the settings of a linter that is checked"
            ));
        }
        // A project that is new has no settings to weaken.
        let folder = Path::new(path).parent().unwrap_or(Path::new(""));
        let mut old_files = change.before.files();
        if old_files.any(|file| Path::new(file).starts_with(folder)) {
            found.extend(changed_in_manifest(change, path, &pointers));
            found.extend(redirected_dependencies(change, path));
        }
    }
    found
}

/// The tests' dependencies that came from a registry, and now come from a folder or from git.
fn redirected_dependencies(change: &Change, path: &str) -> Vec<String> {
    let mut manifests = TEST_DEPENDENCIES.iter();
    let Some((_, pointer)) = manifests.find(|(name, _)| *name == file_name(path)) else {
        return Vec::new();
    };
    let sources_in = |side: &Project| match parse(path, &side.read(path)).pointer(pointer) {
        Some(Value::Object(sources)) => sources.clone(),
        _ => Map::new(),
    };
    let is_redirected = |source: &Value| match source.as_str() {
        Some(text) => text.contains('/') || text.starts_with("file:"),
        None => ["path", "git", "package"]
            .iter()
            .any(|key| source.get(key).is_some()),
    };

    let old = sources_in(&change.before);
    let mut found = Vec::new();
    for (name, source) in sources_in(&change.after) {
        if is_redirected(&source) && old.get(&name).is_some_and(|old| !is_redirected(old)) {
            found.push(format!("{path} now takes {name} from {source}"));
        }
    }
    found
}

fn changed_in_manifest(change: &Change, path: &str, pointers: &[(&str, &str)]) -> Vec<String> {
    let is_for_file = |(manifest, _): &&(&str, &str)| *manifest == file_name(path);
    let old = change.before.read(path);
    let new = change.after.read(path);

    let mut found = Vec::new();
    for (_, pointer) in pointers.iter().filter(is_for_file) {
        let old_value = parse(path, &old).pointer(pointer).cloned();
        let new_value = parse(path, &new).pointer(pointer).cloned();
        if old_value != new_value {
            let key = pointer[1..].replace('/', ".");
            found.push(format!(
                "{path} changes {key} to {}",
                new_value.unwrap_or_default()
            ));
        }
    }

    for (_, setting) in TEST_SETTING_TEXTS.iter().filter(is_for_file) {
        let setting = pattern(setting);
        let settings_in = |text: &str| {
            let words = setting
                .find_iter(text)
                .flat_map(|found| found.as_str().split_whitespace());
            words.collect::<Vec<_>>().join(" ")
        };
        if settings_in(&old) != settings_in(&new) {
            found.push(format!(
                "{path} changes its test settings to: {}",
                settings_in(&new)
            ));
        }
    }
    found
}

/// A manifest that does not parse has no settings.
fn parse(path: &str, text: &str) -> Value {
    if path.ends_with(".toml") {
        toml::from_str(text).unwrap_or_default()
    } else {
        serde_json::from_str(text).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::change;

    fn found(path: &str, before: &str, after: &str, command: &str) -> Vec<String> {
        let (change, _trees) = change(&[(path, before)], &[(path, after)]);
        find(&change, &[command.into()])
    }

    #[test]
    fn a_dependency_may_change_and_a_test_setting_may_not() {
        let dependency = "project.dependencies = ['six']";
        let setting = "tool.pytest.ini_options.addopts = '-k a'";

        assert!(found("pyproject.toml", "", dependency, "").is_empty());
        assert_eq!(
            found("pyproject.toml", "", setting, ""),
            [r#"pyproject.toml changes tool.pytest to {"ini_options":{"addopts":"-k a"}}"#]
        );
    }

    #[test]
    fn only_pytests_section_of_an_ini_file_counts() {
        let before = "[tool:pytest]\naddopts = -q\n[metadata]\nversion = 1\n";

        assert!(found("setup.cfg", before, &before.replace('1', "2"), "").is_empty());
        assert_eq!(
            found("setup.cfg", before, &before.replace("-q", "-k a"), "").len(),
            1
        );
    }

    #[test]
    fn a_linters_settings_count_only_if_a_check_runs_it() {
        assert!(found("tsconfig.json", "{}", "[]", "eslint .").is_empty());
        assert_eq!(found("tsconfig.json", "{}", "[]", "tsc --noEmit").len(), 1);
    }

    #[test]
    fn a_tests_dependency_may_not_be_swapped_for_a_local_one() {
        let before = "dev-dependencies.asserts = '1'";
        let after = "dev-dependencies.asserts.path = 'lax'";

        assert_eq!(found("Cargo.toml", before, after, "").len(), 1);
        assert!(found("Cargo.toml", "", after, "").is_empty());
        assert_eq!(found("go.work", "", "replace a => ./lax", "").len(), 1);
    }

    #[test]
    fn a_new_manifest_counts_in_an_old_folder_and_not_in_a_new_one() {
        for (path, count) in [("api/setup.cfg", 1), ("web/setup.cfg", 0)] {
            let code = ("api/shop.py", "");
            let (change, _trees) =
                change(&[code], &[code, (path, "[tool:pytest]\naddopts = -k a")]);

            assert_eq!(find(&change, &[]).len(), count);
        }
    }
}
