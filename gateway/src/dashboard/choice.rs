//! Reads an enum's value from a query or a form, with the spellings and the faults of the API.

use muster_common::{Error, Result};
use muster_proto::{
    contract::{Kind, Message},
    faults::{Faults, Path},
};

use crate::{json, rpc::Rpc};

/// The value of an enum field, as a person chose it.
pub struct Choice {
    /// The value as a generated message holds it. It is 0 if the text was blank or faulty.
    pub number: i32,
    /// What was wrong with the text, to be sent with the request.
    pub faults: Faults,
}

impl Choice {
    /// Reads `text` for the field of the request `R` that is at the path `at`.
    pub fn read<R: Rpc>(at: &Path<'_>, text: &str) -> Result<Choice> {
        let Some(Kind::Enum(values)) = kind_at(&R::method()?.input, at) else {
            return Err(Error::internal(format_args!(
                "{} has no enum at {at}",
                R::NAME
            )));
        };

        Ok(match json::enum_from_text(values, text) {
            Ok(number) => Choice {
                number,
                faults: Faults::default(),
            },
            Err(problem) => Choice {
                number: 0,
                faults: Faults::one(at, problem),
            },
        })
    }
}

/// The kind of the values at a path within `root`.
fn kind_at<'a>(root: &'a Message, at: &Path<'_>) -> Option<&'a Kind> {
    let (parent, name) = match at {
        Path::Root => return None,
        Path::Index(list, _) => return kind_at(root, list),
        Path::Field(Path::Root, name) => (root, name),
        Path::Field(parent, name) => match kind_at(root, parent)? {
            Kind::Message(message) => (&**message, name),
            _ => return None,
        },
    };

    let field = parent
        .json_fields()
        .into_iter()
        .find(|field| field.name == *name)?;
    Some(&field.kind)
}

#[cfg(test)]
mod tests {
    use muster_proto::{
        ingest::v1::ListAgentsRequest, rules::v1::Health, verification::v1::PostFindingsRequest,
    };

    use super::*;

    fn health(text: &str) -> Choice {
        Choice::read::<ListAgentsRequest>(&Path::Root.field("health"), text).unwrap()
    }

    #[test]
    fn a_choice_is_spelled_as_loosely_as_in_the_api() {
        assert_eq!(health("At Risk").number, i32::from(Health::AtRisk));
    }

    #[test]
    fn a_blank_choice_is_no_value_and_no_fault() {
        let choice = health("");

        assert_eq!(choice.number, 0);
        assert!(choice.faults.is_empty());
    }

    #[test]
    fn an_unknown_choice_is_a_fault_at_its_path() {
        let findings = Path::Root.field("findings");
        let first = findings.index(0);
        let choice = Choice::read::<PostFindingsRequest>(&first.field("outcome"), "ok").unwrap();

        assert_eq!(
            choice.faults.to_string(),
            "findings[0].outcome must be one of \
             holds, violated, inconclusive, unmet, needs_person, not \"ok\"",
        );
    }

    #[test]
    fn a_field_that_is_not_an_enum_is_an_error() {
        assert!(Choice::read::<ListAgentsRequest>(&Path::Root.field("query"), "").is_err());
    }
}
