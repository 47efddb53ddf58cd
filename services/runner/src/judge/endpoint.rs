//! Calls the model's endpoint, and waits when that asks it to.

use std::time::{Duration, SystemTime};

use muster_common::outbound::Guard;
use muster_suites::text::first_chars;
use reqwest::{Client, StatusCode, Url, header::RETRY_AFTER, redirect};
use tokio::time::{sleep, timeout};

use super::{prompt::ChatRequest, reply};
use crate::{
    config::Model,
    error::{CheckError, Result},
    fetch::{self, Response},
};

/// How many times one question is put again to an endpoint that is busy.
const MAX_RETRIES: u32 = 4;
/// The pause after a first refusal that names none. Each later one is twice as long.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// The most that one question waits, in all its pauses.
const MAX_WAIT: Duration = Duration::from_secs(300);

/// How much of an endpoint's own account of an error is passed on.
const MAX_CAUSE_CHARS: usize = 500;

pub struct Endpoint<'a> {
    model: &'a Model,
    url: Url,
    client: Client,
}

impl<'a> Endpoint<'a> {
    pub fn new(model: &'a Model, guard: &Guard) -> anyhow::Result<Self> {
        let base_url = model.url.trim_end_matches('/');
        let url = format!("{base_url}/chat/completions").parse()?;
        guard.check(&url)?;

        let client = guard.client().redirect(redirect::Policy::none()).build()?;
        Ok(Endpoint { model, url, client })
    }

    /// Returns the text of the model's message.
    pub async fn ask(&self, request: &ChatRequest<'_>) -> Result<String> {
        let mut response = self.post(request).await?;
        let mut time_left = MAX_WAIT;

        for retries in 0..MAX_RETRIES {
            let Some(pause) = pause_after(&response, retries).filter(|pause| *pause <= time_left)
            else {
                break;
            };
            time_left -= pause;
            sleep(pause).await;
            response = self.post(request).await?;
        }

        // Some gateways answer 200 with an error in the body.
        let message = reply::message_text(&response.body);
        if !response.status.is_success() || message.is_empty() {
            return Err(self.failure(&response));
        }
        Ok(message)
    }

    async fn post(&self, body: &ChatRequest<'_>) -> Result<Response> {
        let mut request = self.client.post(self.url.clone()).json(body);
        if let Some(key) = &self.model.api_key {
            request = request.bearer_auth(key);
        }

        let seconds = self.model.timeout_seconds;
        let answered = timeout(Duration::from_secs(seconds), fetch::send(request)).await;
        answered.map_err(|_| {
            CheckError::transient(format!(
                "the model did not answer in {seconds} s; raise timeout_seconds under [judge]"
            ))
        })?
    }

    fn failure(&self, response: &Response) -> CheckError {
        let mut cause = reply::error_text(&response.body);
        if let Some(key) = self.model.api_key.as_ref().filter(|key| !key.is_empty()) {
            cause = cause.replace(key, "[hidden]");
        }

        let mut message = format!("the model's endpoint answered {}", response.status);
        if response.status.is_success() {
            message += " with no message";
        }
        if !cause.is_empty() {
            message += &format!(": {}", first_chars(&cause, MAX_CAUSE_CHARS));
        }
        CheckError::transient(message)
    }
}

/// How long to wait before asking again, if the answer is that the endpoint is busy.
fn pause_after(response: &Response, retries: u32) -> Option<Duration> {
    let header = response.headers.get(RETRY_AFTER);
    let asked = header.and_then(|value| parse_retry_after(value.to_str().ok()?, SystemTime::now()));

    match response.status {
        StatusCode::TOO_MANY_REQUESTS => Some(asked.unwrap_or(FIRST_PAUSE * 2_u32.pow(retries))),
        status if status.is_server_error() => asked,
        _ => None,
    }
}

/// `Retry-After` is a number of seconds, or a date.
fn parse_retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = httpdate::parse_http_date(value).ok()?;
    Some(date.duration_since(now).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        let millis = |value| parse_retry_after(value, now).map(|pause| pause.as_millis());

        assert_eq!(millis("2"), Some(2000));
        assert_eq!(millis("0.5"), Some(500));
        assert_eq!(millis("Thu, 01 Jan 1970 00:01:30 GMT"), Some(30_000));
        assert_eq!(millis("Thu, 01 Jan 1970 00:00:30 GMT"), Some(0));
        assert_eq!(millis("-1"), None);
        assert_eq!(millis("soon"), None);
    }
}
