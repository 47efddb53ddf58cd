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

#[cfg(test)]
mod tests {
    use http::{StatusCode, header::LOCATION};

    use super::*;

    #[test]
    fn a_person_whose_key_is_refused_is_sent_to_sign_in() {
        let response = Problem(Error::unauthenticated("revoked")).into_response();

        assert_eq!(response.status(), StatusCode::SEE_OTHER);
        assert_eq!(response.headers()[LOCATION], "/sign-in");
    }

    #[test]
    fn any_other_error_has_the_status_that_the_api_gives_it() {
        let response = Problem(Error::not_found("no such agent")).into_response();
        assert_eq!(response.status(), StatusCode::NOT_FOUND);
    }
}
