//! One call of a tool.

use serde::{Deserialize, Serialize};

use super::{State, keep_greater};
use crate::{Count, Outcome, name::Name};

/// A call counts once one record has named it and one has shown that it ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Call {
    pub name: Option<Named>,
    /// `None` until a record shows that the call ran.
    pub outcome: Option<Outcome>,
}

/// Where records disagree on a name, the later variant holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Named {
    /// Cut out of a longer name, in which the client may have replaced some characters.
    Derived(Name),
    Stated(Name),
}

impl Call {
    /// A call that one record describes in full.
    pub fn ended(name: Name, outcome: Outcome) -> State {
        State::Call(Call {
            name: Some(Named::Stated(name)),
            outcome: Some(outcome),
        })
    }

    pub(super) fn merge(&mut self, other: Call) {
        keep_greater(&mut self.name, other.name);
        keep_greater(&mut self.outcome, other.outcome);
    }

    pub(super) fn count(&self) -> Option<Count> {
        let (Named::Derived(name) | Named::Stated(name)) = self.name.as_ref()?;
        Some(Count::Call {
            name: name.as_str().to_owned(),
            outcome: self.outcome?,
        })
    }
}
