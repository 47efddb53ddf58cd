//! `http`: asks a URL, and goes on asking until the timeout if the obligation sets one.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use muster_proto::{
    scalar,
    verification::v1::{EvidenceType, HttpCheck, Obligation, Outcome},
};
use reqwest::{Client, StatusCode, Url, redirect};
use serde_json::Value;
use tokio::time::Instant;

use super::{
    charset,
    context::{CheckContext, timeout_or},
    expected,
    result::CheckResult,
};
use crate::{
    config::{Config, HttpCredential},
    error::{CheckError, Result},
    evidence, fetch, output,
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

    let mut body = charset::body_text(&response);
    if let Some(credential) = credential {
        body = redact(&body, credential);
    }

    let result = evaluate(check, url, response.status, &body);
    match host_trouble(check, response.status) {
        Some(error) => Err(CheckError {
            evidence: result.evidence,
            ..error
        }),
        None => Ok(result),
    }
}

/// An answer that is about the host or the runner's standing with it, and not about the work.
///
/// A check that names the commit or sends a credential is taken to read a CI system. Any other
/// reads the work itself, whose server errors are the agent's to mend.
fn host_trouble(check: &HttpCheck, status: StatusCode) -> Option<CheckError> {
    if is_expected_status(check, status) {
        return None;
    }
    let reads_ci = check.credential.is_some() || check.url.contains("{commit}");
    let is_refusal = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);

    let code = status.as_u16();
    if status == StatusCode::TOO_MANY_REQUESTS || (reads_ci && status.is_server_error()) {
        let message = format!("the host answered {code}, which says nothing about the work");
        Some(CheckError::transient(message))
    } else if check.credential.is_some() && status.is_redirection() {
        let message = format!("the host answered {code}, and a credential follows no redirect");
        Some(CheckError::permanent(message))
    } else if reads_ci && is_refusal {
        let message = format!("the host answered {code}: it wants a credential that it accepts");
        Some(CheckError::permanent(message))
    } else {
        None
    }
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

#[cfg(test)]
mod tests {
    use std::{cell::Cell, future};

    use super::*;

    fn result_of(check: &HttpCheck, status: StatusCode, body: &str) -> CheckResult {
        let url = "https://example.com/".parse().unwrap();
        evaluate(check, &url, status, body)
    }

    fn at_least_5_jobs() -> HttpCheck {
        HttpCheck {
            json_pointer: Some("/jobs".into()),
            at_least: Some(5.0),
            ..HttpCheck::default()
        }
    }

    fn config_with_credential() -> Config {
        let toml = "[http.ci]\norigin = 'https://ci.example.com'\nvalue = 'Bearer t0ken'";
        Config::parse(toml).unwrap()
    }

    #[test]
    fn any_success_is_expected_unless_a_status_is_named() {
        let any = HttpCheck::default();
        let gone = HttpCheck {
            status: Some(410),
            ..HttpCheck::default()
        };

        assert!(is_expected_status(&any, StatusCode::NO_CONTENT));
        assert!(!is_expected_status(&any, StatusCode::GONE));
        assert!(is_expected_status(&gone, StatusCode::GONE));
        assert!(!is_expected_status(&gone, StatusCode::OK));
    }

    #[test]
    fn the_value_at_the_pointer_is_compared_and_observed() {
        let result = result_of(&at_least_5_jobs(), StatusCode::OK, r#"{"jobs": 4}"#);

        assert_eq!(result.detail, "The value is not as expected.");
        assert_eq!(result.observed, Some(4.0.into()));
    }

    #[test]
    fn a_wrong_status_and_a_missing_value_are_both_named() {
        let result = result_of(&at_least_5_jobs(), StatusCode::NOT_FOUND, "<html>");

        assert_eq!(
            result.detail,
            "It answered 404. The answer has no such JSON value."
        );
    }

    #[test]
    fn a_body_that_is_only_searched_is_not_observed() {
        let check = HttpCheck {
            contains: Some("Pricing".into()),
            ..HttpCheck::default()
        };

        let result = result_of(&check, StatusCode::OK, "<h1>Pricing</h1>");

        assert_eq!(result.outcome, Some(Outcome::Holds));
        assert_eq!(result.observed, None);
    }

    #[test]
    fn a_credential_is_found_only_for_its_own_origin() {
        let config = config_with_credential();
        let is_found = |url: &str| find_credential(&config, "ci", &url.parse().unwrap()).is_ok();

        assert!(is_found("https://ci.example.com/builds/7"));
        assert!(!is_found("http://ci.example.com/builds/7"));
        assert!(!is_found("https://ci.example.com:8443/builds/7"));
    }

    #[test]
    fn a_credential_that_is_echoed_is_hidden() {
        let config = config_with_credential();

        assert_eq!(redact("got t0ken", &config.http["ci"]), "got [hidden]");
    }

    #[tokio::test(start_paused = true)]
    async fn polling_makes_no_attempt_after_the_deadline() {
        let attempts = Cell::new(0);
        let deadline = Instant::now() + Duration::from_secs(4);

        let result = poll_until_it_holds(deadline, || {
            attempts.set(attempts.get() + 1);
            future::ready(Ok(CheckResult::violated("Not yet.")))
        })
        .await;

        // They start after 0, 1, 2.2 and 3.64 seconds.
        assert_eq!(attempts.get(), 4);
        assert_eq!(result.outcome, Some(Outcome::Violated));
    }

    #[tokio::test(start_paused = true)]
    async fn polling_goes_on_after_an_error_and_ends_when_the_check_holds() {
        let attempts = Cell::new(0);
        let deadline = Instant::now() + Duration::from_secs(600);

        let result = poll_until_it_holds(deadline, || {
            attempts.set(attempts.get() + 1);
            future::ready(match attempts.get() {
                1 => Err(CheckError::transient("refused")),
                _ => Ok(CheckResult::holds("It is up.")),
            })
        })
        .await;

        assert_eq!(attempts.get(), 2);
        assert_eq!(result.outcome, Some(Outcome::Holds));
    }
}
