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
