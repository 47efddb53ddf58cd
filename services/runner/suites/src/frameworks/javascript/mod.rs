//! JavaScript and TypeScript: the tool that `scripts.test` runs, and its package manager.

mod bun_test;
mod jest;
mod manager;
mod mocha;
mod node_test;
mod scripts;
mod tool;
mod vitest;

pub use self::{
    jest::{omits_a_file, read_json as read_jest},
    node_test::unreported_failures,
};
use self::{
    manager::{Manager, Manifest},
    scripts::Step,
    tool::Tool,
};
use super::framework::{Framework, Linter, Recipe, SuiteCommand};
use crate::{
    attempts::Entry,
    junit::{Case, Context},
    project::Project,
    run::Format,
};

pub const FRAMEWORK: Framework = Framework {
    name: "javascript",
    test_files: &[
        "test",
        "tests",
        "spec",
        "__tests__",
        "__mocks__",
        "__snapshots__",
        "__fixtures__",
        "*.test.*",
        "*.spec.*",
        "test.[jt]s",
        "test.[cm][jt]s",
    ],
    settings: &[
        ".npmrc",
        ".yarnrc*",
        "bunfig.toml",
        "node_modules",
        ".mocharc*",
        "jest.*",
        "vite.config.*",
        "vitest.*",
    ],
    manifests: &["package.json"],
    recipe,
};

const TOOLS: &[&Tool] = &[
    &vitest::TOOL,
    &jest::TOOL,
    &mocha::TOOL,
    &bun_test::TOOL,
    &node_test::TOOL,
];

/// The programs that only look, and so can be checks of their own wherever a script runs them.
const LINTERS: &[&str] = &[
    "attw",
    "biome",
    "dprint",
    "eslint",
    "flow",
    "jshint",
    "knip",
    "neostandard",
    "oxfmt",
    "oxlint",
    "prettier",
    "publint",
    "semistandard",
    "standard",
    "stylelint",
    "svelte-check",
    "ts-standard",
    "tsd",
    "tslint",
    "tstyche",
    "xo",
];

/// These are linters too, when they write nothing.
const COMPILERS: &[&str] = &["tsc", "tsgo", "vue-tsc"];

/// After the tests, these only sum up or publish their coverage, which a check of its own lacks.
const COVERAGE_PROGRAMS: &[&str] = &["c8", "nyc", "istanbul", "codecov", "coveralls", "cat"];

const SETUP_INPUTS: &[&str] = &[
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-*.yaml",
    "yarn.lock",
    "bun.lock*",
    "bunfig.toml",
    ".npmrc",
    ".pnpmfile.*",
    ".yarn*",
    "patches",
];

const INSTALL_SCRIPTS: &[&str] = &[
    "preinstall",
    "install",
    "postinstall",
    "prepare",
    "prepublish",
];
/// An install script that runs one of these builds nothing.
const HOOK_INSTALLERS: &[&str] = &["husky", "simple-git-hooks", "lefthook", "patch-package"];

/// What `npm init` writes as `scripts.test`.
const PLACEHOLDER: &str = "no test specified";

/// The files that any of the tools would take for tests.
const TEST_SOURCES: &[&str] = &[
    "*.{test,spec}.{js,cjs,mjs,jsx,ts,cts,mts,tsx}",
    "**/{test,tests,spec,__tests__}/**/*.{js,cjs,mjs,jsx,ts,cts,mts,tsx}",
    "test.{js,cjs,mjs,ts}",
];

pub fn read_case(context: &Context, case: &Case, project: &Project) -> Option<Entry> {
    node_test::read_case(context, case, project)
        .or_else(|| bun_test::read_case(context, case, project))
        .or_else(|| mocha::read_case(context, case, project))
        .or_else(|| jest::read_case(context, case, project))
        .or_else(|| vitest::read_case(context, case, project))
}

fn recipe(project: &Project) -> Option<Result<Recipe, String>> {
    if !project.has("package.json") {
        return None;
    }
    let manifest = match Manifest::read(project, "") {
        Ok(manifest) => manifest,
        Err(error) => return Some(Err(format!("package.json cannot be read: {error}."))),
    };
    let test_sources = project.matching(TEST_SOURCES);

    let mut steps = scripts::unfold(&manifest.scripts, "test");
    if !steps.iter().any(|step| tool_of(step).is_some()) {
        let script = manifest.scripts.get("test");
        let script = script.filter(|script| !script.contains(PLACEHOLDER));

        let Some(tool) = tool_in_use(project, &manifest, &test_sources) else {
            return Some(Err(format!(
                "scripts.test runs `{}`, in which there is none of vitest, jest, mocha, \
                 node --test and bun test.",
                script?
            )));
        };
        steps.retain(|step| is_linter(step, project));
        steps.extend(scripts::split(tool.default_command));
    }

    Some(Ok(Recipe {
        test_file_count: test_sources.len(),
        setup_inputs: if builds_on_install(project) {
            &[]
        } else {
            SETUP_INPUTS
        },
        ..recipe_for_steps(&steps, project)
    }))
}

