//! Drives Chromium over its debugging pipe. The browser has no network: we make its requests, through the guard.

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use muster_common::outbound::Guard;
use reqwest::Client;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Split};

use crate::{checks::http, error::CheckError, sandbox::Pipes};

pub struct Page {
    to: Box<dyn AsyncWrite + Unpin>,
    from: Split<BufReader<Box<dyn AsyncRead + Unpin>>>,
    session: Value,
    last_id: u64,
    guard: Guard,
    client: Client,
    /// Each ends in the request's id, and its answer or why there is none.
    requests: FuturesUnordered<LocalBoxFuture<'static, (Value, Result<Value, CheckError>)>>,
    /// Why the last request that failed did.
    pub failure: Option<CheckError>,
}

impl Page {
    pub async fn open(
        Pipes { to, from }: Pipes,
        guard: Guard,
        client: Client,
    ) -> Result<Self, CheckError> {
        let (from, requests) = (BufReader::new(from).split(0), FuturesUnordered::new());
        let mut page = Page {
            to,
            from,
            session: Value::Null,
            last_id: 0,
            guard,
            client,
            requests,
            failure: None,
        };
        let target = page
            .call("Target.createTarget", json!({"url": "about:blank"}))
            .await?;
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        page.session = page.call("Target.attachToTarget", attach).await?["sessionId"].take();
        page.call("Fetch.enable", json!({})).await?;
        Ok(page)
    }

    /// The result, which is null if the browser refused. The page's requests are served meanwhile.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value, CheckError> {
        let id = self.send(method, params).await?;
        loop {
            let (request, answer) = tokio::select! {
                Some(answered) = self.requests.next() => answered,
                message = self.from.next_segment() => {
                    let message = message?.ok_or_else(|| CheckError::transient("Chromium ended unexpectedly"))?;
                    let mut message: Value = serde_json::from_slice(&message).unwrap_or_default();
                    if message["id"] == id {
                        return Ok(message["result"].take());
                    }
                    if message["method"] == "Fetch.requestPaused" {
                        let (request, answer) = (message["params"]["requestId"].take(), message["params"]["request"].take());
                        let answer = fetch(self.guard.clone(), self.client.clone(), answer);
                        self.requests.push(answer.map(|answer| (request, answer)).boxed_local());
                    }
                    continue;
                }
            };
            let (method, mut params) = match answer {
                Ok(answer) => ("Fetch.fulfillRequest", answer),
                Err(trouble) => {
                    self.failure = Some(trouble);
                    ("Fetch.failRequest", json!({"errorReason": "Failed"}))
                }
            };
            params["requestId"] = request;
            self.send(method, params).await?;
        }
    }

    async fn send(&mut self, method: &str, params: Value) -> Result<u64, CheckError> {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.to.write_all(format!("{message}\0").as_bytes()).await?;
        Ok(self.last_id)
    }
}

/// A redirect goes back to the browser, whose next request is guarded in its turn.
async fn fetch(guard: Guard, client: Client, sent: Value) -> Result<Value, CheckError> {
    let url = sent["url"]
        .as_str()
        .unwrap_or_default()
        .parse()
        .map_err(CheckError::permanent)?;
    guard.check(&url).map_err(CheckError::permanent)?;
    let mut request = client.request(
        sent["method"]
            .as_str()
            .unwrap_or("GET")
            .parse()
            .map_err(CheckError::permanent)?,
        url,
    );
    for (name, value) in sent["headers"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !name.eq_ignore_ascii_case("accept-encoding"))
    {
        request = request.header(name, value.as_str().unwrap_or_default());
    }
    if let Some(body) = sent["postData"].as_str() {
        request = request.body(body.to_owned());
    }
    let (response, body) = http::fetch(request).await?;
    let headers = response.headers().iter().filter_map(|(name, value)| {
        Some(json!({"name": name.as_str(), "value": value.to_str().ok()?}))
    });
    let (code, body) = (response.status().as_u16(), BASE64_STANDARD.encode(body));
    Ok(
        json!({"responseCode": code, "responsePhrase": "-", "responseHeaders": Vec::from_iter(headers), "body": body}),
    )
}
