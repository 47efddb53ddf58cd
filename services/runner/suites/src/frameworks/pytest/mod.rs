//! pytest, in an environment that pip, uv or Poetry makes.

mod dependencies;
mod environment;

use super::framework::{Framework, Recipe, SuiteCommand};
use crate::{
    attempts::{Entry, Repeats},
    junit::{Case, Context},
    project::Project,
    run::{Format, Status},
    text::{join_parts, pattern, without_colours},
};

pub const FRAMEWORK: Framework = Framework {
    name: "pytest",
    test_files: &[
        "test_*.py",
        "*_test.py",
        "tests.py",
        "tests",
        "test",
        "__snapshots__",
    ],
    settings: &[
        "conftest.py",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        ".pytest.toml",
        "tox.ini",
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
    ],
    manifests: &[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
    ],
    recipe,
};

/// The first two options keep a failure, or a file that does not load, from hiding the rest.
const RUN: &str = ". .venv/bin/activate && \
                   python -m pytest --continue-on-collection-errors --maxfail=0 \
                   --junitxml=junit.xml";

const SETUP_INPUTS: &[&str] = &[
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "*requirements*.txt",
    "requirements",
    "constraints*.txt",
    "uv.lock",
    "uv.toml",
    "poetry.lock",
    ".python-version",
];

/// A project with any of these is built by its setup, and not just linked in place.
const COMPILED_SOURCES: &[&str] = &[
    "*.{c,cc,cpp,pyx,f90}",
    "Cargo.toml",
    "CMakeLists.txt",
    "meson.build",
    "hatch_build.py",
];

const MAX_VERSION_FILES: usize = 10;

/// The messages of the entries that stand in for a file.
const COLLECTION_MESSAGES: &[&str] = &["collection failure", "collection skipped"];

fn recipe(project: &Project) -> Option<Result<Recipe, String>> {
    let test_file_count = project.matching(&["test_*.py", "*_test.py"]).len();
    let has_manifest = FRAMEWORK.manifests.iter().any(|name| project.has(name));
    let has = |patterns: &[&str]| !project.matching(patterns).is_empty();

    // Tests further down, with nothing here, belong to the projects of a monorepo.
    let is_python = (has_manifest && has(&["*.py"])) || has(&["/*.py", "/test*/**/*.py"]);
    if !is_python {
        return None;
    }

    let setup_inputs = if has(COMPILED_SOURCES) {
        &[]
    } else {
        SETUP_INPUTS
    };

    let mut run = String::from(RUN);
    // pytest does not look into a file of this name by itself.
    if test_file_count == 0 && project.has("tests.py") {
        run += " tests.py";
    }

    Some(environment::plan(project).map(|environment| Recipe {
        found: vec![format!("Found pytest, with {}.", environment.description)],
        test_file_count,
        setup: environment.setup,
        setup_inputs,
        own_setup_inputs: version_files(project),
        suites: vec![SuiteCommand {
            run,
            report: "junit.xml".into(),
            format: Format::Junit,
        }],
        linters: Vec::new(),
    }))
}

/// The files from which an installed package may take its version, if anything reads that back.
fn version_files(project: &Project) -> Vec<String> {
    let reader = pattern(r"importlib[._]metadata|import metadata|pkg_resources");
    let definition = pattern(r#"(?m)^(__version__|VERSION)\b.*= *['"(]"#);

    let sources = project.matching(&["*.py"]);
    let is_read = |path: &&str| reader.is_match(&project.read(path));
    if !sources.iter().any(is_read) {
        return Vec::new();
    }

    let mut files = sources;
    files.retain(|path| definition.is_match(&project.read(path)));
    files.extend(project.matching(&["VERSION", "VERSION.txt", "version.txt"]));
    files.truncate(MAX_VERSION_FILES);
    files.into_iter().map(String::from).collect()
}

/// A test is listed once for each attempt at it, and once more if its teardown fails too.
pub fn read_case(context: &Context, case: &Case, _: &Project) -> Option<Entry> {
    let is_file = COLLECTION_MESSAGES.contains(&case.summary.as_str());
    if context.title != "pytest tests" && context.outermost_suite() != "pytest" && !is_file {
        return None;
    }

    let name = join_parts([&*case.class, &case.name], ".");
    let mut entry = Entry::from_case(case, name.clone(), Repeats::WorstCounts);
    if case.status == Status::Skipped && case.skip_type == "pytest.xfail" {
        entry.test.status = Status::ExpectedFailure;
        entry.test.message = format!("It is marked xfail, and fails. {}", case.summary);
    }
    if let Some(message) = without_source_listing(&case.details) {
        entry.test.message = message;
    }

    if is_file {
        return Some(entry.standing_in_for(&name));
    }
    Some(entry)
}

/// The lines of a traceback that say where and what failed. `None` if it is not in pytest's style.
fn without_source_listing(traceback: &str) -> Option<String> {
    let traceback = without_colours(traceback);
    let is_error = |line: &str| line.starts_with("E ");
    let is_place = |line: &str| !line.starts_with(' ') && line.contains(".py:");

    let mut lines: Vec<_> = traceback.lines().collect();
    lines.retain(|line| is_error(line) || is_place(line) || line.starts_with("> "));
    if !lines.iter().any(|line| is_error(line)) {
        return None;
    }
    Some(lines.join("\n"))
}
