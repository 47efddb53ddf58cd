//! One connection each, and every reply checked. They share the cores with the server, so they do little else.

use muster_common::{client::Channel, tls::Tls};
use muster_gateway::json as dialect;
use muster_proto::{
    contract,
    ingest::v1::{SubmitCheckInRequest, check_in_service_client::CheckInServiceClient},
};
use prost::Message;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

pub struct Http {
    stream: TcpStream,
    received: Vec<u8>,
}

impl Http {
    pub async fn to(muster: &Muster) -> Self {
        let stream = TcpStream::connect(&muster.http).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Http { stream, received: Vec::with_capacity(16 << 10) }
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
            assert_ne!(self.stream.read_buf(&mut self.received).await.unwrap(), 0, "the connection closed");
        }
        let (head, body) = str::from_utf8(&self.received).unwrap().split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with("HTTP/1.1 200") || head.starts_with("HTTP/1.1 201"), "{head}\n{body}");
        body
    }
}

/// Sends the example check-in, as a new one or as a merge.
pub enum Caller {
    Http(Http, [String; 2]),
    Grpc(CheckInServiceClient<Channel>, Box<[SubmitCheckInRequest; 2]>),
}

impl Caller {
    pub async fn to(muster: &Muster, door: Door) -> Self {
        let bodies = ["new", "merge"].map(|mode| with(example_check_in(), json!({"mode": mode})).to_string());
        if door == Door::Http {
            return Caller::Http(Http::to(muster).await, bodies);
        }
        let input = &contract::methods().iter().find(|method| method.name == "SubmitCheckIn").unwrap().input;
        let encode = |body: String| dialect::to_wire(input, &[("agent_id".into(), "me".into())], &body).0;
        let channel = Channel::new(vec![format!("http://{}", muster.grpc["ingest"]).parse().unwrap()], &Tls::default());
        let requests = bodies.map(|body| SubmitCheckInRequest::decode(&encode(body)[..]).unwrap());
        Caller::Grpc(CheckInServiceClient::new(channel.unwrap()), requests.into())
    }

    /// The reply must be a whole assessment, of the agent's check-in number `count`.
    pub async fn check_in(&mut self, key: &str, merges: bool, count: i64) {
        match self {
            Caller::Http(http, bodies) => {
                let reply = http.post("/agents/me/checkins", key, &bodies[usize::from(merges)]).await;
                let counted = reply.contains(&format!(r#""merged":{merges},"check_in_count":{count},"health":"#));
                let (signals, rest) = reply.split_once(r#""verdicts":"#).unwrap();
                let verdicts = rest.split_once(r#""verdict_changes":"#).unwrap().0;
                assert!(
                    counted && [signals, verdicts].map(|list| list.matches(r#"},{"#).count() + 1) == [12, 5],
                    "{reply}"
                );
            }
            Caller::Grpc(client, requests) => {
                let mut request = tonic::Request::new(requests[usize::from(merges)].clone());
                request.metadata_mut().insert("authorization", format!("Bearer {key}").parse().unwrap());
                let reply = client.submit_check_in(request).await.unwrap().into_inner();
                let found = reply.assessment.unwrap();
                assert_eq!(
                    (reply.merged, found.check_in_count, found.signals.len(), found.verdicts.len()),
                    (merges, count, 12, 5)
                );
            }
        }
    }
}
