//! The messages of the Chrome DevTools Protocol that the browser check uses.

use std::collections::BTreeMap;

use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;

use crate::lenient;

/// The parameters of one of the protocol's methods.
pub trait Command: Serialize {
    const METHOD: &'static str;

    /// The method's result. Its default stands for a refusal by the browser.
    type Reply: DeserializeOwned + Default;
}

/// A command as it is sent.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outgoing<'a, C> {
    pub id: u64,
    pub method: &'static str,
    pub params: C,
    /// The tab that the command is for. With none, it is for the browser itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<&'a str>,
}

/// A reply, which has an `id` and a `result`, or an event, which has a `method` and `params`. The
/// shape of the second in each pair depends on the first.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Incoming {
    pub id: Option<u64>,
    pub result: Value,
    pub method: String,
    pub params: Value,
}

/// Opens a tab.
#[derive(Serialize)]
pub struct CreateTarget {
    pub url: &'static str,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub target_id: Option<String>,
}

impl Command for CreateTarget {
    const METHOD: &'static str = "Target.createTarget";
    type Reply = Target;
}

/// Starts a session with a tab.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AttachToTarget {
    pub target_id: Option<String>,
    /// Whether the session's messages go over the browser's own pipe, marked with its id.
    pub flatten: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub session_id: Option<String>,
}

impl Command for AttachToTarget {
    const METHOD: &'static str = "Target.attachToTarget";
    type Reply = Session;
}

/// Loads a URL in the tab.
#[derive(Serialize)]
pub struct Navigate<'a> {
    pub url: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Navigation {
    pub frame_id: Option<String>,
    /// Why the page could not be loaded, if it could not.
    pub error_text: Option<String>,
}

impl Command for Navigate<'_> {
    const METHOD: &'static str = "Page.navigate";
    type Reply = Navigation;
}

/// Makes a JavaScript context that shares the frame's document, and none of its scripts' objects.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateIsolatedWorld<'a> {
    pub frame_id: Option<&'a str>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IsolatedWorld {
    pub execution_context_id: Option<i64>,
}

impl Command for CreateIsolatedWorld<'_> {
    const METHOD: &'static str = "Page.createIsolatedWorld";
    type Reply = IsolatedWorld;
}

/// Evaluates JavaScript that gives an array of strings.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate {
    pub expression: String,
    pub context_id: Option<i64>,
    pub return_by_value: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evaluation {
    /// When the expression throws, this holds the exception instead, and so reads as empty.
    #[serde(deserialize_with = "lenient::or_default")]
    pub result: Strings,
    pub exception_details: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
pub struct Strings {
    pub value: Vec<String>,
}

impl Command for Evaluate {
    const METHOD: &'static str = "Runtime.evaluate";
    type Reply = Evaluation;
}

#[derive(Serialize)]
pub struct CaptureScreenshot {}

#[derive(Default, Deserialize)]
pub struct Screenshot {
    /// A PNG, in base64.
    pub data: String,
}

impl Command for CaptureScreenshot {
    const METHOD: &'static str = "Page.captureScreenshot";
    type Reply = Screenshot;
}

/// Makes the browser hold each of the tab's requests, and announce it with [`RequestPaused`].
#[derive(Serialize)]
pub struct EnableFetch {}

impl Command for EnableFetch {
    const METHOD: &'static str = "Fetch.enable";
    type Reply = IgnoredAny;
}

/// The event for a request that waits for [`FulfillRequest`] or [`FailRequest`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestPaused {
    pub request_id: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub request: PageRequest,
}

impl RequestPaused {
    pub const METHOD: &'static str = "Fetch.requestPaused";
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageRequest {
    pub url: String,
    pub method: String,
    pub headers: BTreeMap<String, String>,
    pub post_data: Option<String>,
}

/// Answers a paused request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FulfillRequest {
    pub request_id: String,
    #[serde(flatten)]
    pub response: PageResponse,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageResponse {
    pub response_code: u16,
    pub response_phrase: &'static str,
    pub response_headers: Vec<Header>,
    /// The body, in base64.
    pub body: String,
}

#[derive(Serialize)]
pub struct Header {
    pub name: String,
    pub value: String,
}

impl Command for FulfillRequest {
    const METHOD: &'static str = "Fetch.fulfillRequest";
    type Reply = IgnoredAny;
}

/// Makes a paused request fail.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FailRequest {
    pub request_id: String,
    pub error_reason: &'static str,
}

impl Command for FailRequest {
    const METHOD: &'static str = "Fetch.failRequest";
    type Reply = IgnoredAny;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_for_the_browser_itself_names_no_session() {
        let message = Outgoing {
            id: 1,
            method: EnableFetch::METHOD,
            params: EnableFetch {},
            session_id: None,
        };

        assert_eq!(
            serde_json::to_string(&message).unwrap(),
            r#"{"id":1,"method":"Fetch.enable","params":{}}"#
        );
    }

    #[test]
    fn an_exception_is_seen_whatever_was_thrown() {
        let reply = r#"{"result": {"value": {}}, "exceptionDetails": {"text": "Uncaught"}}"#;

        let evaluation: Evaluation = serde_json::from_str(reply).unwrap();

        assert!(evaluation.exception_details.is_some());
    }
}
