//! Holds each name in `must_fix` against the two runs.

use std::collections::BTreeSet;

use super::{failing::lacked_by_both, lost, pairing::Pairs};
use crate::{
    names,
    run::{Rules, Status, SuiteRun, Test},
};

#[derive(Default)]
pub struct MustFix<'a> {
    /// The positions, in the claim's run, of all the tests that are named.
    pub tests: BTreeSet<usize>,
    /// The names whose tests are missing, or do not pass.
    pub unfixed: Vec<&'a str>,
    /// The names that mean no test that failed at the baseline. That is a slip in the task, and not
    /// the agent's fault.
    pub never_failed: Vec<&'a str>,
}

impl<'a> MustFix<'a> {
    /// `gave_way` holds the baseline's entries that stood in for tests which have now run.
    pub fn new(
        rules: &'a Rules,
        baseline: &SuiteRun,
        after: &[Test],
        pairs: &Pairs<'_>,
        gave_way: &[&Test],
    ) -> Self {
        let before = baseline.entries();
        let found_before = names::find(&rules.must_fix, before, &[]);
        let found_after = names::find(&rules.must_fix, after, &found_before);
        let broke_off = baseline.exit != 0 && baseline.may_hide_any_test();

        let could_not_run_before = |&position: &usize| {
            let ran = pairs
                .earlier(position)
                .is_some_and(|old| old.status.was_run());
            !ran && (broke_off || gave_way.iter().any(|old| lost::hid(old, &after[position])))
        };
        let is_unfixed = |&position: &usize| {
            let test = &after[position];
            let earlier = pairs.earlier(position);
            match test.status {
                Status::Passed => false,
                // A name covers all of a test's parameters, and some may always be skipped.
                Status::Skipped => earlier.is_none_or(|old| old.status != Status::Skipped),
                Status::ExpectedFailure => true,
                Status::Failed => lacked_by_both(test, earlier, baseline).is_none(),
            }
        };

        let mut must_fix = MustFix::default();
        for (number, name) in rules.must_fix.iter().enumerate() {
            let then = &found_before[number].tests;
            let now = &found_after[number].tests;
            must_fix.tests.extend(now);

            let is_gone = now.is_empty() && !then.is_empty();
            let was_broken = then.iter().any(|&at| before[at].status.is_broken());
            let is_shown = was_broken || now.iter().any(could_not_run_before);
            let none_ran = !now.iter().any(|&at| after[at].status.was_run());

            if is_gone || now.iter().any(is_unfixed) || (is_shown && none_ran) {
                must_fix.unfixed.push(name);
            } else if !is_shown {
                must_fix.never_failed.push(name);
            }
        }
        must_fix
    }
}
