//! The forms in which an export may come, and how it is acknowledged.

use futures_util::stream;
use muster_test_support::{
    client::Transport,
    deployment::Muster,
    misbehaving::gzip,
    otlp::{Answer, Signal, Totals, Wire},
};
use opentelemetry_proto::tonic::{
    collector::metrics::v1::{
        ExportMetricsServiceRequest, metrics_service_client::MetricsServiceClient,
    },
    metrics::v1::{Metric, ResourceMetrics, ScopeMetrics},
};
use prost::Message;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tonic::{Code, Request};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

use super::{ONE_TURN, new_logs, new_spans};

#[tokio::test]
async fn logs_and_spans_are_counted_on_every_wire_with_and_without_gzip() {
    let muster = Muster::up().await;

    for wire in Wire::ALL {
        let agent = muster.agent().await;
        let plain = muster.exporter(&agent, wire);

        for exporter in [plain.clone(), plain.with_gzip()] {
            exporter.ok(&new_logs()).await;
            exporter.ok(&new_spans()).await;
        }
        assert_eq!(Totals::of(&agent).await, ONE_TURN.times(4), "{wire:?}");
    }
}

#[tokio::test]
async fn a_body_may_come_in_chunks_and_its_type_may_have_parameters() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    for wire in [Wire::Protobuf, Wire::Json] {
        let content_type = format!("{}; charset=utf-8", wire.content_type());
        let post = muster.exporter(&agent, wire).post(Signal::Logs);
        let post = post.header("content-type", &content_type);
        let post = post.body(wire.encode(&new_logs()));
        Answer::of_http(Signal::Logs, wire, post)
            .await
            .assert_accepted();

        let head = format!(
            "POST /v1/traces HTTP/1.1\r\n\
             host: muster\r\n\
             authorization: Bearer {}\r\n\
             content-type: {content_type}\r\n\
             content-encoding: gzip\r\n\
             transfer-encoding: chunked\r\n\
             connection: close\r\n\r\n",
            agent.key
        );
        let answer = send_in_chunks(&muster, &head, &gzip(&wire.encode(&new_spans()))).await;
        assert!(answer.starts_with("HTTP/1.1 200 OK"), "{answer}");
    }
    assert_eq!(Totals::of(&agent).await, ONE_TURN.times(4));
}

async fn send_in_chunks(muster: &Muster, head: &str, body: &[u8]) -> String {
    let mut stream = TcpStream::connect(&muster.http).await.unwrap();
    stream.write_all(head.as_bytes()).await.unwrap();

    // An empty chunk ends the body.
    for chunk in body.chunks(50).chain([&[][..]]) {
        let length = format!("{:x}\r\n", chunk.len());
        let framed = [length.as_bytes(), chunk, b"\r\n"].concat();
        stream.write_all(&framed).await.unwrap();
    }

    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn metrics_and_empty_exports_are_a_success_that_changes_nothing() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    for wire in Wire::ALL {
        let exporter = muster.exporter(&agent, wire);
        for signal in Signal::ALL {
            exporter.send_encoded(signal, "").await.assert_accepted();
        }

        let metrics = match wire {
            Wire::Grpc | Wire::Protobuf => one_metric().encode_to_vec(),
            Wire::Json => br#"{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{}]}]}]}"#.into(),
        };
        let answer = exporter.send_encoded(Signal::Metrics, metrics).await;
        answer.assert_accepted();
    }

    let post = muster.exporter(&agent, Wire::Json).post(Signal::Logs);
    let response = post.json(&json!({})).send().await.unwrap();
    assert_eq!(response.text().await.unwrap(), "{}");

    assert_eq!(Totals::of(&agent).await, Totals::default());
}

fn one_metric() -> ExportMetricsServiceRequest {
    let metric = Metric {
        name: "claude_code.token.usage".into(),
        ..Metric::default()
    };
    let scope = ScopeMetrics {
        metrics: vec![metric],
        ..ScopeMetrics::default()
    };
    let resource = ResourceMetrics {
        scope_metrics: vec![scope],
        ..ResourceMetrics::default()
    };
    ExportMetricsServiceRequest {
        resource_metrics: vec![resource],
    }
}

#[tokio::test]
async fn records_of_no_agent_of_the_key_are_rejected_in_a_partial_success_and_counted() {
    let muster = Muster::up_with(&[("MUSTER_OPS", "127.0.0.1:0"), ("MUSTER_LOG_FORMAT", "json")]);
    let muster = muster.await;
    let platform = muster.client_with_role("platform").await;
    let profile = json!({"name": "a bot", "external_id": "bot-1"});
    let agent = platform.with_issued_key(&platform.ok("POST /agents", profile).await);

    for wire in Wire::ALL {
        for new_export in [new_logs, new_spans] {
            let export = new_export().of_agent("bot-1").and(new_export());
            let answer = muster.exporter(&platform, wire).send(&export).await;

            answer.assert_status(200, Code::Ok);
            assert_eq!(answer.rejected, Some(3), "{wire:?}");
            assert!(answer.message.contains("muster.agent"), "{answer:?}");
        }
    }
    assert_eq!(Totals::of(&agent).await, ONE_TURN.times(6));

    let metrics = muster.metrics("up").await;
    for line in [
        r#"muster_export_records_received_total{signal="logs"} 18"#,
        r#"muster_export_records_rejected_total{signal="traces"} 9"#,
        r#"muster_requests_total{door="http",method="ExportLogs",outcome="ok"} 2"#,
        r#"muster_requests_total{door="rpc",method="ExportTraces",outcome="ok"} 3"#,
    ] {
        assert!(metrics.contains(line), "no {line} in\n{metrics}");
    }
}

#[tokio::test]
async fn ingest_alone_has_the_services_and_shows_them_to_health_and_reflection() {
    let muster = Muster::split().await;
    let client = muster.agent().await;

    for signal in Signal::ALL {
        let service = signal.grpc_service().to_owned();
        let request = HealthCheckRequest {
            service: service.clone(),
        };
        let mut health = HealthClient::new(client.channel("ingest"));
        let health = health.check(request).await.unwrap();
        assert_eq!(health.get_ref().status(), ServingStatus::Serving);

        let question = ServerReflectionRequest {
            host: String::new(),
            message_request: Some(MessageRequest::FileContainingSymbol(service)),
        };
        let mut reflection = ServerReflectionClient::new(client.channel("ingest"));
        let answers = reflection.server_reflection_info(stream::iter([question]));
        let answer = answers.await.unwrap().get_mut().message().await.unwrap();
        assert!(matches!(
            answer.unwrap().message_response,
            Some(MessageResponse::FileDescriptorResponse(_))
        ));
    }

    let export_to = async |service| {
        let mut request = Request::new(one_metric());
        let credential = format!("Bearer {}", client.key).parse().unwrap();
        request.metadata_mut().insert("authorization", credential);

        let channel = muster.client(Transport::Grpc).channel(service);
        MetricsServiceClient::new(channel).export(request).await
    };
    assert!(export_to("ingest").await.is_ok());
    let refusal = export_to("verification").await.unwrap_err();
    assert_eq!(refusal.code(), Code::Unimplemented);
}
