//! Sorts the failures of a claim's run into those that count, those that are tolerated, and those
//! that may not be the claim's doing.

use std::collections::{BTreeMap, BTreeSet};

use super::pairing::Pairs;
use crate::{
    run::{Rules, Status, SuiteRun, Test},
    signs,
    text::list_names,
};

#[derive(Default)]
pub struct Failing<'a> {
    pub counted: Vec<&'a Test>,
    pub tolerated: Vec<&'a Test>,
    pub doubts: Vec<(&'a Test, Doubt)>,
}

/// Why a failure is not held against the claim, although it keeps the check from holding.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// It needs this module or program, which the baseline lacks too.
    Lacks(String),
    /// Old failures are tolerated, and the baseline's run did not get as far as this test.
    MayBeOld,
    /// Old failures are tolerated, so the exit status cannot say whether a retry passed.
    MayBeRetried,
}

impl<'a> Failing<'a> {
    /// `must_fix` holds the positions of the tests that may not go on failing.
    pub fn new(
        rules: &Rules,
        baseline: &SuiteRun,
        after: &'a [Test],
        pairs: &Pairs<'a>,
        must_fix: &BTreeSet<usize>,
    ) -> Self {
        let baseline_is_whole = baseline.is_whole();

        let mut failing = Failing::default();
        for (position, test) in after.iter().enumerate() {
            if !test.is_failing() {
                continue;
            }
            let earlier = pairs.earlier(position);
            let may_fail = rules.tolerate_old_failures && !must_fix.contains(&position);

            if may_fail && earlier.is_some_and(Test::is_failing) {
                failing.tolerated.push(test);
            } else if let Some(lacking) = lacked_by_both(test, earlier, baseline) {
                failing.doubts.push((test, Doubt::Lacks(lacking)));
            } else if may_fail && test.may_be_attempt && earlier.is_none() {
                failing.doubts.push((test, Doubt::MayBeRetried));
            } else if may_fail && earlier.is_none() && !baseline_is_whole {
                failing.doubts.push((test, Doubt::MayBeOld));
            } else {
                failing.counted.push(test);
            }
        }
        failing
    }

    pub fn is_empty(&self) -> bool {
        self.counted.is_empty() && self.tolerated.is_empty() && self.doubts.is_empty()
    }

    /// A sentence for each kind of doubt.
    pub fn describe_doubts(&self) -> Vec<String> {
        let mut by_doubt = BTreeMap::<_, Vec<&str>>::new();
        for (test, doubt) in &self.doubts {
            by_doubt.entry(doubt).or_default().push(&test.name);
        }

        let mut sentences = Vec::new();
        for (doubt, names) in by_doubt {
            let heading = match doubt {
                Doubt::Lacks(lacking) => {
                    &format!("Failing for want of {lacking}, which the baseline lacks too")
                }
                Doubt::MayBeOld => "Failing, and not run at the baseline, so they may be old",
                Doubt::MayBeRetried => "Listed both as failing and as passing",
            };
            sentences.extend(list_names(heading, names));
        }
        sentences
    }
}

/// What a failure lacks, if the baseline lacks it too. A test that passed there did not need it.
pub fn lacked_by_both(test: &Test, earlier: Option<&Test>, baseline: &SuiteRun) -> Option<String> {
    if baseline.lacks.is_empty() || earlier.is_some_and(|earlier| earlier.status == Status::Passed)
    {
        return None;
    }
    let mut lacking = signs::lacks(&test.message).into_iter();
    lacking.find(|name| baseline.lacks.contains(name))
}
