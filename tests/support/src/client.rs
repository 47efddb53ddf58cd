//! One client for both doors. A request is named by its route, so that a scenario runs unchanged on HTTP and gRPC.

use std::collections::BTreeMap;

use bytes::Bytes;
use muster_common::Error;
use muster_gateway::json as dialect;
use muster_proto::contract::{self, Method};
use reqwest::header::HeaderMap;
use tonic::{Code, metadata::MetadataMap, transport::Channel};

use super::{Muster, Value, each, json, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Door {
    Http,
    Grpc,
}

impl Door {
    pub const BOTH: [Door; 2] = [Door::Http, Door::Grpc];
}

#[derive(Clone)]
pub struct Client {
    /// The key's holder.
    pub id: String,
    pub key: String,
    door: Door,
    headers: HeaderMap,
    base: String,
    http: reqwest::Client,
    channels: BTreeMap<&'static str, Channel>,
}

#[derive(Debug)]
pub struct Reply {
    /// Over gRPC, the HTTP status that stands for the code. 0 when the server could not be reached.
    pub status: u16,
    pub body: Value,
    pub headers: HeaderMap,
}

impl Reply {
    pub fn code(&self) -> &str {
        self.body["error"]["code"].as_str().unwrap_or_default()
    }

    /// Asserts the status and code of a refusal.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> &Self {
        assert_eq!((self.status, self.code()), (status, code), "{}", self.body);
        self
    }

    /// The paths that a 400 names, sorted.
    #[track_caller]
    pub fn faulty(&self) -> Vec<String> {
        self.refused(400, "invalid_argument");
        let mut paths: Vec<_> = each(&self.body["error"]["fields"], "path")
            .iter()
            .map(|path| text(path).into())
            .collect();
        paths.sort();
        paths
    }

    pub fn retry_after(&self) -> u64 {
        self.headers["retry-after"]
            .to_str()
            .unwrap()
            .parse()
            .unwrap()
    }
}

impl Client {
    pub(super) fn new(muster: &Muster, door: Door) -> Self {
        let dial = |address| {
            Channel::from_shared(format!("http://{address}"))
                .unwrap()
                .connect_lazy()
        };
        Client {
            id: String::new(),
            key: String::new(),
            door,
            headers: HeaderMap::new(),
            base: format!("http://{}/api/v1", muster.http),
            http: reqwest::Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .build()
                .unwrap(),
            channels: muster
                .grpc
                .iter()
                .map(|(name, address)| (*name, dial(address)))
                .collect(),
        }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Client {
            key: key.into(),
            ..self.with_header("authorization", &format!("Bearer {key}"))
        }
    }

