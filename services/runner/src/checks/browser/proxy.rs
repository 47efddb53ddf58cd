//! Makes a page's requests for it, through the outbound guard. The browser has no network.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_common::outbound::Guard;
use reqwest::{Client, RequestBuilder, redirect};

use super::protocol::{Header, PageRequest, PageResponse};
use crate::{
    error::{CheckError, Result},
    fetch::{self, Response},
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Proxy {
    guard: Guard,
    client: Client,
}

impl Proxy {
    pub fn new(guard: &Guard) -> Result<Self> {
        // A redirect goes back to the browser, whose next request is guarded in its turn.
        let client = guard
            .client()
            .redirect(redirect::Policy::none())
            .timeout(REQUEST_TIMEOUT);

        Ok(Proxy {
            guard: guard.clone(),
            client: fetch::build_client(client)?,
        })
    }

    pub async fn forward(&self, request: PageRequest) -> Result<PageResponse> {
        let request = self.guarded_request(request)?;
        let response = fetch::send(request).await?;
        Ok(page_response(response))
    }

    fn guarded_request(&self, from_page: PageRequest) -> Result<RequestBuilder> {
        let url = from_page.url.parse().map_err(CheckError::permanent)?;
        self.guard.check(&url).map_err(CheckError::permanent)?;
        let method = from_page.method.parse().map_err(CheckError::permanent)?;

        let mut request = self.client.request(method, url);
        for (name, value) in from_page.headers {
            // The body is handed to the browser as it comes, so it must come uncompressed.
            if !name.eq_ignore_ascii_case("accept-encoding") {
                request = request.header(name, value);
            }
        }
        if let Some(body) = from_page.post_data {
            request = request.body(body);
        }
        Ok(request)
    }
}

fn page_response(response: Response) -> PageResponse {
    let mut headers = Vec::new();
    for (name, value) in &response.headers {
        if let Ok(value) = value.to_str() {
            headers.push(Header {
                name: name.to_string(),
                value: value.into(),
            });
        }
    }

    PageResponse {
        response_code: response.status.as_u16(),
        // Chromium needs a phrase for a status that it does not know.
        response_phrase: "-",
        response_headers: headers,
        body: BASE64_STANDARD.encode(response.body),
    }
}
