//! Signing in. The cookie holds the person's key, sealed, so any replica can open it and revoking the key ends it.

use std::{net::IpAddr, sync::Arc};

use aws_lc_rs::aead::{AES_256_GCM, Aad, Nonce, RandomizedNonceKey};
use axum::{
    extract::{FromRequest, Request, State},
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderMap, Method, StatusCode, header};
use maud::{Markup, html};
use muster_common::{Error, Result, auth};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{Fields, Page, Problem, layout};
use crate::{Gateway, body, caller};

const COOKIE: &str = "muster_session=";
const LASTS_SECONDS: i64 = 7 * 86_400;

/// A request from a person who is signed in. A form has passed the checks against forgery.
pub(crate) struct RequestTrace {
    gateway: Arc<Gateway>,
    key: String,
    address: IpAddr,
    form_token: String,
    /// From the query, or from the form. Empty ones are left out.
    pub(super) fields: Fields,
}

fn cipher(gateway: &Gateway) -> Result<RandomizedNonceKey> {
    RandomizedNonceKey::new(&AES_256_GCM, &gateway.cookie_key).map_err(Error::internal)
}

fn open(gateway: &Gateway, cookie: &str) -> Option<String> {
    let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(cookie).ok()?;
    let (nonce, sealed) = bytes.split_at_mut_checked(12)?;
    let plain = cipher(gateway)
        .ok()?
        .open_in_place(
            Nonce::try_assume_unique_for_key(nonce).ok()?,
            Aad::empty(),
            sealed,
        )
        .ok()?;
    let (until, key) = str::from_utf8(plain).ok()?.split_once(' ')?;
    (muster_common::now().timestamp() < until.parse().ok()?).then(|| key.into())
}

fn with_cookie(gateway: &Gateway, headers: &HeaderMap, key: Option<&str>) -> Result<Response> {
    let mut plain = format!(
        "{} {}",
        muster_common::now().timestamp() + LASTS_SECONDS,
        key.unwrap_or_default()
    )
    .into_bytes();
    let nonce = cipher(gateway)?
        .seal_in_place_append_tag(Aad::empty(), &mut plain)
        .map_err(Error::internal)?;
    let (value, age) = (
        BASE64_URL_SAFE_NO_PAD.encode([nonce.as_ref(), &plain[..]].concat()),
        key.map_or(0, |_| LASTS_SECONDS),
    );
    let secure = if gateway.base_url(headers).starts_with("https:") {
        "; Secure"
    } else {
        ""
    };
    let cookie = format!("{COOKIE}{value}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}");
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response())
}

/// A request_trace by whoever it may be, with no key yet.
async fn arrive(
    gateway: &Arc<Gateway>,
    request: Request,
) -> Result<(RequestTrace, http::request::Parts)> {
    let (parts, sent) = request.into_parts();
    let mut encoded = parts.uri.query().unwrap_or_default().as_bytes().to_vec();
    if parts.method == Method::POST {
        caller::same_origin(&parts.headers)?;
        let _place = gateway.load.admit()?;
        encoded = body::read(&gateway.load, &parts.headers, sent, 64 << 10)
            .await?
            .0
            .into();
    }
    let fields = form_urlencoded::parse(&encoded)
        .into_owned()
        .filter(|(_, value)| !value.is_empty())
        .collect();
    Ok((
        RequestTrace {
            gateway: gateway.clone(),
            key: String::new(),
            address: gateway.address(&parts)?,
            form_token: String::new(),
            fields,
        },
        parts,
    ))
}

impl FromRequest<Arc<Gateway>> for RequestTrace {
    type Rejection = Problem;