    pub fn without_key(&self) -> Self {
        Client {
            headers: HeaderMap::new(),
            ..self.clone()
        }
    }

    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(name, value.parse().unwrap());
        client
    }

    pub fn through(&self, door: Door) -> Self {
        Client {
            door,
            ..self.clone()
        }
    }

    /// The same key and door, on another deployment.
    pub fn on(&self, muster: &Muster) -> Self {
        Client {
            id: self.id.clone(),
            ..muster.client(self.door).with_key(&self.key)
        }
    }

    pub fn channel(&self, service: &str) -> Channel {
        self.channels[service].clone()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null).await
    }

    /// The status of any URL.
    pub async fn page(&self, url: &str) -> u16 {
        self.http.get(url).send().await.unwrap().status().as_u16()
    }

    pub async fn check_in(&self, body: Value) -> Value {
        self.ok("POST /agents/me/checkins", body).await
    }

    /// Every entry of a list, page by page.
    pub async fn all(&self, path: &str, list: &str) -> Vec<Value> {
        let (mut entries, mut token) = (Vec::new(), String::new());
        loop {
            let page = self
                .get(&format!(
                    "{path}{}page_token={token}",
                    if path.contains('?') { '&' } else { '?' }
                ))
                .await;
            entries.extend(page[list].as_array().unwrap().iter().cloned());
            token = text(&page["next_page_token"]).into();
            if token.is_empty() {
                return entries;
            }
        }
    }

    pub async fn ok(&self, route: &str, body: Value) -> Value {
        let reply = self.call(route, body).await;
        assert!(
            matches!(reply.status, 200 | 201),
            "{route} over {:?}: {} {}",
            self.door,
            reply.status,
            reply.body
        );
        reply.body
    }

    /// `route` is a method and a path under `/api/v1`. A null body is none.
    pub async fn call(&self, route: &str, body: Value) -> Reply {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        match self.door {
            Door::Http => self.raw(route, body).await,
            Door::Grpc => {
                let (method, params) = resolve(route);
                let (message, faults) = dialect::to_wire(&method.input, &params, &body);
                assert!(
                    faults.is_empty(),
                    "this cannot be said in protobuf: {faults}"
                );
                self.rpc(method, message).await
            }
        }
    }

    /// Sends exactly these bytes over HTTP.
    pub async fn raw(&self, route: &str, body: impl Into<Vec<u8>>) -> Reply {
        let (verb, path) = route.split_once(' ').unwrap();
        let request = self
            .http
            .request(verb.parse().unwrap(), format!("{}{path}", self.base));
        let exchange = async {
            let response = request
                .headers(self.headers.clone())
                .body(body.into())
                .send()
                .await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            reqwest::Result::Ok(Reply {
                status,
                headers,
                body: response.json().await?,
            })
        };
        exchange.await.unwrap_or_else(|error| Reply {
            status: 0,
            body: format!("{error:?}").into(),
            headers: HeaderMap::new(),
        })
    }

    /// Sends exactly these bytes over gRPC.
    pub async fn rpc(&self, method: &'static Method, message: Vec<u8>) -> Reply {
        let service = method.package.split('.').nth(1).unwrap().replace('_', "-");
        let mut grpc = tonic::client::Grpc::new(self.channel(&service));
        grpc.ready().await.unwrap();
        let metadata = MetadataMap::from_headers(self.headers.clone());
        let request =
            tonic::Request::from_parts(metadata, Default::default(), Bytes::from(message));
        match grpc
            .unary(request, method.path.parse().unwrap(), super::codec::Encoded)
            .await
        {
            Ok(reply) => {
                let body = serde_json::from_slice(
                    &dialect::from_wire(&method.output, reply.get_ref()).unwrap(),
                )
                .unwrap();
                Reply {
                    status: 200,
                    body,
                    headers: HeaderMap::new(),
                }
            }
            Err(status) => refusal(&Error::from_status("the server", &status)),
        }
    }
}

fn refusal(error: &Error) -> Reply {
    let status = match error.code {
        Code::InvalidArgument => 400,
        Code::Unauthenticated => 401,
        Code::PermissionDenied => 403,
        Code::NotFound => 404,
        Code::AlreadyExists | Code::FailedPrecondition => 409,
        Code::ResourceExhausted if error.reason == "payload_too_large" => 413,
        Code::ResourceExhausted => 429,
        Code::Unavailable => 503,
        _ => 500,
    };
    let fields: Vec<_> = error
        .fields
        .iter()
        .map(|fault| json!({"path": fault.path, "problem": fault.problem}))
        .collect();
    let headers = error
        .retry_after
        .map(|wait| (reqwest::header::RETRY_AFTER, wait.as_secs().max(1).into()));
    let body = json!({"error": {"code": error.reason, "message": error.message, "fields": fields}});
    Reply {
        status,
        body,
        headers: headers.into_iter().collect(),
    }
}

/// The RPC behind a route, and the fields that the URL gives.
fn resolve(route: &str) -> (&'static Method, Vec<(String, String)>) {
    let (route, query) = route.split_once('?').unwrap_or((route, ""));
    let matches = |method: &'static Method| {
        let (pattern, sent): (Vec<_>, Vec<_>) = (
            method.rules.route.split('/').collect(),
            route.split('/').collect(),
        );
        let (params, fixed): (Vec<_>, Vec<_>) = pattern
            .iter()
            .zip(&sent)
            .partition(|(part, _)| part.starts_with('{'));
        let params = params
            .iter()
            .map(|(name, value)| (name.trim_matches(['{', '}']).into(), value.to_string()));
        let query = form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .filter(|(_, value)| !value.is_empty());
        (pattern.len() == sent.len() && fixed.iter().all(|(a, b)| a == b))
            .then(|| (method, params.chain(query).collect()))
    };
    contract::methods()
        .iter()
        .find_map(matches)
        .unwrap_or_else(|| panic!("no RPC has the route {route}"))
}
