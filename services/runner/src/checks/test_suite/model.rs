//! What one run of a test suite showed.
//!
//! A baseline's run is kept on disk as the JSON of these types, for other tasks and later releases.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct SuiteRun {
    /// The exit status of the suite's command.
    pub exit: i32,
    /// `None` when the run wrote no report.
    pub report: Option<Report>,
}

impl SuiteRun {
    pub fn cases(&self) -> &[TestCase] {
        match &self.report {
            Some(report) => &report.cases,
            None => &[],
        }
    }
}

/// All the report files of one run, taken together.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub cases: Vec<TestCase>,
    /// How many errors and failures belong to no test case.
    pub suite_errors: usize,
}

impl Report {
    pub fn count(&self, status: Status) -> usize {
        self.cases
            .iter()
            .filter(|case| case.status == status)
            .count()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TestCase {
    /// The test's class and a dot, if it has a class, and then its name. Ids can repeat.
    pub id: String,
    pub status: Status,
    /// Whether the case stands for a whole file or package that could not be loaded.
    pub is_load_error: bool,
}

impl TestCase {
    pub fn is_failing(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Error)
    }

    pub fn was_run(&self) -> bool {
        self.status != Status::Skipped
    }
}

/// A case that is reported with several statuses has the last of them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    Passed,
    Skipped,
    Failed,
    Error,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_run_keeps_its_format() {
        let stored = concat!(
            r#"{"exit":1,"report":{"#,
            r#""cases":[{"id":"m.a","status":"Failed","is_load_error":false}],"#,
            r#""suite_errors":0}}"#,
        );

        let run: SuiteRun = serde_json::from_str(stored).unwrap();

        assert_eq!(serde_json::to_string(&run).unwrap(), stored);
    }
}