    async fn from_request(request: Request, gateway: &Arc<Gateway>) -> Result<Self, Problem> {
        let (request_trace, parts) = arrive(gateway, request).await?;
        let cookies = parts
            .headers
            .get_all(header::COOKIE)
            .into_iter()
            .flat_map(|line| line.to_str().unwrap_or_default().split(';'));
        let session = cookies
            .filter_map(|cookie| cookie.trim().strip_prefix(COOKIE))
            .find_map(|cookie| Some((cookie, open(gateway, cookie)?)));
        let (cookie, key) = session.ok_or_else(|| Error::unauthenticated("not signed in"))?;
        let form_token = hex::encode(auth::hash(&format!("form {cookie} {key}")));
        if parts.method == Method::POST
            && auth::hash(request_trace.field("token")) != auth::hash(&form_token)
        {
            return Err(Error::forbidden(
                "This form is not from your present session. Reload its page.",
            )
            .into());
        }
        Ok(RequestTrace {
            key,
            form_token,
            ..request_trace
        })
    }
}

impl RequestTrace {
    /// Calls with the person's own key, so a page can do nothing that the API would refuse them.
    pub(super) async fn call(&self, rpc: &str, request: Value) -> Result<Value> {
        let bearer = format!("Bearer {}", self.key)
            .parse()
            .map_err(|_| Error::unauthenticated("that is not a key"))?;
        let _place = self.gateway.load.admit()?;
        self.gateway
            .invoke(
                crate::rpc(rpc)?,
                &request,
                &HeaderMap::from_iter([(header::AUTHORIZATION, bearer)]),
                self.address,
            )
            .await
    }

    pub(super) fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    pub(super) fn token(&self) -> Markup {
        html! { input type="hidden" name="token" value=(self.form_token); }
    }

    pub(super) fn page(&self, title: &str, section: &str, body: Markup) -> Page {
        Ok(layout(StatusCode::OK, title, section, Some(self), body))
    }
}

fn form(status: StatusCode, problem: Option<&str>) -> Response {
    let body = html! {
        h1 { "Sign in" }
        div.card {
            @if let Some(problem) = problem { p role="alert" { span.badge.bad { "Refused" } " " (problem) } }
            form method="post" action="/sign-in" { label { "Your key" input type="password" name="key" required autofocus; } button.main { "Sign in" } }
            p.soft { "Use a person's key. " code { "muster up" } " prints a link that signs you in, and an admin makes more keys with " code { "POST /api/v1/keys" } "." }
            p.soft { "Are you an agent? Read " a href="/skill.md" { "/skill.md" } "." }
        }
    };
    layout(status, "Sign in", "", None, body)
}

pub(super) async fn welcome(State(gateway): State<Arc<Gateway>>, request: Request) -> Page {
    let (request_trace, parts) = arrive(&gateway, request).await?;
    let Some(token) = request_trace.fields.get("link") else {
        return Ok(form(StatusCode::OK, None));
    };
    match gateway.sign_in_link.lock().ok().and_then(|mut link| {
        link.take_if(|link| auth::hash(link.token.expose_secret()) == auth::hash(token))
    }) {
        Some(link) => Ok(with_cookie(
            &gateway,
            &parts.headers,
            Some(link.key.expose_secret()),
        )?),
        None => Ok(form(
            StatusCode::FORBIDDEN,
            Some("That link has been used, or is from an earlier start."),
        )),
    }
}

pub(super) async fn sign_in(State(gateway): State<Arc<Gateway>>, request: Request) -> Page {
    let (request_trace, parts) = arrive(&gateway, request).await?;
    let request_trace = RequestTrace {
        key: request_trace.field("key").trim().into(),
        ..request_trace
    };
    match request_trace
        .call("GetInbox", json!({"page_size": 1}))
        .await
    {
        Ok(_) => Ok(with_cookie(
            &gateway,
            &parts.headers,
            Some(&request_trace.key),
        )?),
        Err(error) => Ok(form(crate::reply::status(&error), Some(&error.message))),
    }
}

pub(super) async fn sign_out(headers: HeaderMap, request_trace: RequestTrace) -> Page {
    Ok(with_cookie(&request_trace.gateway, &headers, None)?)
}
