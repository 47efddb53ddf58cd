//! Finds the tests that a person means by a name, written by hand or as a tool prints it.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use crate::{run::Test, text::pattern};

/// How many tests are weighed for a suggestion, and how many are suggested.
const MAX_CANDIDATES: usize = 5000;
const SUGGESTIONS: usize = 3;

/// The characters that tools put between the parts of a name.
const SEPARATORS: &[char] = &['.', '/', ':', '#', '$', '>', '›', '\\'];

/// What tools print around the name of a failing test.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(FAILED|FAIL|ERROR|--- FAIL:|\(fail\)|\[ERROR\]|not ok \d+ -|\d+\)|[●✖✕×❯])\s+",
        r"|\s+(FAILED|\([\d.]+ ?m?s\)|\(line \d+\))$",
    ))
});

/// cargo's line for a test, and pytest's in its summary. Each captures the name.
static RESULT_LINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:test (.+) \.\.\.|(\S+\.py::[^\s\[]+(?:\[.*?\])?) - .*)$"));

/// What PHPUnit puts between a test's name and its parameters.
const DATA_SET: &str = " with data set ";

/// Surefire's `method(package.Class)`, and unittest's `method (module.Class)`.
static CLASS_LAST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\w+) ?\(((?:\w+\.)+[A-Z]\w*)(?:\.\w+)?\)$"));

/// The extension of a source file, which a report leaves out of a test's name.
static SOURCE_EXTENSION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\.(py|rs|java|kt)(::|#|:|$)"));

/// How a name fits a test's. A name means the tests that it fits in the first way that fits any.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    /// It is the last parts of the test's name, with or without the parameters.
    LastParts,
    /// It is the last words, as when a tool joins a group and a title with a space.
    LastWords,
    /// It ends in the test's whole name, as when it begins with more of a path.
    Longer,
    /// It names a file, class or group that the test is in.
    Container,
}

const FITS: [Fit; 4] = [Fit::LastParts, Fit::LastWords, Fit::Longer, Fit::Container];

/// A name with one space for every run of separators, spaces and underscores.
#[derive(Default)]
struct Spelling {
    text: String,
    /// Where each part begins in `text`.
    parts: Vec<usize>,
    /// Where each word begins.
    words: Vec<usize>,
    /// The lengths of `text` without its parameters.
    without_parameters: Vec<usize>,
}

impl Spelling {
    fn of(name: &str) -> Self {
        let mut spelling = Spelling::default();
        let mut starts_part = true;
        let mut starts_word = true;
        let mut follows_gap = false;

        let data_set = name.find(DATA_SET);
        for (at, character) in name.trim_end().trim_end_matches("()").char_indices() {
            if data_set == Some(at) {
                spelling.without_parameters.push(spelling.text.len());
            }
            if SEPARATORS.contains(&character) {
                starts_part = true;
            } else if character.is_whitespace() {
                starts_word = true;
            } else if character == '_' && !starts_part && !starts_word {
                // Go writes the spaces in a subtest's name as underscores.
                follows_gap = true;
            } else {
                if matches!(character, '[' | '(') {
                    spelling.without_parameters.push(spelling.text.len());
                }
                if !spelling.text.is_empty() && (starts_part || starts_word || follows_gap) {
                    spelling.text.push(' ');
                }
                if starts_part {
                    spelling.parts.push(spelling.text.len());
                } else if starts_word {
                    spelling.words.push(spelling.text.len());
                }
                spelling.text.push(character);
                starts_part = false;
                starts_word = false;
                follows_gap = false;
            }
        }
        spelling
    }

    /// Reads a name that a person gave.
    fn of_given(name: &str) -> Self {
        let name = DECORATION.replace_all(name.trim(), "");
        let name = RESULT_LINE.replace(&name, "$1$2");
        let name = CLASS_LAST.replace(&name, "$2.$1");
        Spelling::of(&SOURCE_EXTENSION.replace(&name, "."))
    }

