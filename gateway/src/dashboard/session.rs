//! The extractors for requests from a person who is signed in.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use http::request::Parts;
use maud::Markup;
use muster_common::{Error, Result};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    client::Client,
    components::form::FormToken,
    extract::PostedForm,
    layout::{Page, Section},
    problem::Problem,
    state::Dashboard,
};

/// A person who is signed in. A handler for a form gets theirs from [`SessionForm`].
pub struct Session {
    pub client: Client,
    pub form_token: FormToken,
}

impl Session {
    fn open(dashboard: &Dashboard, parts: &Parts) -> Result<Self> {
        let address = dashboard.gateway.client_address(parts)?;
        let cookie = dashboard
            .cookies
            .open(&parts.headers, muster_common::now())
            .ok_or_else(|| Error::unauthenticated("not signed in"))?;

        Ok(Session {
            client: Client::new(dashboard.gateway.clone(), cookie.key.into(), address),
            form_token: FormToken::new(cookie.form_token),
        })
    }

    /// A page for this person, with the button that signs them out.
    pub fn page(&self, section: Section, title: &str, content: Markup) -> Page {
        Page::new(title, content)
            .in_section(section)
            .with_sign_out(self.form_token.clone())
    }
}

impl FromRequestParts<Arc<Dashboard>> for Session {
    type Rejection = Problem;

    async fn from_request_parts(
        parts: &mut Parts,
        dashboard: &Arc<Dashboard>,
    ) -> Result<Self, Problem> {
        // This extractor cannot see a form's token, so it must not serve a request that changes
        // anything.
        if !parts.method.is_safe() {
            return Err(Error::internal("a form's handler must take a SessionForm").into());
        }
        Ok(Session::open(dashboard, parts)?)
    }
}

/// A form from a person who is signed in, which has passed the checks against forgery.
pub struct SessionForm<T> {
    pub session: Session,
    pub form: T,
}

#[derive(Deserialize)]
struct TokenField {
    #[serde(default)]
    token: String,
}

impl<T: DeserializeOwned> FromRequest<Arc<Dashboard>> for SessionForm<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, dashboard: &Arc<Dashboard>) -> Result<Self, Problem> {
        let posted = PostedForm::from_request(request, dashboard).await?;
        let session = Session::open(dashboard, &posted.parts)?;

        let TokenField { token } = posted.fields().await?;
        if !session.form_token.matches(&token) {
            let message = "This form is not from your present session. Reload its page.";
            return Err(Error::forbidden(message).into());
        }

        let form = posted.fields().await?;
        Ok(SessionForm { session, form })
    }
}
