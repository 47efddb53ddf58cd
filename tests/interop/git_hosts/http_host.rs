//! A git host on loopback: git's own HTTP backend and an LFS store, behind a user and a token.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use muster_test_support::{files::temp_dir, json::text, repo::Repo};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpListener, process::Command};

/// The name that GitHub gives to whoever signs in with a token.
pub const USER: &str = "x-access-token";
pub const TOKEN: &str = "hunter2";

pub struct HttpHost {
    pub url: String,
    /// Holds the bare repositories, and the LFS objects by their ids.
    pub root: PathBuf,
}

impl HttpHost {
    /// A path that begins with `/old` redirects to the rest of it, and one that begins with
    /// `/away` to the same on another host.
    pub async fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = Arc::new(HttpHost {
            url: format!("http://{}", listener.local_addr().unwrap()),
            root: temp_dir(),
        });

        let router = Router::new().fallback(answer).with_state(host.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        host
    }

    /// Pushes a repository's commits and tags, and its LFS objects with git-lfs itself.
    pub fn publish(&self, repo: &Repo, name: &str) {
        let bare = self.root.join(name);
        let bare = bare.to_str().unwrap();
        repo.git(&["init", "--quiet", "--bare", "--initial-branch=main", bare]);
        repo.git(&["push", "--quiet", "--no-verify", "--tags", bare, "main"]);

        let with_token = self.url.replace("//", &format!("//{USER}:{TOKEN}@"));
        repo.git(&["lfs", "push", "--all", &format!("{with_token}/{name}")]);
    }
}

pub fn authorization() -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{USER}:{TOKEN}"))
    )
}

async fn answer(
    State(host): State<Arc<HttpHost>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let target = uri.to_string();
    if let Some(rest) = target.strip_prefix("/old") {
        return Redirect::permanent(rest).into_response();
    }
    if let Some(rest) = target.strip_prefix("/away") {
        let elsewhere = host.url.replace("127.0.0.1", "localhost");
        return Redirect::permanent(&format!("{elsewhere}{rest}")).into_response();
    }

    let sent = headers.get(header::AUTHORIZATION);
    if sent.is_none_or(|sent| *sent != authorization()) {
        return (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Basic")],
        )
            .into_response();
    }

    if uri.path().ends_with(".git/info/lfs/objects/batch") {
        return lfs_batch(&host, &serde_json::from_slice(&body).unwrap());
    }
    match uri.path().strip_prefix("/objects/") {
        Some(oid) if method == Method::PUT => {
            fs::write(host.root.join(oid), body).unwrap();
            StatusCode::OK.into_response()
        }
        Some(oid) => fs::read(host.root.join(oid)).unwrap().into_response(),
        None => git_backend(&host.root, &method, &uri, &headers, &body).await,
    }
}

fn lfs_batch(host: &HttpHost, request: &Value) -> Response {
    let operation = text(&request["operation"]);

    let mut objects = request["objects"].clone();
    for object in objects.as_array_mut().unwrap() {
        let oid = text(&object["oid"]).to_owned();
        if operation == "upload" || host.root.join(&oid).exists() {
            object["actions"] = json!({operation: {"href": format!("{}/objects/{oid}", host.url)}});
        }
    }

    let content_type = [(header::CONTENT_TYPE, "application/vnd.git-lfs+json")];
    (content_type, json!({"objects": objects}).to_string()).into_response()
}

/// Runs `git http-backend` as a CGI program.
async fn git_backend(
    root: &Path,
    method: &Method,
    uri: &Uri,
    headers: &HeaderMap,
    body: &[u8],
) -> Response {
    let header = |name: &str| {
        headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    };
    let mut backend = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REQUEST_METHOD", method.as_str())
        .env("PATH_INFO", uri.path())
        .env("QUERY_STRING", uri.query().unwrap_or_default())
        .env("CONTENT_TYPE", header("content-type"))
        .env("HTTP_CONTENT_ENCODING", header("content-encoding"))
        .env("GIT_PROTOCOL", header("git-protocol"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    backend.stdin.take().unwrap().write_all(body).await.unwrap();
    let output = backend.wait_with_output().await.unwrap().stdout;

    let end_of_head = output
        .windows(4)
        .position(|bytes| bytes == b"\r\n\r\n")
        .unwrap();
    let mut response = Response::builder();
    for line in str::from_utf8(&output[..end_of_head]).unwrap().lines() {
        response = match line.split_once(": ").unwrap() {
            ("Status", status) => response.status(&status[..3]),
            (name, value) => response.header(name, value),
        };
    }
    response
        .body(output[end_of_head + 4..].to_vec().into())
        .unwrap()
}