    /// Gives `visit` each piece of this test's name that a given name could be.
    fn pieces(&self, fit: Fit, mut visit: impl FnMut(&str)) {
        let starts = match fit {
            Fit::LastParts | Fit::Container => &self.parts[..],
            Fit::LastWords => &self.words,
            Fit::Longer => &[0],
        };
        let mut ends = vec![self.text.len()];
        if fit == Fit::Container {
            ends.extend(self.parts.iter().skip(1).map(|start| start - 1));
        } else {
            ends.extend(self.without_parameters.iter().take(2));
        }

        for &start in starts {
            for &end in &ends {
                if start < end {
                    visit(&self.text[start..end]);
                }
            }
        }
    }
}

/// The tests that one name means.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// `None` if it fits no test.
    pub fit: Option<Fit>,
    /// The positions of the tests.
    pub tests: Vec<usize>,
}

/// What each name means among `tests`. Stand-ins are never meant.
///
/// A name that has a fit in `earlier`, which is of another run, is held to that fit. So no new test
/// can take a name from the tests that it meant before.
pub fn find(names: &[String], tests: &[Test], earlier: &[Found]) -> Vec<Found> {
    let given: Vec<_> = names.iter().map(|name| spellings_of(name)).collect();
    let mut found = vec![Found::default(); names.len()];

    for fit in FITS {
        let mut wanted = HashMap::<&str, Vec<usize>>::new();
        for (number, spellings) in given.iter().enumerate() {
            let earlier_fit = earlier.get(number).and_then(|earlier| earlier.fit);
            if found[number].fit.is_none() && earlier_fit.is_none_or(|earlier| earlier == fit) {
                for key in keys(spellings, fit) {
                    wanted.entry(key).or_default().push(number);
                }
            }
        }
        if !wanted.is_empty() {
            add_tests_that_fit(&mut found, &wanted, tests, fit);
        }
    }
    found
}

/// A name as it was given, since a title may look like a decoration, and as it reads without any.
fn spellings_of(name: &str) -> [Spelling; 2] {
    [Spelling::of(name), Spelling::of_given(name)]
}

fn keys(spellings: &[Spelling], fit: Fit) -> Vec<&str> {
    let mut keys = Vec::new();
    for spelling in spellings {
        if fit == Fit::Longer {
            keys.extend(spelling.parts.iter().map(|&start| &spelling.text[start..]));
        } else {
            keys.push(spelling.text.as_str());
        }
    }
    keys
}

/// `wanted` gives the numbers of the names that each piece of text would satisfy.
fn add_tests_that_fit(
    found: &mut [Found],
    wanted: &HashMap<&str, Vec<usize>>,
    tests: &[Test],
    fit: Fit,
) {
    let longest = wanted.keys().map(|key| key.len()).max().unwrap_or(0);

    for (position, test) in tests.iter().enumerate() {
        if !test.is_test() {
            continue;
        }
        Spelling::of(&test.name).pieces(fit, |piece| {
            if piece.len() > longest {
                return;
            }
            for &number in wanted.get(piece).into_iter().flatten() {
                let found = &mut found[number];
                found.fit = Some(fit);
                if found.tests.last() != Some(&position) {
                    found.tests.push(position);
                }
            }
        });
    }
}

/// A file, package, class or group, to be looked for in the names of tests.
pub struct Scope(String);

impl Scope {
    pub fn new(name: &str) -> Self {
        Scope(padded(name))
    }

    /// An empty scope holds every test.
    pub fn holds(&self, test: &Test) -> bool {
        self.0.trim().is_empty() || self.is_in(&test.name) || self.is_in(&test.suite)
    }

    pub fn is_in(&self, name: &str) -> bool {
        padded(name).contains(&self.0)
    }
}

/// The parts of a name, with its parameters as parts of their own.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    let parts = name.split(|character| SEPARATORS.contains(&character) || character == '[');
    parts.map(str::trim).filter(|part| !part.is_empty())
}

/// A name with a line break around each of its parts, so that only whole parts can match.
fn padded(name: &str) -> String {
    let mut padded = String::from("\n");
    for part in parts(name) {
        padded.push_str(part);
        padded.push('\n');
    }
    padded
}

