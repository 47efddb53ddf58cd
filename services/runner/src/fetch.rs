//! Sends an HTTP request and reads the whole answer, up to a cap.

use muster_common::outbound::root_cause;
use reqwest::{Client, ClientBuilder, RequestBuilder, StatusCode, header::HeaderMap};

use crate::error::{CheckError, Result};

const MAX_BODY_MB: usize = 16;

/// An answer with its whole body.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Finishes a client that the outbound guard began.
pub fn build_client(builder: ClientBuilder) -> Result<Client> {
    builder
        .build()
        .map_err(|error| CheckError::transient(root_cause(error)))
}

/// Any status is an answer. The error is for a host that gave none, or too long a one.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    let mut response = request.send().await.map_err(host_unreachable)?;

    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(host_unreachable)? {
        body.extend(chunk);
        if body.len() > MAX_BODY_MB << 20 {
            return Err(CheckError::permanent(format!(
                "the answer is over the cap of {MAX_BODY_MB} MB"
            )));
        }
    }

    Ok(Response {
        status: response.status(),
        headers: response.headers().clone(),
        body,
    })
}

pub fn host_unreachable(error: reqwest::Error) -> CheckError {
    let cause = root_cause(error);
    CheckError::transient(format!("the host could not be reached: {cause}"))
}
