//! The owners' pages. They run no script and load nothing from outside, and all text goes through `maud`'s escaping.

mod components;
mod pages;
pub(crate) mod session;

use std::collections::HashMap;

use axum::{
    response::{IntoResponse, Response},
    routing::{get, post},
};
use http::{StatusCode, header};
use maud::{DOCTYPE, Markup, html};
use muster_common::Error;
use serde_json::Value;

use self::{
    pages::{agent, fleet, inbox, mood, tasks},
    session::RequestTrace,
};
use crate::{Routes, reply};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .route("/", get(fleet::page))
        .route("/agents/{id}", get(agent::page))
        .route("/inbox", get(inbox::page))
        .route("/inbox/confirm", post(inbox::confirm))
        .route("/tasks", get(tasks::list))
        .route("/tasks/{id}", get(tasks::page).post(tasks::decide))
        .route("/receipts/{id}", get(tasks::receipt))
        .route("/mood", get(mood::page))
        .route("/sign-in", get(session::welcome).post(session::sign_in))
        .route("/sign-out", post(session::sign_out))
        .route(
            "/style.css",
            get(async || {
                (
                    [(header::CONTENT_TYPE, "text/css")],
                    include_str!("style.css"),
                )
            }),
        )
}

pub(crate) fn layout(
    status: StatusCode,
    title: &str,
    section: &str,
    request_trace: Option<&RequestTrace>,
    body: Markup,
) -> Response {
    const POLICY: &str = "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";
    let page = html! {
        (DOCTYPE) html lang="en" {
            head {
                meta charset="utf-8"; meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Muster" } link rel="stylesheet" href="/style.css"; link rel="icon" href="data:,";
            }
            body {
                header {
                    a.skip href="#content" { "Skip to content" } strong { "Muster" }
                    nav aria-label="Main" {
                        @for (href, name) in [("/", "Fleet"), ("/inbox", "Inbox"), ("/tasks", "Tasks"), ("/mood", "Mood"), ("/docs", "Manual")] {
                            a href=(href) aria-current=[(href == section).then_some("page")] { (name) }
                        }
                    }
                    @if let Some(request_trace) = request_trace { form method="post" action="/sign-out" { (request_trace.token()) button { "Sign out" } } }
                }
                main #content { (body) }
            }
        }
    };
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    (status, headers, page.into_string()).into_response()
}

/// An error, as a person sees it.
pub(crate) struct Problem(Error);

type Page = Result<Response, Problem>;
type Fields = HashMap<String, String>;

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Problem(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        if self.0.code == tonic::Code::Unauthenticated {
            return axum::response::Redirect::to("/sign-in").into_response();
        }
        let body = html! { h1 { "That did not work" } p.card role="alert" { (self.0.message) } p { "Go back and try again, or return to the " a href="/" { "fleet" } "." } };
        layout(reply::status(&self.0), "Problem", "", None, body)
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn each(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A state, verdict or status in words. The colour only repeats them.
fn badge(value: &Value) -> Markup {
    let tone = match text(value) {
        "on_track" | "good" | "permanent" | "promising" | "PASS" | "verified" | "accepted" => {
            "good"
        }
        "needs_attention" | "recovering" | "stalled" | "warn" | "unproven" | "UNKNOWN"
        | "needs_decision" => "warn",
        "at_risk" | "no_signal" | "bad" | "pending_removal" | "MISMATCH" | "FAIL" | "returned"
        | "rejected" => "bad",
        _ => "",
    };
    html! { span.badge.(tone) { (text(value).replace('_', " ")) } }
}

/// To the minute.
fn when(time: &Value) -> String {
    text(time).get(..16).map_or("never".into(), |minute| {
        format!("{} UTC", minute.replace('T', " "))
    })
}

/// `path` with the query `fields`, in which `name` has `value` and the paging starts again.
fn link(path: &str, fields: &Fields, name: &str, value: &str) -> String {
    let kept = fields
        .iter()
        .map(|(a, b)| (a.as_str(), b.as_str()))
        .filter(|(other, _)| ![name, "page_token"].contains(other));
    format!(
        "{path}?{}",
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(kept.chain([(name, value)]))
            .finish()
    )
}

fn next_page(path: &str, fields: &Fields, page: &Value) -> Markup {
    let token = text(&page["next_page_token"]);
    html! { @if !token.is_empty() { p { a href=(link(path, fields, "page_token", token)) { "Next page" } } } }
}

/// A health's reason, with its signals' ids as words.
fn plain(reason: &Value) -> String {
    text(reason).replace('_', " ")
}
