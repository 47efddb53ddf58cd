//! Headers, bodies and frames that are too large, or that hold more than they seem to.

use futures_util::future::join_all;
use muster_proto::contract;
use muster_test_support::{
    client::Transport,
    deployment::Muster,
    fixtures::example_check_in,
    misbehaving::{FINDINGS_ROUTE, HUGE_FRAME, gzip, gzip_bomb, send_frame},
};
use serde_json::{Value, json};
use tonic::Code;

const CHECK_IN: &str = "POST /agents/me/checkins";

#[tokio::test]
async fn a_huge_header_is_refused_to_its_sender_and_breaks_no_other_call() {
    let muster = Muster::up().await;
    muster.cap_memory();
    let agent = muster.agent().await;

    let send_huge_headers = async {
        for bytes in [4097, 17_000, 60_000] {
            let huge = "a".repeat(bytes);
            for name in ["authorization", "idempotency-key"] {
                let sender = agent.with_header(name, &huge);
                let reply = sender.call(CHECK_IN, example_check_in()).await;
                reply.assert_refused(431, "header_too_large");
            }

            let traced = agent
                .with_header("traceparent", &format!("00-{0}{0}-{0}-01", "1".repeat(16)))
                .with_header(
                    "tracestate",
                    &vec![format!("a={}", &huge[..250]); bytes / 260].join(","),
                );
            traced.get("/agents/me").await;
        }
    };
    let check_in = async {
        for _ in 0..20 {
            agent.get("/agents/me/report").await;
        }
    };
    tokio::join!(send_huge_headers, check_in);

    assert!(!muster.process("up").output().contains("is unavailable"));
}

#[tokio::test]
async fn the_key_and_the_rate_limit_come_before_a_body_is_inflated_or_parsed() {
    let muster = Muster::up_with(&[("MUSTER_RATE_LIMIT_PER_MINUTE", "12")]).await;
    muster.cap_memory();
    let stranger = muster.client(Transport::Http);
    let agent = muster.agent().await;
    let memory_before = muster.process("up").peak_megabytes();

    let bomb = gzip_bomb();
    let wrong_role = agent.send_http("POST /tasks", bomb.clone()).await;
    wrong_role.assert_refused(403, "permission_denied");

    let senders = [stranger.with_key("wrong"), stranger];
    let sends = senders.iter().cycle().take(16);
    let replies = join_all(sends.map(|it| it.send_http(FINDINGS_ROUTE, bomb.clone()))).await;
    let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort();
    assert_eq!(statuses, [[401; 12].as_slice(), &[429; 4]].concat());

    // Only Linux tells a process's peak memory.
    if cfg!(target_os = "linux") {
        let growth = muster.process("up").peak_megabytes().unwrap() - memory_before.unwrap();
        assert!(growth < 15, "{growth} MB");
    }
}

#[tokio::test]
async fn a_request_that_is_checked_before_its_body_counts_once() {
    let muster = Muster::up_with(&[("MUSTER_RATE_LIMIT_PER_MINUTE", "3")]).await;
    let agent = muster.agent().await;
    let body = gzip(example_check_in().to_string().as_bytes());

    for status in [200, 200, 200, 429] {
        assert_eq!(agent.send_http(CHECK_IN, body.clone()).await.status, status);
    }

    let pretender = agent
        .over(Transport::Grpc)
        .with_header("muster-counted", "1");
    let reply = pretender.call("GET /agents/me", Value::Null).await;
    reply.assert_refused(429, "rate_limit_exceeded");
}

#[tokio::test]
async fn input_past_the_limits_on_inflation_entries_and_nesting_is_refused() {
    let muster = Muster::up().await;
    muster.cap_memory();
    let runner = muster.client_with_role("runner").await;

    let too_large = gzip(&vec![b' '; (16 << 20) + 1]);
    let reply = runner.send_http(FINDINGS_ROUTE, too_large).await;
    reply.assert_refused(413, "payload_too_large");

    let reply = runner.send_http(FINDINGS_ROUTE, gzip_bomb()).await;
    assert!(reply.body.to_string().contains("more than 300000 entries"));

    let many = json!({"boundary": "b", "findings": vec![json!({}); 300_000]});
    let reply = runner.call(FINDINGS_ROUTE, many).await;
    assert_eq!(reply.invalid_fields(), ["findings"]);
    assert!(reply.body.to_string().contains("entries, not 300000"));

    let reply = runner.send_http(FINDINGS_ROUTE, "[".repeat(1 << 20)).await;
    reply.assert_refused(400, "invalid_argument");
}

#[tokio::test]
async fn a_frame_that_claims_four_gigabytes_is_refused_by_every_method_without_a_key() {
    let muster = Muster::up().await;
    muster.cap_memory();
    let address = &muster.grpc["ingest"];

    for method in contract::methods() {
        let expected = if method.rules.no_key || method.rules.by_token {
            Code::ResourceExhausted
        } else {
            Code::Unauthenticated
        };
        let code = send_frame(address, &method.path, HUGE_FRAME).await;
        assert_eq!(code, expected, "{}", method.name);
    }
    for path in [
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
    ] {
        assert_eq!(
            send_frame(address, path, HUGE_FRAME).await,
            Code::OutOfRange
        );
    }

    // Reflection just ends its stream.
    let path = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
    assert_eq!(send_frame(address, path, HUGE_FRAME).await, Code::Ok);

    muster.agent().await.check_in(example_check_in()).await;
}

/// A field that holds bytes, a text or a message.
fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(number, &content.to_vec(), &mut encoded);
    encoded
}

#[tokio::test]
async fn a_message_that_cannot_be_decoded_is_the_callers_fault() {
    let muster = Muster::up().await;
    muster.cap_memory();
    let agent = muster.agent().await;
    let claim = contract::methods()
        .iter()
        .find(|it| it.rules.tool == "claim_done");
    let claim = claim.unwrap();

    let mut nested = Vec::new();
    for _ in 0..2000 {
        nested = field(6, &field(1, &nested));
    }
    let outer = claim
        .input
        .fields
        .iter()
        .find(|it| it.inlined().is_some())
        .unwrap();
    let inner = &outer.inlined().unwrap().fields;
    let asserts = inner.iter().find(|it| it.name == "asserts").unwrap();
    let entry = [field(1, b"a"), field(2, &nested)].concat();
    let deep = field(outer.number, &field(asserts.number, &entry));

    let not_utf8 = field(1, b"caf\xe9");
    let wrong_type = vec![0x08, 1];
    for message in [deep, not_utf8, wrong_type] {
        let reply = agent.send_grpc(claim, message).await;
        reply.assert_refused(400, "invalid_argument");
        assert!(reply.body.to_string().contains("not valid protobuf"));
    }
    agent.ok(CHECK_IN, json!({"kpis": {"a": 1}})).await;
}
