//! `browser`: waits for a page to show something, in headless Chromium, and keeps a screenshot.

mod chromium;
mod devtools;
mod page;
mod protocol;
mod proxy;

use std::time::Duration;

use muster_proto::verification::v1::{BrowserCheck, EvidenceType, Obligation};
use tokio::time::{self, Instant, sleep};
use url::Url;

use self::{page::Page, proxy::Proxy};
use super::{
    context::{CheckContext, timeout_or},
    result::CheckResult,
};
use crate::{
    error::{CheckError, Result},
    evidence,
};

const DEFAULT_SELECTOR: &str = "body";

/// How long the page gets to show the text, unless the obligation says otherwise.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// How much longer the browser gets, to start, load the page and take the screenshot.
const TIMEOUT_GRACE: Duration = Duration::from_secs(60);

const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub async fn run(
    context: &CheckContext<'_>,
    obligation: &Obligation,
    check: &BrowserCheck,
) -> Result<CheckResult> {
    let url = context.url(&check.url)?;
    let timeout = timeout_or(obligation, DEFAULT_TIMEOUT);
    let script = chromium::launch_script(context.config, context.sandbox).await?;
    let proxy = Proxy::new(context.guard)?;

    let session = context.sandbox.with_pipes(&script, async |pipes| {
        let page = Page::open(pipes, proxy, &url).await?;
        inspect(page, &url, check, timeout).await
    });
    time::timeout(timeout + TIMEOUT_GRACE, session)
        .await
        .map_err(|_| CheckError::permanent("the browser stopped answering"))?
}

/// What the elements that the selector picks were showing. Each text has its white space collapsed.
enum Shown {
    /// The text of the first element that has what is expected.
    Expected(String),
    /// The text of the first element, when none has.
    Other(String),
    Nothing,
}

async fn inspect(
    mut page: Page,
    url: &Url,
    check: &BrowserCheck,
    timeout: Duration,
) -> Result<CheckResult> {
    let selector = check.selector.as_deref().unwrap_or(DEFAULT_SELECTOR);
    let shown = wait_for_text(&mut page, selector, check.contains(), timeout).await?;
    let result = evaluate(selector, url, &shown);

    let png = page.screenshot().await?;
    let screenshot = evidence::binary("screenshot.png", EvidenceType::Browser, url.as_str(), png);
    Ok(result.with_evidence(screenshot))
}

/// Reads the page again and again, until it shows the text or the time is up.
async fn wait_for_text(
    page: &mut Page,
    selector: &str,
    expected: &str,
    timeout: Duration,
) -> Result<Shown> {
    let deadline = Instant::now() + timeout;
    let expected = collapse_whitespace(expected);

    loop {
        let texts = page.visible_texts(selector).await?;
        let texts: Vec<_> = texts.iter().map(|text| collapse_whitespace(text)).collect();

        if !page.is_error_page()
            && let Some(text) = texts.iter().find(|text| text.contains(&expected))
        {
            return Ok(Shown::Expected(text.clone()));
        }
        if Instant::now() > deadline {
            let first = texts.into_iter().next();
            return Ok(first.map_or(Shown::Nothing, Shown::Other));
        }
        sleep(POLL_INTERVAL).await;
    }
}

fn evaluate(selector: &str, url: &Url, shown: &Shown) -> CheckResult {
    let mut result = match shown {
        Shown::Expected(_) => CheckResult::holds("The page shows what is expected."),
        Shown::Other(_) => {
            CheckResult::violated(format!("No visible {selector} shows the text expected."))
        }
        Shown::Nothing => CheckResult::violated(format!("The page has no visible {selector}.")),
    };

    let mut record = format!("{selector} at {url} shows:\n");
    if let Shown::Expected(text) | Shown::Other(text) = shown {
        record += text;
        result = result.with_observed(evidence::clip(text));
    }
    result.with_evidence(evidence::text(
        "text",
        EvidenceType::Browser,
        url.as_str(),
        record,
    ))
}

fn collapse_whitespace(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ")
}
