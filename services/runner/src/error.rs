//! Why a check could not be made.

use muster_proto::verification::v1::Evidence;

/// Why we could not look.
#[derive(Clone, Debug)]
pub struct Trouble {
    pub why: String,
    pub worth_retrying: bool,
    pub evidence: Vec<Evidence>,
}

impl Trouble {
    pub fn passing(why: impl ToString) -> Self {
        Trouble {
            why: why.to_string(),
            worth_retrying: true,
            evidence: Vec::new(),
        }
    }

    pub fn lasting(why: impl ToString) -> Self {
        Trouble {
            worth_retrying: false,
            ..Trouble::passing(why)
        }
    }
}

impl From<std::io::Error> for Trouble {
    fn from(error: std::io::Error) -> Self {
        Trouble::passing(format!("the runner met an error: {error}"))
    }
}
