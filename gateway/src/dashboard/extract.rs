//! axum's `Query` and `Form`, with the gateway's guards, and with refusals that are pages.

use std::sync::Arc;

use axum::{
    Form,
    extract::{FromRequest, FromRequestParts, Query, Request},
};
use bytes::Bytes;
use http::{HeaderValue, Method, header::CONTENT_TYPE, request::Parts};
use muster_common::{Error, Result, load::Sender};
use serde::de::DeserializeOwned;

use super::{problem::Problem, state::Dashboard};
use crate::body;

const MAX_FORM_BYTES: usize = 64 << 10;

/// The query of a page's URL.
pub struct PageQuery<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for PageQuery<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _state: &S) -> Result<Self, Problem> {
        let Query(query) = Query::try_from_uri(&parts.uri).map_err(unreadable)?;
        Ok(PageQuery(query))
    }
}

/// A form that was posted from this origin, by someone who may not be signed in.
pub struct PostedForm {
    pub parts: Parts,
    body: Bytes,
}

impl FromRequest<Arc<Dashboard>> for PostedForm {
    type Rejection = Problem;

    /// Reads the body as the API does: within the limits on load, size and time.
    async fn from_request(request: Request, dashboard: &Arc<Dashboard>) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        let gateway = &dashboard.gateway;
        gateway.origins.check(&parts.headers)?;

        let sender = Sender::new(gateway.client_address(&parts)?, &parts.headers);
        let mut received = body::receive(&gateway.load, &sender, body, MAX_FORM_BYTES).await?;
        let body = received.decompress(&parts.headers)?;
        Ok(PostedForm { parts, body })
    }
}

impl PostedForm {
    /// Reads the fields that `T` has, whatever content type the request declared.
    pub async fn fields<T: DeserializeOwned>(&self) -> Result<T> {
        let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
        let mut request = Request::new(self.body.clone().into());
        *request.method_mut() = Method::POST;
        request.headers_mut().insert(CONTENT_TYPE, form_type);

        let Form(fields) = Form::from_request(request, &()).await.map_err(unreadable)?;
        Ok(fields)
    }
}

fn unreadable(rejection: impl std::fmt::Display) -> Error {
    Error::invalid("", format_args!("cannot be read: {rejection}"))
}
