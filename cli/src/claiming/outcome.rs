//! The exit statuses with which a command can gate CI.

use std::process::ExitCode;

use crate::api::tasks::Standing;

pub const EXIT_STATUS_HELP: &str = "Exit status:
  0  these very files were verified or accepted
  1  the command itself failed
  2  repair it: a check failed, or the work is not committed or not pushed
  3  wait for a person
  4  not checked, or not yet
  5  a person rejected or cancelled the task";

/// What the caller should make of the task. The numbers are the exit statuses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done = 0,
    Repair = 2,
    WaitForPerson = 3,
    NotChecked = 4,
    Refused = 5,
}

impl From<&Standing> for Outcome {
    fn from(standing: &Standing) -> Self {
        match standing {
            Standing::Verified | Standing::Accepted => Outcome::Done,
            Standing::Returned => Outcome::Repair,
            Standing::NeedsDecision => Outcome::WaitForPerson,
            Standing::Rejected | Standing::Cancelled => Outcome::Refused,
            Standing::Open | Standing::NotChecked | Standing::Other(_) => Outcome::NotChecked,
        }
    }
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        ExitCode::from(outcome as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_status_follows_the_standing() {
        let status = |standing: &str| Outcome::from(&Standing::from(standing.to_owned())) as u8;

        assert_eq!(status("verified"), 0);
        assert_eq!(status("accepted"), 0);
        assert_eq!(status("returned"), 2);
        assert_eq!(status("needs_decision"), 3);
        assert_eq!(status("not_checked"), 4);
        assert_eq!(status("from_a_newer_server"), 4);
        assert_eq!(status("rejected"), 5);
        assert_eq!(status("cancelled"), 5);
    }
}
