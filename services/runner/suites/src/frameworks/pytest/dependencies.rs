//! Finds where a Python project lists what its tests need.

use std::sync::LazyLock;

use regex::Regex;
use toml::{Table, Value};

use crate::{project::Project, text::pattern};

/// An extra, a group or a file with one of these names is for the tests.
const TEST_NAMES: &[&str] = &["test", "tests", "testing"];
/// One of these is taken when nothing else has pytest.
const DEVELOPMENT_NAMES: &[&str] = &["dev", "develop", "development"];

/// How requirements files are named after their purpose, which stands in place of `*`.
const REQUIREMENTS_FILES: &[&str] = &[
    "requirements-*.txt",
    "requirements_*.txt",
    "requirements.*.txt",
    "*-requirements.txt",
    "*_requirements.txt",
    "requirements/*.txt",
    "*/requirements.txt",
];

/// A key of `extras_require` in `setup.py`, with its list.
static SETUP_PY_EXTRA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"["'](\w+)["']\s*:\s*(\[[^\]]*\]|\w+)"#));

/// A line of tox's `deps` that holds under no condition.
static PLAIN_REQUIREMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[A-Za-z][\w.-]*(\[[\w,]+\])?\s*([<>=!~]=?\s*[\w.*]+,?\s*)*$"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Extra,
    Group,
    RequirementsFile,
}

/// A list of dependencies that can be installed by its name.
pub struct List {
    pub kind: Kind,
    /// The name of the extra or the group, or the path of the file.
    pub name: String,
    /// What it is for, such as "test".
    purpose: String,
    has_pytest: bool,
}

impl List {
    fn new(kind: Kind, name: &str, content: &str) -> Self {
        List {
            kind,
            name: name.into(),
            purpose: name.into(),
            has_pytest: content.contains("pytest"),
        }
    }
}

/// The lists that the tests need.
pub fn for_tests(project: &Project, pyproject: &Table) -> Vec<List> {
    let mut lists = in_pyproject(pyproject);
    lists.extend(in_setup_files(project));
    lists.extend(requirements_files(project));

    let is_named = |list: &List, names: &[&str]| names.contains(&list.purpose.as_str());
    let (mut chosen, mut rest): (Vec<_>, Vec<_>) = lists
        .into_iter()
        .partition(|list| is_named(list, TEST_NAMES));

    if !chosen.iter().any(|list| list.has_pytest) {
        rest.retain(|list| {
            list.has_pytest || (chosen.is_empty() && is_named(list, DEVELOPMENT_NAMES))
        });
        rest.sort_by_key(|list| (!list.has_pytest, !is_named(list, DEVELOPMENT_NAMES)));
        chosen.extend(rest.into_iter().next());
    }
    chosen
}

/// The value at a path of keys.
pub fn lookup<'a>(table: &'a Table, path: &[&str]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    let mut value = table.get(*first)?;
    for key in rest {
        value = value.get(key)?;
    }
    Some(value)
}

fn in_pyproject(pyproject: &Table) -> Vec<List> {
    const TABLES: &[(Kind, &[&str])] = &[
        (Kind::Extra, &["project", "optional-dependencies"]),
        (Kind::Extra, &["tool", "poetry", "extras"]),
        (Kind::Group, &["dependency-groups"]),
        (Kind::Group, &["tool", "poetry", "group"]),
    ];

    let mut lists = Vec::new();
    for &(kind, path) in TABLES {
        if let Some(Value::Table(named_lists)) = lookup(pyproject, path) {
            for (name, content) in named_lists {
                lists.push(List::new(kind, name, &content.to_string()));
            }
        }
    }
    if let Some(content) = lookup(pyproject, &["tool", "poetry", "dev-dependencies"]) {
        lists.push(List::new(Kind::Group, "dev", &content.to_string()));
    }
    lists
}

fn in_setup_files(project: &Project) -> Vec<List> {
    let mut lists = Vec::new();
    if let Some((_, extras)) = project.read("setup.py").split_once("extras_require") {
        for found in SETUP_PY_EXTRA.captures_iter(extras) {
            lists.push(List::new(Kind::Extra, &found[1], &found[2]));
        }
    }

    let setup_cfg = project.read("setup.cfg");
    for (name, lines) in ini_section(&setup_cfg, "[options.extras_require]") {
        lists.push(List::new(Kind::Extra, name, &lines.join("\n")));
    }
    lists
}

fn requirements_files(project: &Project) -> Vec<List> {
    let mut lists = Vec::new();
    for purpose in TEST_NAMES.iter().chain(DEVELOPMENT_NAMES) {
        for template in REQUIREMENTS_FILES {
            let path = template.replace('*', purpose);
            if project.has(&path) {
                lists.push(List {
                    purpose: (*purpose).into(),
                    ..List::new(Kind::RequirementsFile, &path, &project.read(&path))
                });
            }
        }
    }
    lists
}

/// The requirements that only a task runner lists: those of tox, Hatch and PDM.
pub fn of_task_runners(project: &Project, pyproject: &Table) -> Vec<String> {
    const ARRAYS: &[&[&str]] = &[
        &["tool", "hatch", "envs", "default", "dependencies"],
        &["tool", "hatch", "envs", "test", "dependencies"],
        &["tool", "hatch", "envs", "hatch-test", "extra-dependencies"],
        &["tool", "pdm", "dev-dependencies", "test"],
        &["tool", "tox", "env_run_base", "deps"],
    ];

    let tox = project.read("tox.ini");
    let mut requirements = Vec::new();
    for (key, lines) in ini_section(&tox, "[testenv]") {
        if key == "deps" {
            requirements.extend(lines);
        }
    }
    for path in ARRAYS {
        if let Some(Value::Array(listed)) = lookup(pyproject, path) {
            requirements.extend(listed.iter().filter_map(Value::as_str));
        }
    }

    requirements.retain(|requirement| PLAIN_REQUIREMENT.is_match(requirement));
    requirements.into_iter().map(String::from).collect()
}

/// The keys of one section of an INI file, each with the lines of its value.
fn ini_section<'a>(text: &'a str, heading: &str) -> Vec<(&'a str, Vec<&'a str>)> {
    let lines = text
        .lines()
        .skip_while(|line| line.trim() != heading)
        .skip(1);

    let mut keys: Vec<(_, Vec<_>)> = Vec::new();
    for line in lines.take_while(|line| !line.starts_with('[')) {
        if line.starts_with([' ', '\t']) {
            if let Some((_, value)) = keys.last_mut() {
                value.push(line.trim());
            }
        } else if let Some((key, value)) = line.split_once('=') {
            keys.push((key.trim(), vec![value.trim()]));
        }
    }
    keys
}
