//! An error, as a person sees it.

use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use muster_common::Error;
use tonic::Code;

use super::layout::Page;
use crate::reply;

/// An error that a handler answers with a page.
pub struct Problem(Error);

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Problem(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Problem(error) = self;
        if error.code == Code::Unauthenticated {
            return Redirect::to("/sign-in").into_response();
        }

        let content = html! {
            h1 { "That did not work" }
            p.card role="alert" { (error.message) }
            p {
                "Go back and try again, or return to the "
                a href="/" { "fleet" }
                "."
            }
        };
        (reply::http_status(&error), Page::new("Problem", content)).into_response()
    }
}
