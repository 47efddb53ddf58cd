//! Looks for a test that does not pass on the baseline's code, and passes on the claim's.

use std::{path::Path, sync::LazyLock};

use globset::GlobSet;
use regex::Regex;

use super::{
    change::Change,
    guard::is_documentation,
    inline::Parted,
    sources::{self, Language},
};
use crate::{
    compare::pairing::Pairs,
    globs,
    project::Project,
    run::{Status, SuiteRun, Test},
    text::{list_names, pattern},
};

const NO_CODE_CHANGED: &str = "The new tests do not build without the change, \
                               but that is only to tests and dependencies.";
const ONLY_EXAMPLES: &str = "No test fails without the change. \
                             Examples, which cannot be tried without it, changed in";
const MAY_BE_CODE: &str = "No test fails without the change. \
                           These count as test files, and so were kept in that run, \
                           but may be code";

/// An assertion in Rust's documentation, or a Python example with the line after it.
static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"//[/!] .*assert.*!.*|>>> .*\n.*"));

static DEPENDENCY_FILES: LazyLock<GlobSet> = LazyLock::new(|| {
    globs::known(&[
        "*.lock",
        "*-lock.{json,yaml}",
        "*requirements*",
        "Cargo.toml",
        "build.gradle*",
        "go.{mod,sum}",
        "package.json",
        "pom.xml",
        "pyproject.toml",
        "setup.cfg",
    ])
});

#[derive(Debug, PartialEq)]
pub enum Proof {
    /// These tests ran without the change, and did not pass.
    Failed(String),
    /// These tests could not be built or found without the change.
    Absent(String),
    /// What might be proof could not be tried here.
    Untried(String),
    None,
}

/// `old_code` is a run of the claim's tests on the baseline's code. Where the claim changed no
/// test, that is the baseline's own run.
pub fn find(baseline: &SuiteRun, old_code: &SuiteRun, own: &SuiteRun) -> Proof {
    let mut on_old_code = Pairs::new(old_code.entries(), own.entries());
    on_old_code.find_changing_names();
    let at_baseline = Pairs::new(baseline.entries(), own.entries());

    let did_not_all_pass = old_code.report.is_none()
        || old_code.exit != 0
        || old_code.entries().iter().any(Test::is_failing);

    let mut failed = Vec::new();
    let mut absent_and_new = Vec::new();
    let mut absent = Vec::new();
    let mut untried = Vec::new();
    for (position, test) in own.entries().iter().enumerate() {
        let is_new = at_baseline.earlier(position).is_none();
        let earlier = on_old_code.earlier(position).filter(|test| test.is_test());
        let name = test.name.as_str();

        if !test.is_test() || test.status.is_broken() {
            continue;
        } else if test.status == Status::Skipped || (is_documentation(test) && earlier.is_none()) {
            if is_new {
                untried.push(name);
            }
        } else if let Some(earlier) = earlier {
            if earlier.status != Status::Passed {
                failed.push(name);
            }
        } else if is_new {
            absent_and_new.push(name);
        } else if did_not_all_pass {
            absent.push(name);
        }
    }

    let not_built = "These pass, and do not build or exist without the change";
    let proofs = [
        list_names("These fail without the change, and pass with it", failed).map(Proof::Failed),
        list_names(not_built, absent_and_new).map(Proof::Absent),
        list_names(
            "The only new tests were skipped, or cannot be tried without the change",
            untried,
        )
        .map(Proof::Untried),
        // With no new test, it is an edited one that needs the change.
        list_names(not_built, absent).map(Proof::Absent),
    ];
    proofs.into_iter().flatten().next().unwrap_or(Proof::None)
}

/// Whether a test that ran and failed at the baseline now passes. One that was skipped there, or
/// was expected to fail, may pass only because the claim has rewritten it.
pub fn mends_a_failure(baseline: &SuiteRun, own: &SuiteRun) -> bool {
    let pairs = Pairs::new(baseline.entries(), own.entries());
    let mut forward = pairs.forward();
    forward.any(|(earlier, later)| {
        earlier.is_test()
            && earlier.is_failing()
            && later.is_some_and(|later| later.status == Status::Passed)
    })
}

/// Holds what the proof run showed against what the claim changed.
pub fn weigh(proof: Proof, change: &Change) -> Proof {
    let doubt = match &proof {
        Proof::Absent(_) if !changes_code(change) => Some(NO_CODE_CHANGED.into()),
        Proof::None => {
            let paths = || change.paths.iter().map(String::as_str);
            let examples = paths().filter(|path| changes_examples(change, path));
            let maybe_code = paths().filter(|path| may_be_code(change, path));
            list_names(ONLY_EXAMPLES, examples).or_else(|| list_names(MAY_BE_CODE, maybe_code))
        }
        _ => None,
    };
    doubt.map_or(proof, Proof::Untried)
}