/// The few `tests` whose names are most like `name`.
pub fn nearest<'a>(name: &str, tests: impl Iterator<Item = &'a Test>) -> Vec<&'a str> {
    let given = Spelling::of_given(name).text;

    let mut scored = Vec::new();
    for test in tests.filter(|test| test.is_test()).take(MAX_CANDIDATES) {
        let mut best: f64 = 0.0;
        Spelling::of(&test.name).pieces(Fit::LastParts, |piece| {
            best = best.max(strsim::sorensen_dice(&given, piece));
        });
        scored.push((best, test.name.as_str()));
    }

    scored.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    scored.truncate(SUGGESTIONS);
    scored.into_iter().map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::passed;

    fn meant(name: &str, tests: &[&str]) -> Vec<usize> {
        let tests: Vec<_> = tests.iter().copied().map(passed).collect();
        find(&[name.into()], &tests, &[]).remove(0).tests
    }

    #[track_caller]
    fn assert_all_mean(test: &str, names: &[&str]) {
        for name in names {
            assert_eq!(meant(name, &[test, "other"]), [0], "{name}");
        }
    }

    #[test]
    fn a_python_test_has_many_names() {
        let names = [
            "test_refund",
            "test_refund[1.5]",
            "test_shop.Till.test_refund",
            "tests/test_shop.py::Till::test_refund",
            "api/tests/test_shop.py::Till::test_refund[1.5]",
            "FAILED tests/test_shop.py::Till::test_refund - assert 0 == 3",
            "FAILED tests/test_shop.py::Till::test_refund[1.5] - assert [0] - 3",
            "test_refund (tests.test_shop.Till)",
            "tests/test_shop.py",
        ];
        assert_all_mean("tests.test_shop.Till.test_refund[1.5]", &names);
    }

    #[test]
    fn a_javascript_test_has_many_names() {
        let names = [
            "adds two",
            "total adds two",
            "total > adds two",
            "● total › adds two",
            "FAIL  shop.test.js > total > adds two",
            "✖ adds two (1.25ms)",
            "shop.test.js",
        ];
        assert_all_mean("shop.test.js > total > adds two", &names);
        assert_all_mean("total adds two", &names[..4]);
    }

    #[test]
    fn a_go_test_has_many_names() {
        let names = [
            "TestTotal/two_items",
            "TestTotal/two items",
            "shop.TestTotal/two_items",
            "--- FAIL: TestTotal/two_items (0.00s)",
        ];
        assert_all_mean("example.com/shop.TestTotal/two_items", &names);
    }

    #[test]
    fn a_java_test_has_many_names() {
        let names = [
            "adds",
            "ShopTest#adds",
            "ShopTest > adds() FAILED",
            "adds(com.acme.ShopTest)",
            "ShopTest",
        ];
        assert_all_mean("com.acme.ShopTest.adds", &names);
        assert_all_mean("com.acme.ShopTest.adds()", &names);
    }

    #[test]
    fn a_rust_test_has_many_names() {
        let names = [
            "adds",
            "total::adds",
            "tests/total.rs::adds",
            "test adds ... FAILED",
        ];
        assert_all_mean("total::adds", &names);
    }

    #[test]
    fn a_php_test_is_named_with_or_without_its_data_set() {
        let names = ["testAdd", "ShopTest::testAdd with data set #0"];
        assert_all_mean("Acme.ShopTest.testAdd with data set #0", &names);
    }

    #[test]
    fn a_piece_of_a_part_means_nothing() {
        for name in ["refund", "test", "test_refund[usd]"] {
            assert!(
                meant(name, &["test_shop.test_refund[eur]"]).is_empty(),
                "{name}"
            );
        }
    }

    #[test]
    fn a_whole_title_is_preferred_to_the_end_of_one() {
        assert_eq!(meant("adds", &["a > never adds", "a > adds"]), [1]);
    }

    #[test]
    fn a_new_test_cannot_take_a_name_over() {
        let names = ["adds".into()];
        let earlier = find(&names, &[passed("total adds")], &[]);

        let now = find(&names, &[passed("total adds"), passed("adds")], &earlier);

        assert_eq!(now[0].tests, [0]);
    }

    #[test]
    fn the_nearest_name_comes_first() {
        let tests = [passed("m.test_total"), passed("m.test_refund")];

        assert_eq!(nearest("test_refnud", tests.iter())[0], "m.test_refund");
    }
}
