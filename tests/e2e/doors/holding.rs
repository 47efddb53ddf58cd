//! Callers who hold on to a request or a connection.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream::FuturesUnordered};
use muster_test_support::{
    app::TestApp,
    client::{Client, Transport},
    deployment::Muster,
    fixtures::{example_check_in, external},
    json::text,
    misbehaving::{UNFINISHED_POST, hold_connections},
};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};

const PLACES: usize = 18;
const FEW_PLACES: (&str, &str) = ("MUSTER_MAX_IN_FLIGHT", "18");

/// All that the server sends until it closes the connection.
async fn rest_of(stream: &mut TcpStream) -> String {
    let mut answer = String::new();
    let closed = timeout(Duration::from_secs(15), stream.read_to_string(&mut answer)).await;
    assert!(closed.is_ok(), "the connection is still open");
    answer
}

async fn assert_checks_in(agent: &Client) {
    for transport in Transport::BOTH {
        agent.over(transport).check_in(example_check_in()).await;
    }
}

#[tokio::test]
async fn an_agent_that_holds_long_polls_leaves_room_for_check_ins_and_for_other_polls() {
    let app = TestApp::new(Muster::up_with(&[FEW_PLACES]).await).await;
    app.muster.cap_memory();
    let claimed = app.claim_new_task(external("ci"), json!({})).await;
    let id = text(&claimed["verification_id"]);
    let route = format!("GET /verifications/{id}?wait_seconds=60");

    let clients = Transport::BOTH.map(|transport| app.agent.over(transport));
    let polls = clients.iter().cycle().take(4 * PLACES);
    let mut polls: FuturesUnordered<_> = polls.map(|it| it.call(&route, Value::Null)).collect();

    // A ninth of the places are kept.
    while polls.len() > PLACES / 9 {
        polls
            .next()
            .await
            .unwrap()
            .assert_refused(503, "overloaded");
    }

    assert_checks_in(&app.agent).await;
    assert_checks_in(&app.muster.agent().await).await;
    app.person.get(&format!("/verifications/{id}")).await;
    app.runner.ok("POST /jobs/lease", json!({})).await;
}

#[tokio::test]
async fn unfinished_posts_give_way_to_others_from_the_same_address_and_then_time_out() {
    let muster = Muster::up_with(&[FEW_PLACES, ("MUSTER_READ_TIMEOUT_SECONDS", "4")]).await;
    muster.cap_memory();
    let agent = muster.agent().await;

    let mut held = hold_connections(&muster, 3 * PLACES, UNFINISHED_POST).await;
    assert_checks_in(&agent).await;

    let mut slow = hold_connections(&muster, 1, UNFINISHED_POST).await;
    let rest = format!("{:99}", r#""name":"slow"}"#);
    sleep(Duration::from_millis(200)).await;
    slow[0].write_all(rest.as_bytes()).await.unwrap();
    let mut status = [0; "HTTP/1.1 201".len()];
    slow[0].read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 201");

    let mut timed_out = 0;
    for stream in &mut held {
        let answer = rest_of(stream).await;
        timed_out += usize::from(answer.starts_with("HTTP/1.1 408"));
        assert!(answer.contains("request_timeout") || answer.contains("overloaded"));
    }
    assert!((1..=PLACES).contains(&timed_out), "{timed_out}");
}

#[tokio::test]
async fn more_silent_connections_than_there_is_room_for_shut_nobody_out() {
    let muster = Muster::up().await;
    muster.cap_memory();
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, 10_000.clamp(soft, hard), hard).unwrap();
    let key = muster.agent().await.key;

    let mut held = hold_connections(&muster, 4200, "").await;

    let started = Instant::now();
    let newcomer = muster.client(Transport::Http).with_key(&key);
    newcomer.check_in(example_check_in()).await;
    assert!(started.elapsed() < Duration::from_secs(10));
    assert_eq!(rest_of(&mut held[0]).await, "");
}

#[tokio::test]
async fn an_idle_connection_outlasts_the_time_to_send_headers_and_then_is_closed() {
    let muster = Muster::up_with(&[
        ("MUSTER_READ_TIMEOUT_SECONDS", "1"),
        ("MUSTER_IDLE_TIMEOUT_SECONDS", "6"),
    ])
    .await;
    let request = "GET /healthz HTTP/1.1\r\nhost: muster\r\n\r\n";
    let mut idle = hold_connections(&muster, 1, request).await;

    let mut trickling = hold_connections(&muster, 1, "GET /heal").await;
    assert_eq!(rest_of(&mut trickling[0]).await, "");

    idle[0].write_all(request.as_bytes()).await.unwrap();
    assert_eq!(rest_of(&mut idle[0]).await.matches("200 OK").count(), 2);
}
