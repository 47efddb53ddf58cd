//! Folds the entries that a report has for one test into that test.

use std::collections::HashMap;

use crate::run::{Status, Test};

/// What it means when a tool lists one identity twice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeats {
    /// They are one test's attempts or phases, of which only the worst says anything.
    WorstCounts,
    /// Names are unique, so failures are attempts. The tool retries only what failed, and so a
    /// pass among tests that ran once is a pass on a retry.
    Retries,
    /// Names are probably unique, so failures are probably attempts.
    Attempts,
    /// Names are free text, so each entry is a test of its own.
    Namesakes,
}

/// An entry of a report, as its tool meant it.
pub struct Entry {
    pub test: Test,
    pub repeats: Repeats,
}

/// `exit` is the exit status of the run that wrote the entries.
pub fn fold(entries: Vec<Entry>, exit: i32) -> Vec<Test> {
    let groups = group_by_identity(entries);

    // A tool that exits with 0 although a test never passed says nothing by its exit status.
    let tool_forgave_all = exit == 0 && groups.iter().all(Group::could_be_forgiven);
    let some_ran_once = groups.iter().any(|group| group.entries.len() == 1);

    let mut tests = Vec::with_capacity(groups.len());
    for mut group in groups {
        let retry_is_certain = match group.repeats {
            Repeats::WorstCounts => false,
            Repeats::Retries => tool_forgave_all || some_ran_once,
            Repeats::Attempts | Repeats::Namesakes => tool_forgave_all,
        };
        if retry_is_certain && group.ends_in_its_only_pass() {
            tests.extend(group.entries.pop());
            continue;
        }

        match group.repeats {
            Repeats::WorstCounts => tests.extend(group.into_worst()),
            Repeats::Retries | Repeats::Attempts => tests.extend(group.with_one_failure()),
            Repeats::Namesakes => tests.extend(group.entries),
        }
    }
    tests
}

/// The entries with one identity, in the order of the report.
struct Group {
    entries: Vec<Test>,
    repeats: Repeats,
}

impl Group {
    fn could_be_forgiven(&self) -> bool {
        !self.entries.iter().any(Test::is_failing) || self.ends_in_its_only_pass()
    }

    fn ends_in_its_only_pass(&self) -> bool {
        self.entries.split_last().is_some_and(|(last, earlier)| {
            last.status == Status::Passed && earlier.iter().all(Test::is_failing)
        })
    }

    /// The first of the worst entries, since a test's own failure comes before its teardown's.
    fn into_worst(self) -> Option<Test> {
        let last_first = self.entries.into_iter().rev();
        last_first.max_by_key(|test| test.status)
    }

    /// The entries, with only the first of those that failed.
    fn with_one_failure(self) -> Vec<Test> {
        let may_be_retried = self.ends_in_its_only_pass();

        let mut has_failure = false;
        let mut tests = Vec::new();
        for mut test in self.entries {
            if test.is_failing() {
                if has_failure {
                    continue;
                }
                has_failure = true;
                test.may_be_attempt = may_be_retried;
            }
            tests.push(test);
        }
        tests
    }
}

fn group_by_identity(entries: Vec<Entry>) -> Vec<Group> {
    let mut numbers = HashMap::with_capacity(entries.len());
    let mut group_numbers = Vec::with_capacity(entries.len());
    for Entry { test, .. } in &entries {
        let next = numbers.len();
        let identity = (&test.report, &test.suite, &test.name);
        group_numbers.push(*numbers.entry(identity).or_insert(next));
    }

    let mut groups: Vec<Group> = Vec::with_capacity(numbers.len());
    for (entry, number) in entries.into_iter().zip(group_numbers) {
        match groups.get_mut(number) {
            Some(group) => group.entries.push(entry.test),
            None => groups.push(Group {
                entries: vec![entry.test],
                repeats: entry.repeats,
            }),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{failed, passed};

    fn statuses(repeats: Repeats, exit: i32, tests: impl Into<Vec<Test>>) -> Vec<Status> {
        let tests = tests.into().into_iter();
        let entries = tests.map(|test| Entry { test, repeats }).collect();
        fold(entries, exit).iter().map(|test| test.status).collect()
    }

    #[test]
    fn attempts_that_all_fail_are_one_failure() {
        let folded = statuses(Repeats::Attempts, 1, [failed("a"), failed("a")]);

        assert_eq!(folded, [Status::Failed]);
    }

    #[test]
    fn a_retry_that_passes_is_a_pass_when_the_tool_says_so() {
        let folded = statuses(Repeats::Attempts, 0, [failed("a"), passed("a")]);

        assert_eq!(folded, [Status::Passed]);
    }

    #[test]
    fn an_exit_status_that_ignores_failures_forgives_nothing() {
        let tests = [failed("a"), passed("a"), failed("b")];

        let folded = statuses(Repeats::Attempts, 0, tests);

        assert_eq!(folded, [Status::Failed, Status::Passed, Status::Failed]);
    }

    #[test]
    fn running_every_test_twice_is_no_retry() {
        let tests = [failed("a"), passed("a"), passed("b"), passed("b")];

        assert_eq!(statuses(Repeats::Retries, 1, tests)[0], Status::Failed);
    }

    #[test]
    fn an_attempt_that_shows_no_failure_does_not_hide_the_last() {
        let tests = [passed("a"), passed("a"), failed("a")];

        assert_eq!(statuses(Repeats::WorstCounts, 1, tests), [Status::Failed]);
    }

    #[test]
    fn namesakes_stay_apart() {
        let folded = statuses(Repeats::Namesakes, 1, [failed("a"), failed("a")]);

        assert_eq!(folded, [Status::Failed; 2]);
    }
}
