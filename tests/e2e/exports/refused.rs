//! Exports that are refused for good: for their key, their headers or their data.

use muster_test_support::{
    client::Transport,
    deployment::{Muster, SERVICE_KEY},
    http::http_client,
    misbehaving::gzip,
    otlp::{Answer, Signal, Totals, Wire},
};
use tonic::Code;

use super::new_spans;

/// It is neither protobuf nor JSON.
const GARBAGE: &[u8] = b"\x0a\x7f{";

#[tokio::test]
async fn only_an_agent_or_a_platform_may_export_and_the_key_is_checked_before_the_data() {
    let muster = Muster::up().await;
    let stranger = muster.client(Transport::Http);

    let mut wrong_roles = vec![muster.admin()];
    for role in ["person", "runner", "judge"] {
        wrong_roles.push(muster.client_with_role(role).await);
    }
    let unknown = [
        stranger.with_key("no-such-key"),
        stranger.with_key(SERVICE_KEY),
        stranger,
    ];

    for wire in Wire::ALL {
        for signal in Signal::ALL {
            let send = async |client| {
                let exporter = muster.exporter(client, wire);
                exporter.send_encoded(signal, GARBAGE).await
            };
            for client in &unknown {
                send(client).await.assert_status(401, Code::Unauthenticated);
            }
            for client in &wrong_roles {
                send(client)
                    .await
                    .assert_status(403, Code::PermissionDenied);
            }
        }
    }
}

#[tokio::test]
async fn bad_data_is_refused_whole() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    for wire in Wire::ALL {
        let exporter = muster.exporter(&agent, wire);
        for signal in Signal::ALL {
            let answer = exporter.send_encoded(signal, GARBAGE).await;
            answer.assert_status(400, Code::InvalidArgument);
        }

        let whole = wire.encode(&new_spans());
        let cut_short = whole[..whole.len() - 1].to_vec();

        let mut not_utf8 = whole.clone();
        let in_a_name = whole.windows(7).position(|text| text == b"weather");
        not_utf8[in_a_name.unwrap()] = 0xff;

        let mut bodies = vec![cut_short];
        if wire != Wire::Json {
            bodies.push(not_utf8);
        }
        for body in bodies {
            let answer = exporter.send_encoded(Signal::Traces, body).await;
            answer.assert_status(400, Code::InvalidArgument);
        }
    }
    assert_eq!(Totals::of(&agent).await, Totals::default());
}

#[tokio::test]
async fn an_http_request_is_refused_for_its_method_its_type_its_encoding_or_its_origin() {
    let muster = Muster::up().await;
    let exporter = muster.exporter(&muster.agent().await, Wire::Json);
    let answer_to = async |request| Answer::of_http(Signal::Traces, Wire::Json, request).await;
    let post = || exporter.post(Signal::Traces).body(new_spans().to_json());
    let post_json = || post().header("content-type", "application/json");

    let get = || http_client().get(format!("{}/v1/traces", muster.url()));
    answer_to(get())
        .await
        .assert_status(405, Code::Unimplemented);
    assert_eq!(get().send().await.unwrap().headers()["allow"], "POST");

    for unsupported in [
        post(),
        post().header("content-type", "text/plain"),
        post_json().header("content-encoding", "zstd"),
    ] {
        let answer = answer_to(unsupported).await;
        answer.assert_status(415, Code::InvalidArgument);
    }

    let mut cut_short = gzip(&new_spans().to_json());
    cut_short.pop();
    let post_gzip = || post_json().header("content-encoding", "gzip");
    for not_gzip in [post_gzip(), post_gzip().body(cut_short)] {
        let answer = answer_to(not_gzip).await;
        answer.assert_status(400, Code::InvalidArgument);
    }

    let from_a_page = post_json().header("origin", "https://elsewhere.example");
    let answer = answer_to(from_a_page).await;
    answer.assert_status(403, Code::PermissionDenied);
}
