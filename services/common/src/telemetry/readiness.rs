//! Whether a process is ready, and if not, why.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tonic::Code;

use crate::error::{Error, Result};

/// The parts of a process that cannot work at present. It is ready when there are none.
#[derive(Clone, Default)]
pub struct Readiness {
    problems: Arc<Mutex<BTreeMap<&'static str, String>>>,
}

impl Readiness {
    /// Records what is wrong with a part. Anyone who can probe the process may read `problem`.
    pub fn set_problem(&self, part: &'static str, problem: impl Into<String>) {
        self.problems().insert(part, problem.into());
    }

    pub fn clear_problem(&self, part: &'static str) {
        self.problems().remove(part);
    }

    /// Fails with every problem, if there is any.
    pub fn require(&self) -> Result<()> {
        let problems: Vec<String> = self.problems().values().cloned().collect();
        if problems.is_empty() {
            return Ok(());
        }

        let message = problems.join("; ");
        Err(Error::new(Code::Unavailable, "unavailable", message))
    }

    fn problems(&self) -> MutexGuard<'_, BTreeMap<&'static str, String>> {
        self.problems.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_ready_only_when_its_last_problem_is_gone() {
        let readiness = Readiness::default();
        readiness.set_problem("a", "a is down");
        readiness.set_problem("b", "b is down");
        let message = readiness.require().unwrap_err().message;
        assert_eq!(message, "a is down; b is down");

        readiness.clear_problem("a");
        assert_eq!(readiness.require().unwrap_err().message, "b is down");

        readiness.clear_problem("b");
        assert!(readiness.require().is_ok());
    }
}
