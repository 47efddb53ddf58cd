//! The ids that the commands pass from one call to the next.
//!
//! They are text rather than UUIDs, because it is for the server to say whether an id exists.

use std::{fmt, str::FromStr};

use anyhow::ensure;
use serde::Deserialize;

macro_rules! text_id {
    ($name:ident) => {
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        pub struct $name(String);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

text_id!(AgentId);
text_id!(ReceiptId);
text_id!(TaskId);
text_id!(VerificationId);

/// Reads an id that a user gave, and refuses one that could change the meaning of a URL.
impl FromStr for TaskId {
    type Err = anyhow::Error;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        let is_allowed = |character: char| character.is_ascii_hexdigit() || character == '-';
        ensure!(
            !id.is_empty() && id.chars().all(is_allowed),
            "{id:?} is not a task's id"
        );
        Ok(TaskId(id.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_id_is_hex_digits_and_hyphens() {
        assert_eq!("0a-F9".parse::<TaskId>().unwrap().to_string(), "0a-F9");

        for id in ["", "../keys", "0a?x=1", "0a 1b"] {
            assert!(id.parse::<TaskId>().is_err(), "{id:?}");
        }
    }
}
