//! The benchmark's clients. Each has one connection, and checks every reply.
//!
//! They share the cores with the server, so they do little else.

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

/// The bytes before a gRPC message: a compression flag and a length.
const GRPC_PREFIX_BYTES: usize = 5;

/// The signals and the verdicts in a whole assessment of one of the benchmark's agents.
const SIGNALS: usize = 12;
const VERDICTS: usize = 5;

/// HTTP/1.1 straight on a socket.
pub struct Http {
    stream: TcpStream,
    received: Vec<u8>,
}

impl Http {
    pub async fn connect(muster: &Muster) -> Self {
        let stream = TcpStream::connect(&muster.http).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Http {
            stream,
            received: Vec::with_capacity(16 << 10),
        }
    }

    /// Posts the body, and returns that of the reply, which must be a 200 or a 201.
    pub async fn post(&mut self, path: &str, key: &str, body: &str) -> &str {
        let request = format!(
            "POST /api/v1{path} HTTP/1.1\r\n\
             host: muster\r\n\
             authorization: Bearer {key}\r\n\
             content-type: application/json\r\n\
             content-length: {}\r\n\
             \r\n\
             {body}",
            body.len()
        );
        self.stream.write_all(request.as_bytes()).await.unwrap();
        self.received.clear();

        // The gateway ends each body with the one line break that is in it.
        while !self.received.ends_with(b"}\n") {
            let read = self.stream.read_buf(&mut self.received).await.unwrap();
            assert_ne!(read, 0, "the connection closed");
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
    async fn connect(address: &str, method: &Method) -> Self {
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

    /// Sends the frame, and returns the message of the reply, whose status must be OK.
    async fn call(&mut self, key: &str, frame: &Bytes) -> &[u8] {
        let request = axum::http::Request::post(self.uri.clone())
            .header("authorization", format!("Bearer {key}"))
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

        &self.received[GRPC_PREFIX_BYTES..]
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

/// Whether a check-in opens a new one or merges into the latest.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    New,
    Merge,
}

/// The example check-in, encoded ahead of time in each mode.
pub struct Encoded<T> {
    new: T,
    merge: T,
}

impl<T> Encoded<T> {
    fn with(encode: impl Fn(String) -> T) -> Self {
        let body = |mode: &str| with_fields(example_check_in(), json!({"mode": mode})).to_string();

        Encoded {
            new: encode(body("new")),
            merge: encode(body("merge")),
        }
    }

    fn get(&self, mode: Mode) -> &T {
        match mode {
            Mode::New => &self.new,
            Mode::Merge => &self.merge,
        }
    }
}

/// Sends the example check-in over one transport.
pub enum Caller {
    Http {
        connection: Http,
        bodies: Encoded<String>,
    },
    Grpc {
        connection: Grpc,
        frames: Encoded<Bytes>,
        method: &'static Method,
    },
}

impl Caller {
    pub async fn connect(muster: &Muster, transport: Transport) -> Self {
        if transport == Transport::Http {
            return Caller::Http {
                connection: Http::connect(muster).await,
                bodies: Encoded::with(|body| body),
            };
        }

        let method = contract::methods()
            .iter()
            .find(|method| method.name == "SubmitCheckIn")
            .unwrap();

        Caller::Grpc {
            connection: Grpc::connect(&muster.grpc["ingest"], method).await,
            frames: Encoded::with(|body| grpc_frame(method, &body)),
            method,
        }
    }

    /// Checks in. The reply must be a whole assessment, of the agent's check-in number `count`.
    pub async fn check_in(&mut self, key: &str, mode: Mode, count: i64) {
        match self {
            Caller::Http { connection, bodies } => {
                let reply = connection
                    .post("/agents/me/checkins", key, bodies.get(mode))
                    .await;

                check_json_reply(reply, mode, count);
            }
            Caller::Grpc {
                connection,
                frames,
                method,
            } => {
                let reply = connection.call(key, frames.get(mode)).await;
                check_protobuf_reply(&method.output, reply, mode, count);
            }
        }
    }
}

/// A JSON body for the caller's own agent, as an uncompressed gRPC message.
fn grpc_frame(method: &Method, body: &str) -> Bytes {
    let path = [("agent_id".into(), "me".into())];
    let (message, _) = dialect::to_wire(&method.input, &path, body);
    let length = (message.len() as u32).to_be_bytes();

    [&[0][..], &length, &message].concat().into()
}

/// Checks the reply by searching its text, which costs less than parsing it.
fn check_json_reply(reply: &str, mode: Mode, count: i64) {
    let merged = mode == Mode::Merge;
    let counted = format!(r#""merged":{merged},"check_in_count":{count},"health":"#);
    assert!(reply.contains(&counted), "{reply}");

    let (signals, rest) = reply.split_once(r#""verdicts":"#).unwrap();
    let (verdicts, _) = rest.split_once(r#""verdict_changes":"#).unwrap();
    let objects_in = |list: &str| list.matches("},{").count() + 1;
    assert_eq!(objects_in(signals), SIGNALS, "{reply}");
    assert_eq!(objects_in(verdicts), VERDICTS, "{reply}");
}

/// Checks the reply, a message of the type `output`, without decoding it.
fn check_protobuf_reply(output: &Message, reply: &[u8], mode: Mode, count: i64) {
    let merged = values(output, "merged", reply).count() == 1;
    assert_eq!(merged, mode == Mode::Merge);

    let assessment_type = output
        .fields
        .iter()
        .find_map(|field| field.inlined())
        .unwrap();

    let assessment = values(output, "assessment", reply).next().unwrap().bytes();
    let field = |name| values(assessment_type, name, assessment);

    let counted = field("check_in_count").next().unwrap().number();
    assert_eq!(counted.cast_signed(), count);
    assert_eq!(field("signals").count(), SIGNALS);
    assert_eq!(field("verdicts").count(), VERDICTS);
}
