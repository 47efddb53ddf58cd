//! Plain HTTP requests, and addresses for servers to listen on.

use std::{
    net::TcpListener,
    sync::atomic::{AtomicU16, Ordering},
};

use tokio::net::TcpStream;

use crate::time::eventually;

/// Spare ports begin here, below the range from which the kernel hands out ports.
const FIRST_SPARE_PORT: u16 = 20_000;
/// Test processes that run at the same time take different blocks of ports, by their process ids.
const PORT_BLOCKS: u32 = 40;
const PORTS_IN_A_BLOCK: u16 = 250;

/// A client that uses no proxy and loads no root certificates.
pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap()
}

/// The body at a URL, unless the request fails or its status is an error.
pub async fn fetch(url: &str) -> Option<String> {
    let response = http_client().get(url).send().await.ok()?;
    response.error_for_status().ok()?.text().await.ok()
}

/// Waits until a server accepts connections at this address.
pub async fn wait_for_listener(address: &str) {
    eventually("the server listens", async || {
        TcpStream::connect(address).await.ok()
    })
    .await;
}

/// The port of `host:port`.
pub fn port_of(address: &str) -> &str {
    address.rsplit(':').next().unwrap()
}

/// A loopback address on which nothing listens.
///
/// Services must know each other's addresses before they start, and keep them across a restart,
/// so port 0 will not do.
pub fn spare_address() -> String {
    static NEXT: AtomicU16 = AtomicU16::new(0);

    let block = (std::process::id() % PORT_BLOCKS) as u16;
    let first_port = FIRST_SPARE_PORT + block * PORTS_IN_A_BLOCK;

    for _ in 0..PORTS_IN_A_BLOCK {
        let port = first_port + NEXT.fetch_add(1, Ordering::Relaxed);
        let address = format!("127.0.0.1:{port}");

        if TcpListener::bind(&address).is_ok() {
            return address;
        }
    }

    panic!("no port is free");
}
