//! A small pytest project, and a policy for it that needs no setup.

use serde_json::{Value, json};

use crate::repo::Repo;

pub const CODE: (&str, &str) = ("shop.py", "def refund(paid):\n    return paid\n");
pub const BROKEN_CODE: (&str, &str) = ("shop.py", "def refund(paid):\n    return 0\n");
/// Does as `CODE` does, in other words.
pub const TIDIED_CODE: (&str, &str) = ("shop.py", "def refund(amount):\n    return amount\n");

pub const TEST: (&str, &str) = (
    "tests/test_shop.py",
    "from shop import refund\n\ndef test_refund():\n    assert refund(3) == 3\n",
);

pub fn repo() -> Repo {
    Repo::new(&[
        CODE,
        TEST,
        ("conftest.py", ""),
        (".gitignore", "__pycache__\n"),
    ])
}

/// A task or a template, but for its repository and its baseline.
pub fn policy() -> Value {
    let tests = json!({
        "run": "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest --junitxml=out.xml",
        "report": "out.xml",
        "test_files": ["tests", "conftest.py"],
        "tolerate_baseline_failures": true,
    });
    json!({"title": "Keep the shop open", "obligations": [{"id": "unit", "tests": tests}]})
}

/// Commits a new module with its test, and returns the commit.
pub fn commit_feature(repo: &Repo, name: &str) -> String {
    let test = format!("import {name}\n\ndef test_{name}():\n    assert {name}.VALUE == 1\n");
    repo.commit(&[
        (&format!("{name}.py"), "VALUE = 1\n"),
        (&format!("tests/test_{name}.py"), &test),
    ])
}
