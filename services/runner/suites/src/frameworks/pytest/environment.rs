//! Writes the commands that give a Python project a `.venv` with pytest in it.

use toml::Table;

use super::dependencies::{self, Kind, List, lookup};
use crate::{project::Project, text::shell_word};

/// `-I` keeps a file of the project's from standing in for the `venv` module.
const MAKE_VENV: &str = "python3 -I -m venv --clear .venv";
const PIP_INSTALL: &str = ".venv/bin/pip install --quiet";

/// Keeps the environment in this folder even in a workspace, and any Python that uv downloads in
/// the runner's cache.
const UV_SETTINGS: &str = concat!(
    r#"export UV_PROJECT_ENVIRONMENT="$PWD/.venv" UV_PYTHON_INSTALL_DIR="$MUSTER_CACHE/python" "#,
    "UV_COMPILE_BYTECODE=1",
);

/// The plugins that an option in pytest's settings needs.
const PLUGINS: &[(&str, &str)] = &[
    ("--cov", "pytest-cov"),
    ("--reruns", "pytest-rerunfailures"),
    ("--numprocesses", "pytest-xdist"),
    ("-n auto", "pytest-xdist"),
];

/// The files in which pytest looks for its settings.
const SETTINGS_FILES: &[&str] = &["pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

pub struct Environment {
    /// The installer and what it installs, as in "uv, and the group tests".
    pub description: String,
    pub setup: Vec<String>,
}

/// What any installer is asked for.
struct Needs<'a> {
    project: &'a Project,
    pyproject: Table,
    lists: Vec<List>,
    /// pytest, and whatever else no list can be relied on to have.
    packages: String,
}

pub fn plan(project: &Project) -> Result<Environment, String> {
    let pyproject: Table = project
        .read("pyproject.toml")
        .parse()
        .map_err(|error| format!("pyproject.toml is not TOML: {error}"))?;
    let lists = dependencies::for_tests(project, &pyproject);
    let needs = Needs {
        packages: loose_packages(project, &pyproject, &lists),
        project,
        pyproject,
        lists,
    };

    let has_uv_lock = project
        .ways_up()
        .any(|up| project.has(&format!("{up}uv.lock")));
    let uses = |tool| lookup(&needs.pyproject, &["tool", tool]).is_some();
    let (installer, setup) = if has_uv_lock && project.has("pyproject.toml") {
        ("uv", needs.with_uv("sync --frozen"))
    } else if project.has("poetry.lock") || uses("poetry") {
        ("Poetry", needs.with_poetry())
    } else if uses("uv") && needs.pyproject.contains_key("project") {
        ("uv", needs.with_uv("sync"))
    } else {
        ("pip", needs.with_pip())
    };

    let mut parts = vec![installer.to_owned()];
    parts.extend(needs.lists.iter().map(|list| match list.kind {
        Kind::Extra => format!("the extra {}", list.name),
        Kind::Group => format!("the group {}", list.name),
        Kind::RequirementsFile => list.name.clone(),
    }));
    Ok(Environment {
        description: parts.join(" and "),
        setup,
    })
}

fn loose_packages(project: &Project, pyproject: &Table, lists: &[List]) -> String {
    let mut packages = vec!["pytest".to_owned()];
    if lists.is_empty() {
        packages.extend(dependencies::of_task_runners(project, pyproject));
    }

    for file in SETTINGS_FILES {
        let settings = project.read(file);
        let Some((_, rest)) = settings.split_once("addopts") else {
            continue;
        };
        let options = rest.split("\n[").next().unwrap_or_default();
        for (option, plugin) in PLUGINS {
            if options.contains(option) {
                packages.push((*plugin).into());
            }
        }
    }

    packages.sort();
    packages.dedup();
    let words: Vec<_> = packages.iter().map(|name| shell_word(name)).collect();
    words.join(" ")
}

impl Needs<'_> {
    fn with_pip(&self) -> Vec<String> {
        let mut setup = vec![MAKE_VENV.to_owned()];
        let groups = self.options("--group", Kind::Group);
        if !groups.is_empty() {
            setup.push(format!("{PIP_INSTALL} 'pip>=25.1'"));
        }

        let mut install = format!("{PIP_INSTALL} {}{groups}", self.packages);
        if self.project.has("requirements.txt") {
            install += " -r requirements.txt";
        }
        install += &self.options("-r", Kind::RequirementsFile);
        if self.is_package() {
            let target = match self.names(Kind::Extra).join(",") {
                extras if extras.is_empty() => ".".into(),
                extras => format!(".[{extras}]"),
            };
            install += &format!(" -e {}", shell_word(&target));
        }
        setup.push(install);
        setup
    }

    fn with_uv(&self, sync: &str) -> Vec<String> {
        let groups = self.options("--group", Kind::Group);
        let extras = self.options("--extra", Kind::Extra);
        let files = self.options("-r", Kind::RequirementsFile);

        let mut setup = install_tool("uv");
        setup.extend([
            UV_SETTINGS.into(),
            format!("{} {sync} --quiet{groups}{extras}", tool("uv")),
            format!(
                "{} pip install --quiet {}{files}",
                tool("uv"),
                self.packages
            ),
        ]);
        setup
    }

    fn with_poetry(&self) -> Vec<String> {
        let groups = self.options("--with", Kind::Group);
        let extras = self.options("--extras", Kind::Extra);
        let files = self.options("-r", Kind::RequirementsFile);

        let mut setup = install_tool("poetry");
        setup.extend([
            MAKE_VENV.into(),
            ". .venv/bin/activate".into(),
            format!("{} install{groups}{extras}", tool("poetry")),
            format!("{PIP_INSTALL} {}{files}", self.packages),
        ]);
        setup
    }

    fn is_package(&self) -> bool {
        let mut tables = ["project", "build-system"].into_iter();
        self.project.has("setup.py") || tables.any(|name| self.pyproject.contains_key(name))
    }

    fn names(&self, kind: Kind) -> Vec<&str> {
        let lists = self.lists.iter().filter(|list| list.kind == kind);
        lists.map(|list| list.name.as_str()).collect()
    }

    /// The option, after a space, once for each list of this kind.
    fn options(&self, option: &str, kind: Kind) -> String {
        let names = self.names(kind).into_iter();
        names
            .map(|name| format!(" {option} {}", shell_word(name)))
            .collect()
    }
}

/// Installs an installer for the length of the setup. It is done outside the project, whose
/// `.python-version` may name a Python that only the installer can provide.
fn install_tool(name: &str) -> Vec<String> {
    vec![
        r#"(cd "$TMPDIR" && python3 -m venv tools)"#.into(),
        format!("{} install --quiet {name}", tool("pip")),
    ]
}

fn tool(name: &str) -> String {
    format!(r#""$TMPDIR/tools/bin/{name}""#)
}
