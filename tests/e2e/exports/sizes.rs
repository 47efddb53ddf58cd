//! Exports at and past the limits on their size.

use futures_util::future::join_all;
use muster_test_support::{
    client::Transport,
    deployment::Muster,
    misbehaving::gzip,
    otlp::{Answer, Signal, Totals, Wire},
};
use tonic::Code;

use super::{ONE_TURN, new_spans};

const MAX_BYTES: usize = 16 << 20;

/// A field that no version of OTLP has. Its key takes two bytes.
const UNKNOWN_FIELD: u32 = 1000;

/// Puts `content` in the fields with these numbers, the first of which is the outermost.
fn within(numbers: &[u32], mut content: Vec<u8>) -> Vec<u8> {
    for number in numbers.iter().rev() {
        let inner = std::mem::take(&mut content);
        prost::encoding::bytes::encode(*number, &inner, &mut content);
    }
    content
}

/// A valid export of spans that takes exactly this many bytes, which must be several million.
fn spans_of_size(wire: Wire, size: usize) -> Vec<u8> {
    const KEY_AND_LENGTH_BYTES: usize = 6;

    let mut body = wire.encode(&new_spans());
    if wire == Wire::Json {
        body.extend(vec![b' '; size - body.len()]);
    } else {
        let padding = vec![0; size - body.len() - KEY_AND_LENGTH_BYTES];
        body.extend(within(&[UNKNOWN_FIELD], padding));
    }

    assert_eq!(body.len(), size);
    body
}

#[track_caller]
fn assert_too_large(answer: &Answer) {
    answer.assert_status(413, Code::ResourceExhausted);
    assert!(!answer.is_retryable(), "{answer:?}");
}

#[tokio::test]
async fn an_export_may_take_16_mib_and_no_byte_more() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    for wire in Wire::ALL {
        let exporter = muster.exporter(&agent, wire);
        let send = async |size| {
            let body = spans_of_size(wire, size);
            exporter.send_encoded(Signal::Traces, body).await
        };

        send(MAX_BYTES).await.assert_accepted();
        assert_too_large(&send(MAX_BYTES + 1).await);
    }
    assert_eq!(Totals::of(&agent).await, ONE_TURN.times(3));
}

#[tokio::test]
async fn gzip_is_inflated_no_further_than_the_limit_and_only_for_a_valid_key() {
    let muster = Muster::up().await;
    muster.cap_memory();
    let agent = muster.agent().await;

    // Gzip may have several members. These come to 8 GiB, which is twice the cap.
    let bomb = gzip(&vec![b' '; 1 << 20]).repeat(8 << 10);
    let send_bomb = async |client| {
        let post = muster.exporter(client, Wire::Json).post(Signal::Logs);
        let post = post
            .header("content-type", "application/json")
            .header("content-encoding", "gzip")
            .body(bomb.clone());
        Answer::of_http(Signal::Logs, Wire::Json, post).await
    };
    assert_too_large(&send_bomb(&agent).await);

    let stranger = muster.client(Transport::Http).with_key("no-such-key");
    let answer = send_bomb(&stranger).await;
    answer.assert_status(401, Code::Unauthenticated);

    let exporter = muster.exporter(&agent, Wire::Grpc).with_gzip();
    let body = spans_of_size(Wire::Grpc, MAX_BYTES + 1);
    assert_too_large(&exporter.send_encoded(Signal::Traces, body).await);
}

#[tokio::test]
async fn millions_of_empty_records_or_attributes_are_refused_in_bounded_memory() {
    const ENTRIES: usize = 5_000_000;

    let muster = Muster::up().await;
    muster.cap_memory();
    let agent = muster.agent().await;
    let memory_before = muster.process("up").peak_megabytes();

    let records = within(&[1, 2], within(&[2], Vec::new()).repeat(ENTRIES));
    let attributes = within(&[1, 2, 2], within(&[9], Vec::new()).repeat(ENTRIES));
    let json_records = format!(
        r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{}{{}}]}}]}}]}}"#,
        "{},".repeat(ENTRIES)
    );
    let bodies = [
        (Wire::Grpc, attributes),
        (Wire::Protobuf, records),
        (Wire::Json, json_records.into()),
    ];

    let answers = bodies.map(async |(wire, body)| {
        let exporter = muster.exporter(&agent, wire);
        exporter.send_encoded(Signal::Traces, body).await
    });
    join_all(answers).await.iter().for_each(assert_too_large);

    // Decoded, the records alone would take over a gigabyte. Only Linux tells a process's peak.
    if cfg!(target_os = "linux") {
        let growth = muster.process("up").peak_megabytes().unwrap() - memory_before.unwrap();
        println!("memory rose by {growth} MB");
        assert!(growth < 250, "{growth} MB");
    }
}