/// Whether installing runs or copies code of the project's own, in any package of its workspace.
fn builds_on_install(project: &Project) -> bool {
    let above = project.ways_up().skip(1);
    let manifests = project.matching(&["package.json"]);
    let within = manifests
        .iter()
        .map(|path| path.trim_end_matches("package.json").to_owned());

    let builds = |manifest: Manifest| {
        let mut scripts = INSTALL_SCRIPTS
            .iter()
            .filter_map(|name| manifest.scripts.get(*name));
        let mut versions = manifest
            .dependencies
            .values()
            .chain(manifest.dev_dependencies.values());

        scripts.any(|script| !HOOK_INSTALLERS.iter().any(|name| script.starts_with(name)))
            || versions.any(|version| version.to_string().starts_with("\"file:"))
    };
    project.has("binding.gyp")
        || within
            .chain(above)
            .any(|folder| Manifest::read(project, &folder).is_ok_and(builds))
}

fn tool_of(step: &Step) -> Option<&'static Tool> {
    if LINTERS.contains(&step.program()) {
        return None;
    }
    TOOLS
        .iter()
        .copied()
        .find(|tool| (tool.find_in)(step).is_some())
}

/// The tool that the project depends on, or that its tests import.
fn tool_in_use(project: &Project, manifest: &Manifest, tests: &[&str]) -> Option<&'static Tool> {
    let imports = |module: &str| tests.iter().any(|path| project.read(path).contains(module));

    if let Some(tool) = TOOLS.iter().find(|tool| manifest.depends_on(tool.name)) {
        Some(tool)
    } else if imports("node:test") {
        Some(&node_test::TOOL)
    } else if imports("bun:test") {
        Some(&bun_test::TOOL)
    } else {
        None
    }
}

fn is_linter(step: &Step, project: &Project) -> bool {
    if COMPILERS.contains(&step.program()) {
        let settings = project.read("tsconfig.json").replace(' ', "");
        return step.text().contains("--noEmit") || settings.contains(r#""noEmit":true"#);
    }
    LINTERS.contains(&step.program())
}

/// Makes a suite of each step that runs tests, and a linter of each that only looks. Any other step
/// before the last suite is taken to build something, and is repeated before all that follow it.
fn recipe_for_steps(steps: &[Step], project: &Project) -> Recipe {
    let manager = Manager::detect(project);
    let last_suite = steps.iter().rposition(|step| tool_of(step).is_some());

    let mut recipe = Recipe::default();
    let mut tool_names = Vec::new();
    let mut builds = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let after_builds = |command| manager.run(&[builds.clone(), vec![command]].concat());

        if let Some(tool) = tool_of(step) {
            let report = report_name(tool.format, recipe.suites.len());
            recipe.suites.push(SuiteCommand {
                run: after_builds(tool.command(step, &report).unwrap_or_default()),
                report,
                format: tool.format,
            });
            tool_names.push(tool.name);
        } else if Some(position) < last_suite && !is_linter(step, project) {
            builds.push(step.text());
        } else if COVERAGE_PROGRAMS.contains(&step.program()) || step.program() == "echo" {
            recipe.found.push(format!("Left out `{}`.", step.text()));
        } else {
            recipe.linters.push(Linter {
                name: step.program().into(),
                run: after_builds(step.text()),
            });
        }
    }

    tool_names.dedup();
    let found = format!(
        "Found {}, with {}.",
        tool_names.join(" and "),
        manager.name()
    );
    recipe.found.insert(0, found);
    recipe.setup = manager.setup(tool_names.contains(&bun_test::TOOL.name));
    recipe
}

fn report_name(format: Format, suites_before: usize) -> String {
    let (stem, extension) = match format {
        Format::Jest => ("jest-report", "json"),
        _ => ("junit", "xml"),
    };
    match suites_before {
        0 => format!("{stem}.{extension}"),
        _ => format!("{stem}-{}.{extension}", suites_before + 1),
    }
}
