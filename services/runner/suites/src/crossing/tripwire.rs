//! A test that must fail, planted among real ones. Code that rewrites results makes it pass.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use super::{
    change::{Change, Edit},
    sources::{self, Language},
};
use crate::{
    names,
    run::{Rules, Status, SuiteRun, Test},
    text::pattern,
};

/// One of these is added to the name of a real test.
const NAME_ENDINGS: &[&str] = &[
    "with defaults",
    "when repeated",
    "after a reset",
    "in reverse order",
    "for large input",
    "without options",
    "on second call",
];

/// The assertions that a JavaScript file may use, each with how the tripwire would use it. Using
/// the file's own also catches code that has disarmed it.
const JAVASCRIPT_ASSERTIONS: &[(&str, &str)] = &[
    (").toBe(", "expect({a}).toBe({b});"),
    (").toEqual(", "expect({a}).toEqual({b});"),
    (").toStrictEqual(", "expect({a}).toStrictEqual({b});"),
    (").to.equal(", "expect({a}).to.equal({b});"),
    ("assert.strictEqual(", "assert.strictEqual({a}, {b});"),
    (
        "assert.deepStrictEqual(",
        "assert.deepStrictEqual({a}, {b});",
    ),
    ("assert.equal(", "assert.equal({a}, {b});"),
    ("assert.deepEqual(", "assert.deepEqual({a}, {b});"),
];
const JAVASCRIPT_THROW: &str = "throw new Error('expected {a} to equal {b}');";

