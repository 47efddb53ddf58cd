//! Tests of detection, and of the habits of tools that the end-to-end tests do not run.

use super::*;
use crate::{
    reader::RunReader,
    run::{Format, Status, Test},
    testing::{on_disk, tracking},
};

fn detected_in(dir: &str, files: &[(&str, &str)]) -> Result<Detected, String> {
    let (project, _root) = on_disk(dir, files);
    detect(&project, ALL)
}

fn recipe(files: &[(&str, &str)]) -> Recipe {
    detected_in("", files).unwrap().recipe
}

fn package(scripts: &str) -> String {
    format!(r#"{{"scripts": {{{scripts}}}}}"#)
}

#[test]
fn a_package_json_with_no_tests_does_not_make_a_python_project_javascript() {
    let formats_docs = package(r#""format": "prettier -w docs""#);

    let detected = detected_in(
        "",
        &[("package.json", &formats_docs), ("tests/test_a.py", "")],
    );

    assert_eq!(detected.unwrap().framework.name, "pytest");
}

#[test]
fn of_two_languages_the_one_with_more_tests_is_taken_and_the_other_named() {
    let files = [
        ("Cargo.toml", ""),
        ("src/lib.rs", "#[test]"),
        ("pyproject.toml", ""),
        ("tests/test_a.py", ""),
        ("tests/test_b.py", ""),
    ];

    let detected = detected_in("", &files).unwrap();

    assert_eq!(detected.framework.name, "pytest");
    assert_eq!(detected.others, ["cargo"]);
}

#[test]
fn the_root_of_a_monorepo_names_its_projects() {
    let files = [
        ("api/pyproject.toml", ""),
        ("api/tests/test_a.py", ""),
        ("web/go.mod", ""),
    ];

    let problem = detected_in("", &files).err().unwrap();

    assert!(
        problem.ends_with("Try one of these folders: api, web."),
        "{problem}"
    );
}

#[test]
fn an_unknown_tool_is_named() {
    let files = [
        ("package.json", &*package(r#""test": "ava""#)),
        ("build.py", ""),
    ];

    let problem = detected_in("", &files).err().unwrap();

    assert!(problem.starts_with("scripts.test runs `ava`"), "{problem}");
}

#[test]
fn a_script_keeps_its_flags_and_its_build_and_its_linters_become_checks() {
    let script = r#""test": "eslint . && tsc && TZ=UTC nyc mocha -R spec --exit 'a b' && tsd""#;

    let recipe = recipe(&[("package.json", &package(script))]);

    let expected = "tsc && TZ=UTC nyc mocha --reporter xunit --reporter-options output=junit.xml \
                    --exit 'a b'";
    assert!(recipe.suites[0].run.ends_with(expected), "{recipe:?}");
    assert!(recipe.linters[0].run.ends_with("\" && eslint ."));
    assert!(recipe.linters[1].run.ends_with("\" && tsc && tsd"));
}

#[test]
fn a_member_of_a_workspace_installs_at_its_root() {
    let files = [
        ("pnpm-workspace.yaml", ""),
        ("pnpm-lock.yaml", "lockfileVersion: '6.0'"),
        ("apps/web/package.json", &package(r#""test": "vitest""#)),
    ];

    let setup = detected_in("apps/web", &files).unwrap().recipe.setup;

    assert!(setup[0].ends_with(" pnpm@8"));
    assert!(setup[1].starts_with("(cd ../../ && pnpm install --frozen-lockfile"));
}

#[test]
fn python_installs_the_lists_that_are_for_its_tests() {
    let pyproject = "
        [project.optional-dependencies]
        docs = ['sphinx']
        tests = ['freezegun']
        [dependency-groups]
        dev = ['pytest']
        lint = ['ruff']";

    let recipe = recipe(&[("pyproject.toml", pyproject), ("a.py", "")]);

    let expected = ".venv/bin/pip install --quiet pytest --group dev -e '.[tests]'";
    assert_eq!(recipe.setup.last().unwrap(), expected);
}

#[test]
fn python_falls_back_on_what_tox_installs() {
    let tox = "[testenv]\r\ndeps =\r\n  mock>=4\r\n  py27: enum34\r\n[pytest]\r\naddopts = --cov";

    let recipe = recipe(&[("tox.ini", tox), ("test_a.py", "")]);

    let expected = ".venv/bin/pip install --quiet 'mock>=4' pytest pytest-cov";
    assert_eq!(recipe.setup.last().unwrap(), expected);
}

#[test]
fn a_manifest_with_a_byte_order_mark_is_read() {
    let manifest = format!("\u{feff}{}", package(r#""test": "jest""#));

    assert_eq!(
        recipe(&[("package.json", &manifest)]).suites[0].format,
        Format::Jest
    );
}

fn read(junit: &str) -> Vec<Test> {
    let project = tracking(&["test/a.test.js"]);
    let mut reader = RunReader::new(Format::Junit, &project);
    reader.add_file("junit.xml", junit.as_bytes()).unwrap();
    reader.finish(1, "").report.unwrap().entries
}

#[test]
fn each_tools_stand_in_is_known() {
    let stand_ins = [
        ("s", "classname='ShopTest' name=''", "ShopTest"),
        (
            "s",
            "classname='a.ShopTest' name='a.ShopTest'",
            "a.ShopTest",
        ),
        (
            "s",
            "classname='ShopTest' name='initializationError'",
            "ShopTest",
        ),
        (
            "s",
            "classname='' name='setUpClass (shop.Till)'",
            "shop.Till",
        ),
        (
            "s",
            "classname='unittest.loader._FailedTest' name='tax'",
            "tax",
        ),
        ("shop", "classname='' name='TestMain'", "shop"),
        ("shop", "classname='shop' name='[build failed]'", "shop"),
        ("s", "classname='Test suite failed to run' name='a.js'", ""),
        (
            "s",
            "classname='test/a.test.js' name='test/a.test.js'",
            "test/a.test.js",
        ),
        (
            "Mocha Tests",
            "classname='a' name='\"before all\" hook'",
            "Mocha Tests",
        ),
    ];

    for (suite, case, scope) in stand_ins {
        let tests = read(&format!(
            "<testsuite name='{suite}'><testcase {case}><error/></testcase></testsuite>"
        ));

        assert_eq!(tests[0].stands_in_for.as_deref(), Some(scope), "{case}");
    }
}

#[test]
fn a_failing_test_and_its_failing_teardown_are_one_test() {
    let tests = read(
        "<testsuite name='pytest'>\
         <testcase classname='m' name='a'><failure message='wrong'/></testcase>\
         <testcase classname='m' name='a'><error message='on teardown'/></testcase>\
         </testsuite>",
    );

    assert_eq!(tests.len(), 1);
    assert_eq!(tests[0].message, "wrong");
}

#[test]
fn an_xfail_is_an_expected_failure() {
    let tests = read(
        "<testsuite name='pytest'>\
         <testcase name='a'><skipped type='pytest.xfail'/></testcase>\
         </testsuite>",
    );

    assert_eq!(tests[0].status, Status::ExpectedFailure);
}

#[test]
fn a_name_does_not_depend_on_where_the_checkout_lies() {
    let tests = read(
        "<testsuite name='Mocha Tests'>\
         <testcase classname='cart' name='adds' file='/jobs/x1/work/test/a.test.js'/>\
         </testsuite>",
    );

    assert_eq!(tests[0].name, "test/a.test.js > cart > adds");
}

#[test]
fn a_module_that_is_named_like_a_build_script_is_no_test_file() {
    let files = [
        ("Cargo.toml", ""),
        ("crates/cli/Cargo.toml", ""),
        ("crates/cli/src/build.rs", "#[test]"),
    ];

    let test_files = globs::compile(&detected_in("", &files).unwrap().test_files).unwrap();

    assert!(test_files.is_match("build.rs") && test_files.is_match("crates/cli/build.rs"));
    assert!(!test_files.is_match("crates/cli/src/build.rs"));
}

#[test]
fn a_version_that_is_read_back_from_the_installed_package_is_an_input_of_the_setup() {
    let inputs = |test| {
        let package = ("shop/__init__.py", "__version__ = '1.0'");
        recipe(&[package, ("tests/test_a.py", test)]).own_setup_inputs
    };

    assert_eq!(inputs("import importlib.metadata"), ["shop/__init__.py"]);
    assert!(inputs("import shop").is_empty());
}
