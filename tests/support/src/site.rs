//! A web server on loopback that records what it is sent.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, Uri},
    response::Response,
};

use super::{Value, eventually, json};

pub struct Site {
    pub url: String,
    /// Each as `{path, headers, body}`.
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Site {
    pub async fn answering(
        answer: impl Fn(&Value) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::at("127.0.0.1", answer).await
    }

    pub async fn at(
        loopback: &str,
        answer: impl Fn(&Value) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let listener = tokio::net::TcpListener::bind((loopback, 0)).await.unwrap();
        let site = Site {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = site.requests.clone();
        let handle = async move |uri: Uri, headers: HeaderMap, body: String| {
            let headers: Value = headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.to_str().unwrap()))
                .collect();
            let request = json!({"path": uri.to_string(), "headers": headers, "body": body});
            requests.lock().unwrap().push(request.clone());
            answer(&request)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handle)).into_future());
        site
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    /// Waits for at least `count` requests.
    pub async fn received(&self, count: usize) -> Vec<Value> {
        eventually("the site has been called", async || {
            Some(self.requests()).filter(|all| all.len() >= count)
        })
        .await
    }
}
