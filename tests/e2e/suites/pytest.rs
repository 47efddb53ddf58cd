//! pytest's habits, and the recipe for pip.

use muster_test_support::{
    terminal::{NEEDS_REPAIR, SUCCESS, WAITS_FOR_A_PERSON},
    workday::{Workday, assert_has},
};
use serde_json::json;

const BROKEN: (&str, &str) = ("shop.py", "def total(a, b):\n    return a - b\n");
const FIXED: (&str, &str) = ("shop.py", "def total(a, b):\n    return a + b\n");

const TEST_TOTAL: (&str, &str) = (
    "tests/test_total.py",
    "\
from shop import total

def test_total():
    assert total(2, 3) == 5
",
);

const TEST_TAX: (&str, &str) = (
    "tests/test_tax.py",
    "\
from tax import vat

def test_vat():
    assert vat(100) == 20
",
);
const TAX: (&str, &str) = ("tax.py", "def vat(n):\n    return n // 5\n");

/// The pytest that the tests have installed, which saves a setup.
const RUN: &str = "python -m pytest --junitxml=out.xml";

#[tokio::test]
async fn a_random_parameter_is_no_removed_test_but_its_removal_is() {
    const TEST_ORDERS: &str = "\
import uuid, pytest

@pytest.mark.parametrize('order_id', ['', str(uuid.uuid4())])
def test_unknown_order(order_id):
    assert order_id != 'A-1'
";
    let day = Workday::new(&[BROKEN, TEST_TOTAL, ("tests/test_orders.py", TEST_ORDERS)]).await;
    let check = json!({"run": RUN, "report": "out.xml", "must_fix": ["test_total"]});
    day.start_check("tests", check).await;

    let one_fewer = TEST_ORDERS.replace(", str(uuid.uuid4())", "");
    let files = [FIXED, ("tests/test_orders.py", &one_fewer)];
    let returned = day.done(&files, NEEDS_REPAIR).await;
    assert_has(
        &returned,
        &["Removed or newly skipped: tests.test_orders.test_unknown_order["],
    );

    day.done(&[("tests/test_orders.py", TEST_ORDERS)], SUCCESS)
        .await;
}

#[tokio::test]
async fn the_attempts_at_a_test_are_one_test_and_a_failure_has_its_place() {
    let day = Workday::new(&[
        BROKEN,
        TEST_TOTAL,
        ("requirements.txt", "pytest-rerunfailures"),
        ("pytest.ini", "[pytest]\naddopts = --reruns 2 --color=yes"),
    ])
    .await;

    let tried = day
        .init(&["--must-fix", "tests/test_total.py::test_total"])
        .await;
    assert_has(
        &tried,
        &[
            "0 pass, 1 fail",
            "To be fixed: tests.test_total.test_total.",
        ],
    );

    let failure = [
        "tests.test_total.test_total",
        "at tests/test_total.py:4",
        "assert -1 == 5",
    ];
    day.assert_returned_with(&failure).await;
    day.done(&[FIXED], SUCCESS).await;
}

#[tokio::test]
async fn a_baseline_that_collected_nothing_is_vouched_for_only_by_untouched_test_files() {
    let day = Workday::new(&[BROKEN, TEST_TOTAL, TEST_TAX]).await;
    let check = json!({"run": RUN, "report": "out.xml", "must_fix": ["test_vat"]});
    day.start_check("tests", check).await;

    day.repo.git(&["rm", "--quiet", TEST_TOTAL.0]);
    let doubted = day.done(&[TAX], WAITS_FOR_A_PERSON).await;
    assert_has(&doubted, &["UNKNOWN", "were changed: tests/test_total.py."]);

    day.done(&[FIXED, TEST_TOTAL], SUCCESS).await;
}

#[tokio::test]
async fn a_version_that_comes_from_a_tag_is_found_and_a_package_json_is_no_reason_for_node() {
    const PYPROJECT: &str = r#"
[build-system]
requires = ["setuptools", "setuptools-scm"]
build-backend = "setuptools.build_meta"

[project]
name = "shop-sample"
dynamic = ["version"]

[tool.setuptools]
py-modules = ["shop"]

[tool.setuptools_scm]
"#;
    const TEST_VERSION: &str = "\
from importlib.metadata import version

def test_version():
    assert version('shop-sample').startswith('1.4')
";
    let day = Workday::new(&[
        BROKEN,
        TEST_TOTAL,
        ("tests/test_version.py", TEST_VERSION),
        ("pyproject.toml", PYPROJECT),
        (
            "package.json",
            r#"{"scripts": {"format": "prettier -w docs"}}"#,
        ),
    ])
    .await;
    day.repo
        .git(&["tag", "--annotate", "v1.4.0", "--message=release"]);

    let tried = day.init(&["--must-fix", "test_total"]).await;
    assert_has(&tried, &["Found pytest, with pip.", "1 pass, 1 fail"]);

    day.done(&[FIXED], SUCCESS).await;
}

#[tokio::test]
async fn a_dependency_that_the_baseline_lacks_too_goes_to_a_person() {
    let needs_more = (
        "tests/test_chart.py",
        "def test_chart():\n    import not_installed\n",
    );
    let day = Workday::new(&[BROKEN, TEST_TOTAL, needs_more]).await;

    let tried = day
        .start_check("tests", json!({"run": RUN, "report": "out.xml"}))
        .await;
    assert_has(&tried, &["Warning:", "not_installed"]);

    let doubted = day.done(&[FIXED], WAITS_FOR_A_PERSON).await;
    assert_has(
        &doubted,
        &["for want of not_installed, which the baseline lacks too"],
    );
}
