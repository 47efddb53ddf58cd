//! The limits on what one run's reports may hold, which are applied while they are read.

use crate::run::Test;

const MAX_TESTS: usize = 1_000_000;

/// A report names a suite once and each of its tests gets a copy, so the tests can be far larger
/// than the report.
const MAX_TEXT_MB: usize = 512;

/// The most lines in a report that is a tool's output.
const MAX_LINES: usize = 5_000_000;

/// How much has been read. Each error says which limit the reports are over.
#[derive(Default)]
pub struct Budget {
    tests: usize,
    text_bytes: usize,
}

impl Budget {
    pub fn add(&mut self, test: &Test) -> Result<(), String> {
        self.check_room_for(1)?;
        self.tests += 1;

        self.text_bytes += test.suite.len() + test.name.len() + test.message.len();
        if self.text_bytes > MAX_TEXT_MB << 20 {
            return Err(format!(
                "its tests' names and messages come to more than {MAX_TEXT_MB} MiB"
            ));
        }
        Ok(())
    }

    /// Checks that this many more tests could be added.
    pub fn check_room_for(&self, tests: usize) -> Result<(), String> {
        if self.tests + tests > MAX_TESTS {
            return Err(format!("it has more than {MAX_TESTS} tests"));
        }
        Ok(())
    }
}

pub fn check_lines(output: &str) -> Result<(), String> {
    if output.lines().nth(MAX_LINES).is_some() {
        return Err(format!("it has more than {MAX_LINES} lines"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_test_that_fits_is_added_and_the_next_is_not() {
        let mut budget = Budget {
            tests: MAX_TESTS - 1,
            ..Budget::default()
        };

        assert!(budget.add(&Test::default()).is_ok());
        assert!(budget.add(&Test::default()).is_err());
    }

    #[test]
    fn the_last_byte_that_fits_is_added_and_the_next_is_not() {
        let mut budget = Budget {
            text_bytes: (MAX_TEXT_MB << 20) - 1,
            ..Budget::default()
        };
        let test = Test {
            name: "a".into(),
            ..Test::default()
        };

        assert!(budget.add(&test).is_ok());
        assert!(budget.add(&test).is_err());
    }
}
