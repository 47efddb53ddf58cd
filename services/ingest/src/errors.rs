//! The errors that more than one module returns.

use muster_common::Error;

pub fn no_such_agent() -> Error {
    Error::not_found("there is no such agent")
}

pub fn no_such_actor() -> Error {
    Error::not_found("there is no such actor")
}
