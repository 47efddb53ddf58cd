//! Signing in, with a key or with the link that works once, and signing out.

use std::sync::Arc;

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use http::StatusCode;
use maud::html;
use muster_proto::ingest::v1::GetInboxRequest;
use secrecy::ExposeSecret;
use serde::Deserialize;

use crate::{
    dashboard::{
        client::Client,
        extract::{PageQuery, PostedForm},
        layout::Page,
        problem::Problem,
        session::SessionForm,
        state::Dashboard,
    },
    reply,
};

#[derive(Deserialize)]
pub struct SignInQuery {
    /// The token of the sign-in link.
    #[serde(default)]
    link: String,
}

#[derive(Deserialize)]
struct SignInForm {
    #[serde(default)]
    key: String,
}

#[derive(Deserialize)]
pub struct SignOutForm {}

/// Shows the form, or follows the sign-in link.
pub async fn show(
    State(dashboard): State<Arc<Dashboard>>,
    PageQuery(query): PageQuery<SignInQuery>,
) -> Response {
    if query.link.is_empty() {
        return page(None).into_response();
    }

    match dashboard.redeem_link(&query.link) {
        Some(key) => start_session(&dashboard, key.expose_secret()),
        None => {
            let reason = "That link has been used, or is from an earlier start.";
            (StatusCode::FORBIDDEN, page(Some(reason))).into_response()
        }
    }
}

pub async fn sign_in(
    State(dashboard): State<Arc<Dashboard>>,
    posted: PostedForm,
) -> Result<Response, Problem> {
    let form: SignInForm = posted.fields().await?;
    let key = form.key.trim();
    let address = dashboard.gateway.client_address(&posted.parts)?;
    let client = Client::new(dashboard.gateway.clone(), key.into(), address);

    // Only a person's key can read the inbox.
    let probe = GetInboxRequest {
        page_size: 1,
        ..GetInboxRequest::default()
    };
    Ok(match client.call(probe).await {
        Ok(_inbox) => start_session(&dashboard, key),
        Err(error) => (reply::http_status(&error), page(Some(&error.message))).into_response(),
    })
}

pub async fn sign_out(
    State(dashboard): State<Arc<Dashboard>>,
    _form: SessionForm<SignOutForm>,
) -> Response {
    (dashboard.cookies.end(), Redirect::to("/")).into_response()
}

fn start_session(dashboard: &Dashboard, key: &str) -> Response {
    let cookie = dashboard.cookies.start(key, muster_common::now());
    (cookie, Redirect::to("/")).into_response()
}

/// The form, with the reason why the last attempt was refused, if it was.
fn page(refusal: Option<&str>) -> Page {
    let content = html! {
        h1 { "Sign in" }
        div.card {
            @if let Some(reason) = refusal {
                p role="alert" {
                    span.badge.bad { "Refused" }
                    " " (reason)
                }
            }
            form method="post" action="/sign-in" {
                label {
                    "Your key"
                    input type="password" name="key" required autofocus;
                }
                button.main { "Sign in" }
            }
            p.soft {
                "Use a person's key. "
                code { "muster up" }
                " prints a link that signs you in, and an admin makes more keys with "
                code { "POST /api/v1/keys" }
                "."
            }
            p.soft {
                "Are you an agent? Read "
                a href="/skill.md" { "/skill.md" }
                "."
            }
        }
    };
    Page::new("Sign in", content)
}
