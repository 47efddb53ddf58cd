//! Finds the baseline's tests that a claim's run no longer has, or no longer runs.

use std::collections::HashMap;

use super::pairing::Pairs;
use crate::{
    names::{self, Scope},
    run::Test,
};

#[derive(Default)]
pub struct Losses<'a> {
    /// What is missing, or newly skipped.
    pub lost: Vec<&'a Test>,
    /// The entries that failed in place of tests, and have given way to those tests.
    pub gave_way: Vec<&'a Test>,
}

pub fn find<'a>(pairs: &Pairs<'a>, after: &'a [Test]) -> Losses<'a> {
    let mut losses = Losses::default();
    let mut ran = None;

    for (earlier, later) in pairs.forward() {
        if is_kept(earlier, later) {
            continue;
        }

        let is_gone = !earlier.is_test() || later.is_none();
        if !is_gone
            || !ran
                .get_or_insert_with(|| Ran::new(pairs, after))
                .replace(earlier)
        {
            losses.lost.push(earlier);
        } else if earlier.is_failing() {
            losses.gave_way.push(earlier);
        }
    }
    losses
}

fn is_kept(earlier: &Test, later: Option<&Test>) -> bool {
    if !earlier.is_test() {
        // A stand-in that did not fail hid nothing that could have run.
        return !earlier.is_failing() || later.is_some_and(Test::is_failing);
    }
    match later {
        Some(later) => later.is_test() && (later.status.was_run() || !earlier.status.was_run()),
        None => earlier.may_be_attempt,
    }
}

/// The tests that ran in the claim's run, under each part of their suites and names.
struct Ran<'a> {
    all: HashMap<&'a str, Vec<&'a Test>>,
    /// Those that did not run at the baseline.
    new: HashMap<&'a str, Vec<&'a Test>>,
}

impl<'a> Ran<'a> {
    /// How many tests are looked at for one entry, of those that share a part with it.
    const MAX_CANDIDATES: usize = 500;

    fn new(pairs: &Pairs<'a>, after: &'a [Test]) -> Self {
        let mut all = HashMap::<_, Vec<_>>::new();
        let mut new = HashMap::<_, Vec<_>>::new();

        for (position, test) in after.iter().enumerate() {
            if !test.is_test() || !test.status.was_run() {
                continue;
            }
            let earlier = pairs.earlier(position);
            let is_new = earlier.is_none_or(|earlier| !earlier.status.was_run());

            for part in names::parts(&test.name).chain(names::parts(&test.suite)) {
                all.entry(part).or_default().push(test);
                if is_new {
                    new.entry(part).or_default().push(test);
                }
            }
        }
        Ran { all, new }
    }

    /// Whether real tests have run in the place of an entry that is gone.
    fn replace(&self, entry: &Test) -> bool {
        let (tests, sought) = match entry.stands_in_for.as_deref() {
            // Old tests cannot show that something unnamed has loaded.
            Some("") => return !self.new.is_empty(),
            // The tests behind a failed teardown ran at the baseline too, so they need not be new.
            Some(scope) => (&self.all, scope),
            None if entry.is_failing() => (&self.all, entry.name.as_str()),
            // A test may gain subtests or parameters, and a skipped group is listed as one test.
            None => (&self.new, entry.name.as_str()),
        };

        let sharing_a_part = |part| tests.get(part).map_or(&[][..], Vec::as_slice);
        let fewest = names::parts(sought)
            .map(sharing_a_part)
            .min_by_key(|tests| tests.len());
        let mut candidates = fewest.unwrap_or_default().iter().take(Ran::MAX_CANDIDATES);
        candidates.any(|test| hid(entry, test))
    }
}

/// Whether an entry of the baseline's stood for this test.
pub fn hid(entry: &Test, test: &Test) -> bool {
    if let Some(scope) = &entry.stands_in_for {
        return Scope::new(scope).holds(test);
    }
    if let Some(rest) = test.name.strip_prefix(&entry.name) {
        return rest.starts_with(['.', '[']) || rest.starts_with(" > ");
    }

    // Vitest lists a group whose hook failed as a test, without the groups around it.
    entry.name.split_once(" > ").is_some_and(|(file, group)| {
        let rest = test.name.strip_prefix(file).filter(|_| entry.is_failing());
        rest.is_some_and(|rest| rest.contains(&format!(" > {group} > ")))
    })
}