fn changes_code(change: &Change) -> bool {
    let mut paths = change.paths.iter();
    paths.any(|path| {
        if change.is_test_file(path) || DEPENDENCY_FILES.is_match(path) {
            return false;
        }
        let code = |side: &Project| {
            let code = Parted::new(&side.read(path)).code;
            code.split_whitespace().collect::<String>()
        };
        Language::of(path) != Some(Language::Rust) || code(&change.before) != code(&change.after)
    })
}

/// Whether an example that is run as a test has changed in a file of code.
fn changes_examples(change: &Change, path: &str) -> bool {
    let examples = |side: &Project| -> Vec<String> {
        let text = side.read(path);
        let found = EXAMPLE.find_iter(&text);
        found.map(|example| example.as_str().into()).collect()
    };
    !change.is_test_file(path) && examples(&change.before) != examples(&change.after)
}

/// Whether an old source that `test_files` names defines no test, and lies among the code.
fn may_be_code(change: &Change, path: &str) -> bool {
    let Some((top, _)) = path.split_once('/') else {
        return false;
    };
    let is_code = |other: &str| Language::of(other).is_some() && !change.is_test_file(other);
    let mut neighbours = change
        .before
        .files()
        .filter(|other| Path::new(other).starts_with(top));

    change.is_test_file(path)
        && change.before.has(path)
        && Language::of(path).is_some()
        && sources::likely_test_names(path, &change.before.read(path)).is_empty()
        && neighbours.any(is_code)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{change, did_not_load, failed, passed, run, skipped};

    fn proof(old_code: &[Test], own: &[Test]) -> Proof {
        find(&run([passed("m.old")]), &run(old_code), &run(own))
    }

    #[test]
    fn a_test_that_fails_without_the_change_proves_it() {
        let found = proof(&[failed("m.new")], &[passed("m.new")]);

        assert!(matches!(found, Proof::Failed(text) if text.ends_with(": m.new.")));
    }

    #[test]
    fn of_the_tests_that_did_not_build_the_new_ones_are_named() {
        let found = proof(&[did_not_load("m")], &[passed("m.old"), passed("m.new")]);

        assert!(matches!(found, Proof::Absent(text) if text.ends_with(": m.new.")));
    }

    #[test]
    fn a_test_that_passes_either_way_proves_nothing_even_if_its_name_changes() {
        assert_eq!(proof(&[passed("m.new")], &[passed("m.new")]), Proof::None);
        assert_eq!(
            proof(&[passed("m.a[1f]")], &[passed("m.a[2e]")]),
            Proof::None
        );
    }

    #[test]
    fn a_new_test_that_is_skipped_was_not_tried() {
        let found = proof(&[skipped("m.new")], &[skipped("m.new")]);
        let not_built = proof(&[did_not_load("m")], &[passed("m.old"), skipped("m.new")]);

        assert!(matches!(found, Proof::Untried(_)));
        assert!(matches!(not_built, Proof::Untried(_)));
    }

    #[test]
    fn only_a_test_that_ran_and_failed_is_mended() {
        let own = run([passed("a")]);

        assert!(mends_a_failure(&run([failed("a")]), &own));
        assert!(!mends_a_failure(&run([skipped("a")]), &own));
    }

    fn weighed(proof: Proof, path: &str, before: &str, after: &str) -> Proof {
        let code = ("src/shop.py", "");
        let (change, _trees) = change(&[code, (path, before)], &[code, (path, after)]);
        weigh(proof, &change)
    }

    #[test]
    fn a_test_that_lacks_only_a_new_dependency_proves_nothing() {
        let absent = || Proof::Absent(String::new());

        let with_dependency = weighed(absent(), "package.json", "1", "2");
        assert!(matches!(with_dependency, Proof::Untried(_)));
        assert_eq!(weighed(absent(), "src/cart.js", "1", "2"), absent());
    }

    #[test]
    fn a_person_decides_where_the_proof_may_have_been_missed() {
        for (path, after) in [
            ("src/lib.rs", "/// assert_eq!(a(), 1);"),
            ("src/cart.py", ">>> total(1)\n1"),
            ("src/tests/client.py", "def get(): pass"),
        ] {
            let found = weighed(Proof::None, path, "", after);
            assert!(matches!(found, Proof::Untried(text) if text.contains(path)));
        }
        assert_eq!(weighed(Proof::None, "tests/a.py", "", "x"), Proof::None);
    }
}
