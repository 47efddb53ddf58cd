//! A web server on loopback that records what it is sent.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, Uri},
    response::Response,
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::time::eventually;

/// Each request is given as the JSON object `{path, headers, body}`.
pub struct MockServer {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl MockServer {
    pub async fn start(
        respond: impl Fn(&Value) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::start_on("127.0.0.1", respond).await
    }

    pub async fn start_on(
        loopback: &str,
        respond: impl Fn(&Value) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((loopback, 0)).await.unwrap();
        let server = MockServer {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };

        let requests = server.requests.clone();
        let handle = async move |uri: Uri, headers: HeaderMap, body: String| {
            let headers: Value = headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.to_str().unwrap()))
                .collect();
            let request = json!({"path": uri.to_string(), "headers": headers, "body": body});

            requests.lock().unwrap().push(request.clone());
            respond(&request)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handle)).into_future());

        server
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    /// The requests so far, once there are at least `count`.
    pub async fn wait_for_requests(&self, count: usize) -> Vec<Value> {
        eventually("the mock server has been called", async || {
            let requests = self.requests();
            (requests.len() >= count).then_some(requests)
        })
        .await
    }
}
