//! One connection each, and every reply checked. They share the cores with the server, so they do little else.

use std::future::poll_fn;

use bytes::Bytes;
use h2::client::SendRequest;
use muster_gateway::json as dialect;
use muster_proto::{
    contract::{self, Message, Method},
    wire::{self, Raw},
};
use muster_test_support::{
    client::Transport, deployment::Muster, fixtures::example_check_in, json::with_fields,
};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

pub struct Http {
    stream: TcpStream,
    received: Vec<u8>,
}

impl Http {
    pub async fn to(muster: &Muster) -> Self {
        let stream = TcpStream::connect(&muster.http).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Http {
            stream,
            received: Vec::with_capacity(16 << 10),
        }
    }

    /// The body of a 200 or a 201.
    pub async fn post(&mut self, path: &str, key: &str, body: &str) -> &str {
        let request = format!(
            "POST /api/v1{path} HTTP/1.1\r\nhost: muster\r\nauthorization: Bearer {key}\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.stream.write_all(request.as_bytes()).await.unwrap();
        self.received.clear();
        // The gateway ends each body with the one line break that is in it.
        while !self.received.ends_with(b"}\n") {
            assert_ne!(
                self.stream.read_buf(&mut self.received).await.unwrap(),
                0,
                "the connection closed"
            );
        }
        let (head, body) = str::from_utf8(&self.received)
            .unwrap()
            .split_once("\r\n\r\n")
            .unwrap();
        assert!(
            head.starts_with("HTTP/1.1 200") || head.starts_with("HTTP/1.1 201"),
            "{head}\n{body}"
        );
        body
    }
}

/// gRPC straight on HTTP/2, as load generators speak it.
pub struct Grpc {
    sender: SendRequest<Bytes>,
    uri: axum::http::Uri,
    received: Vec<u8>,
}

impl Grpc {
    async fn to(address: &str, method: &Method) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let (sender, connection) = h2::client::handshake(stream).await.unwrap();
        tokio::spawn(connection);
        Grpc {
            sender,
            uri: format!("http://{address}{}", method.path).parse().unwrap(),
            received: Vec::new(),
        }
    }

    /// The message of a reply with status OK.
    async fn call(&mut self, key: &str, frame: &Bytes) -> &[u8] {
        let request = axum::http::Request::post(self.uri.clone())
            .header("authorization", format!("Bearer {key}"));
        let request = request
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(())
            .unwrap();
        poll_fn(|context| self.sender.poll_ready(context))
            .await
            .unwrap();
        let (response, mut stream) = self.sender.send_request(request, false).unwrap();
        stream.send_data(frame.clone(), true).unwrap();
        let (head, mut body) = response.await.unwrap().into_parts();
        self.received.clear();
        while let Some(data) = body.data().await {
            self.received.extend_from_slice(&data.unwrap());
        }
        body.flow_control()
            .release_capacity(self.received.len())
            .unwrap();
        let trailers = body.trailers().await.unwrap().unwrap_or(head.headers);
        assert_eq!(trailers["grpc-status"], "0", "{trailers:?}");
        &self.received[5..]
    }
}

/// The values of one field in an encoded message.
fn values<'a>(
    message: &Message,
    name: &str,
    bytes: &'a [u8],
) -> impl Iterator<Item = Raw<'a>> + use<'a> {
    let wanted = message
        .fields
        .iter()
        .find(|field| field.name == name)
        .unwrap()
        .number;
    wire::fields(bytes)
        .map(Result::unwrap)
        .filter(move |(number, _)| *number == wanted)
        .map(|(_, value)| value)
}

/// Sends the example check-in, as a new one or as a merge.
pub enum Caller {
    Http(Http, [String; 2]),
    Grpc(Grpc, [Bytes; 2], &'static Method),
}

impl Caller {
    pub async fn to(muster: &Muster, transport: Transport) -> Self {
        let bodies = ["new", "merge"]
            .map(|mode| with_fields(example_check_in(), json!({"mode": mode})).to_string());
        if transport == Transport::Http {
            return Caller::Http(Http::to(muster).await, bodies);
        }
        let method = contract::methods()
            .iter()
            .find(|method| method.name == "SubmitCheckIn")
            .unwrap();
        let frames = bodies.map(|body| {
            let message =
                dialect::to_wire(&method.input, &[("agent_id".into(), "me".into())], &body).0;
            [&[0][..], &(message.len() as u32).to_be_bytes(), &message]
                .concat()
                .into()
        });
        Caller::Grpc(
            Grpc::to(&muster.grpc["ingest"], method).await,
            frames,
            method,
        )
    }

    /// The reply must be a whole assessment, of the agent's check-in number `count`.
    pub async fn check_in(&mut self, key: &str, merges: bool, count: i64) {
        match self {
            Caller::Http(http, bodies) => {
                let reply = http
                    .post("/agents/me/checkins", key, &bodies[usize::from(merges)])
                    .await;
                let counted = reply.contains(&format!(
                    r#""merged":{merges},"check_in_count":{count},"health":"#
                ));
                let (signals, rest) = reply.split_once(r#""verdicts":"#).unwrap();
                let verdicts = rest.split_once(r#""verdict_changes":"#).unwrap().0;
                assert!(
                    counted
                        && [signals, verdicts].map(|list| list.matches(r#"},{"#).count() + 1)
                            == [12, 5],
                    "{reply}"
                );
            }
            Caller::Grpc(grpc, frames, Method { output, .. }) => {
                let reply = grpc.call(key, &frames[usize::from(merges)]).await;
                let assessment = output
                    .fields
                    .iter()
                    .find_map(|field| field.inlined())
                    .unwrap();
                let found = values(output, "assessment", reply).next().unwrap().bytes();
                let counted = values(assessment, "check_in_count", found)
                    .next()
                    .unwrap()
                    .number()
                    .cast_signed();
                let lists =
                    ["signals", "verdicts"].map(|name| values(assessment, name, found).count());
                assert_eq!(
                    (values(output, "merged", reply).count() == 1, counted, lists),
                    (merges, count, [12, 5])
                );
            }
        }
    }
}
