//! `browser`: waits for a page to show something, in headless Chromium, and keeps a screenshot.

mod devtools;

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_common::outbound::root_cause;
use muster_proto::verification::v1::{BrowserCheck, Evidence, EvidenceType, Obligation};
use reqwest::{Url, redirect::Policy};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use self::devtools::Page;
use super::{CheckContext, CheckError, CheckResult, clipped, evidence, timeout};
use crate::sandbox::Launch;

/// Without a sandbox of ours, the dead proxy is what keeps its workers and sockets off the network.
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-quic --disable-crash-reporter --window-size=1280,900 \
                     --proxy-server=http://proxy.invalid:9 '--proxy-bypass-list=<-loopback>' '--host-resolver-rules=MAP * ~NOTFOUND'";

/// Gives the text of each visible element that the selector picks.
const LOOK: &str = "selector => [...document.querySelectorAll(selector)]
    .filter(element => element.checkVisibility({visibilityProperty: true, opacityProperty: true}))
    .slice(0, 1000).map(element => (element.innerText ?? element.textContent).slice(0, 100000).toWellFormed())";

pub async fn check(
    context: &CheckContext<'_>,
    check: &BrowserCheck,
    obligation: &Obligation,
) -> Result<CheckResult, CheckError> {
    let (runner, url, patience) = (
        context.runner,
        context.url(&check.url)?,
        timeout(obligation, 10),
    );
    // Looked for where it will run, which may be another container.
    let program = match &runner.config.chromium {
        Some(program) => format!("'{}'", program.display().to_string().replace('\'', r"'\''")),
        None => "chromium || command -v chromium-browser || command -v google-chrome".into(),
    };
    let find = format!("command -v {program}");
    if runner
        .sandbox
        .run(Launch {
            script: &find,
            timeout: Duration::from_secs(30),
            ..Launch::default()
        })
        .await?
        .exit
        != Ok(0)
    {
        return Err(CheckError::permanent(
            "this runner has no Chromium that checks can see",
        ));
    }
    // Chromium's own sandbox cannot start inside ours, or as root.
    let own_sandbox =
        if runner.sandbox.isolation() == "process" && !nix::unistd::Uid::effective().is_root() {
            ""
        } else {
            "--no-sandbox"
        };
    let script = format!(
        "exec \"$({find})\" {FLAGS} {own_sandbox} --user-data-dir=\"$HOME/profile\" 3<&0 4>&1 >/dev/null 2>&1"
    );

    let client = runner
        .guard
        .client()
        .redirect(Policy::none())
        .timeout(Duration::from_secs(30))
        .build();
    let client = client.map_err(|error| CheckError::transient(root_cause(error)))?;
    let talk = async |pipes| {
        look(
            Page::open(pipes, runner.guard.clone(), client).await?,
            &url,
            check,
            patience,
        )
        .await
    };
    tokio::select! {
        found = runner.sandbox.with_pipes(&script, talk) => found,
        () = sleep(patience + Duration::from_secs(60)) => Err(CheckError::permanent("the browser stopped answering")),
    }
}

async fn look(
    mut page: Page,
    url: &Url,
    check: &BrowserCheck,
    patience: Duration,
) -> Result<CheckResult, CheckError> {
    let navigated = page
        .call("Page.navigate", json!({"url": url.as_str()}))
        .await?;
    if let Some(trouble) = page
        .failure
        .take()
        .filter(|_| navigated["errorText"].is_string())
    {
        return Err(trouble);
    }
    let (selector, deadline) = (
        check.selector.as_deref().unwrap_or("body"),
        Instant::now() + patience,
    );
    let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (texts, matching) = loop {
        // In a world of our own, the page cannot redefine what we ask with.
        let world = page
            .call(
                "Page.createIsolatedWorld",
                json!({"frameId": navigated["frameId"]}),
            )
            .await?;
        let ask = json!({"expression": format!("({LOOK})({})", Value::from(selector)), "contextId": world["executionContextId"], "returnByValue": true});
        let answer = page.call("Runtime.evaluate", ask).await?;
        if answer["exceptionDetails"].is_object() {
            return Err(CheckError::permanent(format!(
                "{selector} is not a CSS selector"
            )));
        }
        let texts: Vec<_> = answer["result"]["value"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(flat)
            .collect();
        // An empty answer with an error status shows Chromium's own page, whose words are not the site's.
        let matching = texts
            .iter()
            .position(|text| text.contains(&flat(check.contains())))
            .filter(|_| navigated["errorText"].is_null());
        if matching.is_some() || Instant::now() > deadline {
            break (texts, matching);
        }
        sleep(Duration::from_millis(100)).await;
    };

    let shown = texts.get(matching.unwrap_or(0));
    let problem = match shown {
        _ if matching.is_some() => None,
        Some(_) => Some(format!("No visible {selector} shows the text expected.")),
        None => Some(format!("The page has no visible {selector}.")),
    };
    let mut found = CheckResult::unless(
        Vec::from_iter(problem),
        "The page shows what is expected.".into(),
    );
    found.observed = shown.map(|text| clipped(text).into());
    found = found.with(evidence(
        "text",
        EvidenceType::Browser,
        url.as_str(),
        format!(
            "{selector} at {url} shows:\n{}",
            shown.map_or("", String::as_str)
        ),
    ));
    let picture = page.call("Page.captureScreenshot", json!({})).await?;
    let data = picture["data"]
        .as_str()
        .and_then(|data| BASE64_STANDARD.decode(data).ok())
        .filter(|png| !png.is_empty());
    let data = Some(data.ok_or_else(|| CheckError::transient("Chromium took no screenshot"))?);
    Ok(found.with(Evidence {
        content: None,
        data,
        ..evidence(
            "screenshot.png",
            EvidenceType::Browser,
            url.as_str(),
            String::new(),
        )
    }))
}
