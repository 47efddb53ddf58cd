//! `http`: asks a URL, and goes on asking until the timeout if the obligation sets one.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use muster_proto::{
    scalar,
    verification::v1::{EvidenceType, HttpCheck, Obligation, Outcome},
};
use reqwest::{Client, StatusCode, Url, header::CONTENT_TYPE, redirect};
use serde_json::Value;
use tokio::time::Instant;

use super::{
    context::{CheckContext, timeout_or},
    expected,
    result::CheckResult,
};
use crate::{
    config::{Config, HttpCredential},
    error::{CheckError, Result},
    evidence,
    fetch::{self, Response},
    output, text,
};

const MAX_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// The pauses between one request and the next.
const POLL_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(1))
    .with_factor(1.2)
    .with_max_delay(Duration::from_secs(15))
    .without_max_times();

const DEFAULT_CREDENTIAL_HEADER: &str = "authorization";

pub async fn run(
    context: &CheckContext<'_>,
    obligation: &Obligation,
    check: &HttpCheck,
) -> Result<CheckResult> {
    let url = context.url(&check.url)?;
    let deadline = Instant::now() + timeout_or(obligation, Duration::ZERO);
    let credential = match &check.credential {
        Some(name) => Some(find_credential(context.config, name, &url)?),
        None => None,
    };

    let request_timeout = timeout_or(obligation, MAX_REQUEST_TIMEOUT).min(MAX_REQUEST_TIMEOUT);
    let mut client = context.guard.client().timeout(request_timeout);
    if credential.is_some() {
        // A redirect could take the credential elsewhere.
        client = client.redirect(redirect::Policy::none());
    }
    let client = fetch::build_client(client)?;

    let attempt = || ask(&client, &url, credential, check);
    Ok(poll_until_it_holds(deadline, attempt).await)
}

/// The credential with this name, if it may be sent to `url`.
fn find_credential<'a>(config: &'a Config, name: &str, url: &Url) -> Result<&'a HttpCredential> {
    let Some(credential) = config.http.get(name) else {
        return Err(CheckError::permanent(format!(
            "this runner has no credential named {name}"
        )));
    };

    let bound_to = Url::parse(&credential.origin);
    if !bound_to.is_ok_and(|bound_to| bound_to.origin() == url.origin()) {
        return Err(CheckError::permanent(
            "the credential is bound to another host",
        ));
    }
    Ok(credential)
}

/// Makes attempts until one holds, or the next would start after `deadline`. Returns the last.
async fn poll_until_it_holds<F>(deadline: Instant, attempt: impl Fn() -> F) -> CheckResult
where
    F: Future<Output = Result<CheckResult>>,
{
    let holds = || async {
        let result = attempt().await.unwrap_or_else(CheckResult::from);
        match result.outcome {
            Some(Outcome::Holds) => Ok(result),
            _ => Err(result),
        }
    };

    let (Ok(last) | Err(last)) = holds
        .retry(POLL_BACKOFF)
        .adjust(|_, delay| delay.filter(|delay| Instant::now() + *delay <= deadline))
        .await;
    last
}

async fn ask(
    client: &Client,
    url: &Url,
    credential: Option<&HttpCredential>,
    check: &HttpCheck,
) -> Result<CheckResult> {
    let mut request = client.get(url.clone());
    if let Some(credential) = credential {
        let header = credential.header.as_deref();
        request = request.header(
            header.unwrap_or(DEFAULT_CREDENTIAL_HEADER),
            &credential.value,
        );
    }
    let response = fetch::send(request).await?;

    let mut body = body_text(&response)?;
    if let Some(credential) = credential {
        body = redact(&body, credential);
    }
    Ok(evaluate(check, url, response.status, &body))
}

fn body_text(response: &Response) -> Result<String> {
    let content_type = response.headers.get(CONTENT_TYPE);
    let charset = content_type.and_then(|value| declared_charset(value.to_str().ok()?));

    match text::decode(&response.body, charset) {
        Ok(body) => Ok(body.into_owned()),
        Err(problem) => Err(CheckError::permanent(format!(
            "the answer cannot be read: {problem}"
        ))),
    }
}

/// The `charset` parameter of a `Content-Type`.
fn declared_charset(content_type: &str) -> Option<&str> {
    let (_, charset) = content_type
        .split(';')
        .filter_map(|parameter| parameter.trim().split_once('='))
        .find(|(name, _)| name.eq_ignore_ascii_case("charset"))?;
    Some(charset.trim_matches('"'))
}

/// Keeps a credential that the host echoes out of the evidence. The secret is the credential's last
/// word, as in `Bearer <secret>`.
fn redact(body: &str, credential: &HttpCredential) -> String {
    match credential.value.split_whitespace().last() {
        Some(secret) => body.replace(secret, "[hidden]"),
        None => body.into(),
    }
}

fn evaluate(check: &HttpCheck, url: &Url, status: StatusCode, body: &str) -> CheckResult {
    let code = status.as_u16();
    let value = select_value(check, body);

    let mut problems = Vec::new();
    if !is_expected_status(check, status) {
        problems.push(format!("It answered {code}."));
    }
    match &value {
        Some(value) if is_expected_value(check, &as_text(value)) => {}
        Some(_) => problems.push("The value is not as expected.".into()),
        None => problems.push("The answer has no such JSON value.".into()),
    }

    let summary = format!("It answered {code}, as expected.");
    let mut result = CheckResult::from_problems(&problems, summary);
    result.observed = value.and_then(|value| observed(check, &value));
    result.with_evidence(evidence::text(
        "response",
        EvidenceType::Api,
        url.as_str(),
        output::trim(&format!("GET {url}\n{code}\n\n{body}")),
    ))
}

/// The value that the check is about: the one at its `json_pointer`, or else the whole body.
fn select_value(check: &HttpCheck, body: &str) -> Option<Value> {
    let Some(pointer) = &check.json_pointer else {
        return Some(body.into());
    };

    let json: Value = serde_json::from_str(body).ok()?;
    json.pointer(pointer).cloned()
}

/// A string without its quotes, and any other value as JSON.
fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn is_expected_status(check: &HttpCheck, status: StatusCode) -> bool {
    match check.status {
        Some(wanted) => wanted == i32::from(status.as_u16()),
        None => status.is_success(),
    }
}

fn is_expected_value(check: &HttpCheck, seen: &str) -> bool {
    let is_equal = |wanted| expected::equals(seen, wanted);
    let is_at_least = |least| seen.trim().parse().is_ok_and(|number: f64| number >= least);

    check.equals.as_ref().is_none_or(is_equal)
        && seen.contains(check.contains())
        && check.at_least.is_none_or(is_at_least)
}

/// The value that was compared. A body that was only searched is not one.
fn observed(check: &HttpCheck, value: &Value) -> Option<scalar::Value> {
    let is_compared =
        check.json_pointer.is_some() || check.equals.is_some() || check.at_least.is_some();

    match value {
        Value::Number(number) => number.as_f64().map(scalar::Value::from),
        _ if is_compared => Some(evidence::clip(as_text(value).trim()).into()),
        _ => None,
    }
}
