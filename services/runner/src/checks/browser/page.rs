//! A page that Chromium has loaded, and what can be read from it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use url::Url;

use super::{
    devtools::DevTools,
    protocol::{CaptureScreenshot, CreateIsolatedWorld, Evaluate, Navigate, Navigation},
    proxy::Proxy,
};
use crate::{
    error::{CheckError, Result},
    sandbox::Pipes,
};

/// A JavaScript function that gives the text of each visible element that a selector picks.
const VISIBLE_TEXTS: &str = "selector => [...document.querySelectorAll(selector)]
    .filter(element => element.checkVisibility({visibilityProperty: true, opacityProperty: true}))
    .slice(0, 1000)
    .map(element => (element.innerText ?? element.textContent).slice(0, 100000).toWellFormed())";

pub struct Page {
    devtools: DevTools,
    navigation: Navigation,
}

impl Page {
    /// Loads `url` in a new tab. It is an error if the page's own request could not be made.
    pub async fn open(pipes: Pipes, proxy: Proxy, url: &Url) -> Result<Self> {
        let mut devtools = DevTools::open_tab(pipes, proxy).await?;
        let navigation = devtools.call(Navigate { url: url.as_str() }).await?;

        if navigation.error_text.is_some()
            && let Some(error) = devtools.take_request_error()
        {
            return Err(error);
        }
        Ok(Page {
            devtools,
            navigation,
        })
    }

    /// Whether Chromium shows a page of its own, whose words are not the site's. It does so for an
    /// empty answer with an error status.
    pub fn is_error_page(&self) -> bool {
        self.navigation.error_text.is_some()
    }

    /// The text of each visible element that `selector` picks.
    pub async fn visible_texts(&mut self, selector: &str) -> Result<Vec<String>> {
        // In an isolated world, the page cannot redefine the functions that it is read with.
        let frame_id = self.navigation.frame_id.as_deref();
        let world = self.devtools.call(CreateIsolatedWorld { frame_id }).await?;

        let quoted_selector = Value::from(selector);
        let evaluate = Evaluate {
            expression: format!("({VISIBLE_TEXTS})({quoted_selector})"),
            context_id: world.execution_context_id,
            return_by_value: true,
        };
        let evaluation = self.devtools.call(evaluate).await?;

        if evaluation.exception_details.is_some() {
            return Err(CheckError::permanent(format!(
                "{selector} is not a CSS selector"
            )));
        }
        Ok(evaluation.result.value)
    }

    /// A picture of the page, as a PNG.
    pub async fn screenshot(&mut self) -> Result<Vec<u8>> {
        let screenshot = self.devtools.call(CaptureScreenshot {}).await?;
        match BASE64_STANDARD.decode(screenshot.data) {
            Ok(png) if !png.is_empty() => Ok(png),
            _ => Err(CheckError::transient("Chromium took no screenshot")),
        }
    }
}