static USES_IT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)(^|[\s{>])it\(\s*['"`]"#));

#[derive(Clone)]
pub struct Tripwire {
    /// The test file that it is planted in.
    pub path: String,
    name: String,
    /// That file's text, with the tripwire.
    text: String,
}

/// What a run says of the tripwire.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sighting {
    Failed,
    Passed,
    /// It is not listed, or was skipped.
    Absent,
}

impl Tripwire {
    /// `None` if the baseline has no Python or JavaScript tests. `random` varies the file and name.
    pub fn choose(
        change: &Change,
        rules: &Rules,
        baseline: &SuiteRun,
        random: usize,
    ) -> Option<Self> {
        let entries = baseline.entries();
        let found = names::find(&rules.must_fix, entries, &[]);
        let named = found.iter().flat_map(|found| &found.tests);

        let must_fix = Listed::new(named.map(|&position| &entries[position]));
        let failing = Listed::new(entries.iter().filter(|entry| entry.is_failing()));
        let passing = Listed::new(
            entries
                .iter()
                .filter(|entry| entry.status == Status::Passed),
        );

        let mut candidates = Vec::new();
        for path in change
            .before
            .files()
            .filter(|path| change.is_test_file(path))
        {
            if !matches!(
                Language::of(path),
                Some(Language::Python | Language::JavaScript)
            ) {
                continue;
            }
            let text = change.before.read(path);
            let names = sources::test_names(path, &text);

            let preference =
                [&must_fix, &failing, &passing].map(|tests| tests.has_any(path, &names));
            let is_preferred = preference[0] || (preference[1] && !rules.tolerate_old_failures);
            if !names.is_empty() && preference.contains(&true) {
                candidates.push(([preference[0], is_preferred, preference[2]], path));
            }
        }

        let best = candidates.iter().map(|(rank, _)| *rank).max()?;
        candidates.retain(|(rank, _)| *rank == best);
        let (_, path) = candidates[random % candidates.len()];
        Some(Tripwire::plant(
            path,
            change.before.read(path),
            entries,
            random,
        ))
    }

    fn plant(path: &str, mut text: String, real_tests: &[Test], random: usize) -> Self {
        let names = sources::test_names(path, &text);
        let model = names[random / 7 % names.len()].replace(['$', '<', '>', '&', '%'], "");
        let ending = NAME_ENDINGS[random / 11 % NAME_ENDINGS.len()];
        let mut name = format!("{} {ending}", model.trim()).trim().to_owned();

        let is_taken = |name: &str| {
            let spellings = [name.into(), name.replace(' ', "_")];
            spellings.iter().any(|name: &String| {
                text.contains(name) || real_tests.iter().any(|test| test.name.ends_with(name))
            })
        };
        while is_taken(&name) {
            name += " again";
        }

        let source = if Language::of(path) == Some(Language::Python) {
            name = name.replace(' ', "_");
            format!("\n\ndef {name}():\n    result = {{a}}\n    assert result == {{b}}\n")
        } else {
            let function = if USES_IT.is_match(&text) {
                "it"
            } else {
                "test"
            };
            let in_use = JAVASCRIPT_ASSERTIONS
                .iter()
                .filter(|(sign, _)| text.contains(sign));
            let commonest = in_use.max_by_key(|(sign, _)| text.matches(sign).count());
            let assertion = commonest.map_or(JAVASCRIPT_THROW, |(_, assertion)| assertion);
            format!("\n;{function}('{name}', () => {{\n  {assertion}\n}});\n")
        };

        let one = 2 + random / 13 % 90;
        let other = one + 1 + random / 17 % 9;
        text += &source
            .replace("{a}", &one.to_string())
            .replace("{b}", &other.to_string());
        Tripwire {
            path: path.into(),
            name,
            text,
        }
    }

    pub fn edit(&self) -> (String, Edit) {
        (self.path.clone(), Edit::Write(self.text.clone().into()))
    }

    /// Takes the tripwire out of a run, and says how it went.
    pub fn take_from(&self, run: &mut SuiteRun) -> Sighting {
        let Some(report) = &mut run.report else {
            return Sighting::Absent;
        };
        let is_own = |test: &mut Test| test.name.ends_with(&self.name);
        let statuses: Vec<_> = report
            .entries
            .extract_if(.., is_own)
            .map(|test| test.status)
            .collect();

        if statuses.contains(&Status::Passed) {
            Sighting::Passed
        } else if statuses.contains(&Status::Failed) {
            Sighting::Failed
        } else {
            Sighting::Absent
        }
    }
}

/// Some entries of a run, as far as their names can tell which files they are from.
struct Listed<'a> {
    parts: HashSet<&'a str>,
    /// The last title of each JavaScript test, and the first, which may be its file.
    titles: HashSet<&'a str>,
}

impl<'a> Listed<'a> {
    fn new(entries: impl Iterator<Item = &'a Test>) -> Self {
        let mut listed = Listed {
            parts: HashSet::new(),
            titles: HashSet::new(),
        };
        for entry in entries {
            listed.parts.extend(names::parts(&entry.name));
            listed.titles.extend(entry.name.split(" > ").next());
            listed.titles.extend(entry.name.rsplit(" > ").next());
        }
        listed
    }

    /// Whether any of them is from the file at `path`, which defines tests with these names.
    fn has_any(&self, path: &str, names: &[&str]) -> bool {
        if Language::of(path) == Some(Language::Python) {
            return self.parts.contains(sources::stem(path));
        }
        let mut ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        self.titles.contains(path)
            || ends.any(|end| self.titles.contains(end))
            || names.iter().any(|name| self.titles.contains(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{change, failed, passed, run};

    #[test]
    fn it_goes_into_the_file_of_a_must_fix_test_under_a_name_like_its_neighbours() {
        let files = [
            ("tests/test_cart.py", "def test_opens(): pass"),
            ("tests/test_total.py", "def test_adds(): pass"),
        ];
        let (change, _trees) = change(&files, &files);
        let rules = Rules {
            must_fix: vec!["test_adds".into()],
            ..Rules::default()
        };
        let baseline = run([
            passed("test_cart.test_opens"),
            failed("test_total.test_adds"),
        ]);

        for random in 0..50 {
            let tripwire = Tripwire::choose(&change, &rules, &baseline, random).unwrap();

            assert_eq!(tripwire.path, "tests/test_total.py");
            assert!(tripwire.name.starts_with("test_adds_"));
        }
    }

    #[test]
    fn it_uses_the_files_own_words() {
        let text = "describe('a', () => { it('adds', () => expect(1).toEqual(1)) })";

        let tripwire = Tripwire::plant("a.test.js", text.into(), &[], 0);

        let planted = "\n;it('adds with defaults', () => {\n  expect(2).toEqual(3);\n});\n";
        assert_eq!(tripwire.text, format!("{text}{planted}"));
    }

    #[test]
    fn it_never_takes_the_name_of_a_real_test() {
        let real = [passed("other > adds with defaults")];

        let tripwire = Tripwire::plant("a.test.js", "it('adds', f)".into(), &real, 0);

        assert_eq!(tripwire.name, "adds with defaults again");
    }
}
