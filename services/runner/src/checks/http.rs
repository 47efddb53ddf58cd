//! `http`: asks a URL, and goes on asking until the timeout if the obligation sets one.

use std::time::Duration;

use muster_common::outbound::root_cause;
use muster_proto::{
    scalar,
    verification::v1::{EvidenceType, HttpCheck, Obligation, Outcome},
};
use reqwest::{RequestBuilder, Response, Url, redirect::Policy};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{CheckContext, CheckError, CheckResult, clipped, equals, evidence, timeout};
use crate::output::Output;

const MAX_BODY_BYTES: usize = 16 << 20;
const PAUSE: Duration = Duration::from_secs(1);

impl CheckContext<'_> {
    pub(super) fn url(&self, template: &str) -> Result<Url, CheckError> {
        let url = template
            .replace("{commit}", self.commit)
            .parse()
            .map_err(CheckError::permanent)?;
        self.runner
            .guard
            .check(&url)
            .map_err(CheckError::permanent)?;
        Ok(url)
    }
}

pub async fn check(
    context: &CheckContext<'_>,
    check: &HttpCheck,
    obligation: &Obligation,
) -> Result<CheckResult, CheckError> {
    let (url, patience) = (
        context.url(&check.url)?,
        Instant::now() + timeout(obligation, 0),
    );
    let named = |name| {
        context.runner.config.http.get(name).ok_or_else(|| {
            CheckError::permanent(format!("this runner has no credential named {name}"))
        })
    };
    let credential = check.credential.as_ref().map(named).transpose()?;
    if credential.is_some_and(|credential| {
        Url::parse(&credential.origin).map(|origin| origin.origin()) != Ok(url.origin())
    }) {
        return Err(CheckError::permanent(
            "the credential is bound to another host",
        ));
    }
    let mut client = context
        .runner
        .guard
        .client()
        .timeout(timeout(obligation, 30).min(Duration::from_secs(30)));
    if credential.is_some() {
        // A redirect could take the credential elsewhere.
        client = client.redirect(Policy::none());
    }
    let client = client
        .build()
        .map_err(|error| CheckError::transient(root_cause(error)))?;
    let mut pause = PAUSE;
    loop {
        let request = credential
            .iter()
            .fold(client.get(url.clone()), |request, credential| {
                request.header(
                    credential.header.as_deref().unwrap_or("authorization"),
                    &credential.value,
                )
            });
        let found = fetch(request).await.map(|(response, body)| {
            let secret =
                credential.and_then(|credential| credential.value.split_whitespace().last());
            let body = String::from_utf8_lossy(&body);
            weigh(
                check,
                &url,
                response.status().as_u16(),
                &secret.map_or(body.to_string(), |secret| body.replace(secret, "[hidden]")),
            )
        });
        if found
            .as_ref()
            .is_ok_and(|found| found.outcome == Some(Outcome::Holds))
            || Instant::now() + pause > patience
        {
            return found;
        }
        sleep(pause).await;
        pause = pause.mul_f64(1.2).min(15 * PAUSE);
    }
}

pub async fn fetch(request: RequestBuilder) -> Result<(Response, Vec<u8>), CheckError> {
    let unreachable = |error| {
        CheckError::transient(format!(
            "the host could not be reached: {}",
            root_cause(error)
        ))
    };
    let (mut response, mut body) = (request.send().await.map_err(unreachable)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend(chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err(CheckError::permanent(format!(
                "the answer is over the cap of {} MB",
                MAX_BODY_BYTES >> 20
            )));
        }
    }
    Ok((response, body))
}

fn weigh(check: &HttpCheck, url: &Url, status: u16, body: &str) -> CheckResult {
    let value = match &check.json_pointer {
        Some(pointer) => serde_json::from_str::<Value>(body.trim_start_matches('\u{feff}'))
            .ok()
            .and_then(|json| json.pointer(pointer).cloned()),
        None => Some(body.into()),
    };
    let seen = value.as_ref().map(|value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from)
    });
    let unmet = seen.as_deref().is_none_or(|seen| {
        check
            .equals
            .as_ref()
            .is_some_and(|wanted| !equals(seen, wanted))
            || !seen.contains(check.contains())
            || check
                .at_least
                .is_some_and(|least| !seen.trim().parse().is_ok_and(|seen: f64| seen >= least))
    });
    let problems = [
        check
            .status
            .map_or(status / 100 != 2, |wanted| wanted != i32::from(status))
            .then(|| format!("It answered {status}.")),
        unmet.then(|| {
            if seen.is_some() {
                "The value is not as expected."
            } else {
                "The answer has no such JSON value."
            }
            .into()
        }),
    ];
    let is_compared =
        check.json_pointer.is_some() || check.equals.is_some() || check.at_least.is_some();
    let observed: Option<scalar::Value> = match (&value, &seen) {
        (Some(Value::Number(number)), _) => number.as_f64().map(Into::into),
        (_, Some(seen)) if is_compared => Some(clipped(seen.trim()).into()),
        _ => None,
    };
    let mut exchange = Output::default();
    exchange.push(format!("GET {url}\n{status}\n\n{body}").as_bytes());
    let found = CheckResult::unless(
        problems.into_iter().flatten().collect(),
        format!("It answered {status}, as expected."),
    );
    CheckResult { observed, ..found }.with(evidence(
        "response",
        EvidenceType::Api,
        url.as_str(),
        exchange.text(),
    ))
}
