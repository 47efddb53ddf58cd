//! What a careless caller does to a server.

use std::{fs, io::Write, process::Command};

use axum::http::Request;
use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use tokio::{io::AsyncWriteExt, net::TcpStream};
use tonic::{Code, Status};

use crate::{deployment::Muster, tools::output_of};

pub const FINDINGS_ROUTE: &str =
    "POST /verifications/00000000-0000-0000-0000-000000000000/findings";

/// A frame whose prefix says that 4 GiB follow.
pub const HUGE_FRAME: &[u8] = b"\0\xff\xff\xff\xff{}";

/// The start of a request that needs no key, and whose body never comes.
pub const UNFINISHED_POST: &str = "POST /api/v1/agents HTTP/1.1\r\n\
                                   host: muster\r\n\
                                   content-length: 100\r\n\
                                   \r\n\
                                   {";

/// Opens connections, and sends this text on each. They stay open until they are dropped.
pub async fn hold_connections(muster: &Muster, count: usize, text: &str) -> Vec<TcpStream> {
    let mut held = Vec::new();
    for _ in 0..count {
        let mut stream = TcpStream::connect(&muster.http).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        held.push(stream);
    }
    held
}

/// About 16 kB of gzip, which hold 16 MB of JSON.
pub fn gzip_bomb() -> Vec<u8> {
    let json = format!("{{\"findings\":[{}{{}}]}}", "{},".repeat(5_300_000));
    gzip(json.as_bytes())
}

pub fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// Sends exactly this body to a gRPC method, with no key, and returns the code of the refusal.
pub async fn send_frame(address: &str, path: &str, body: &'static [u8]) -> Code {
    let stream = TcpStream::connect(address).await.unwrap();
    let (sender, connection) = h2::client::handshake(stream).await.unwrap();
    tokio::spawn(connection);

    let request = Request::post(format!("http://{address}{path}"))
        .header("content-type", "application/grpc")
        .body(())
        .unwrap();
    let mut sender = sender.ready().await.unwrap();
    let (response, mut upload) = sender.send_request(request, false).unwrap();
    upload.send_data(Bytes::from_static(body), true).unwrap();

    let (head, mut reply) = response.await.unwrap().into_parts();
    if let Some(status) = Status::from_header_map(&head.headers) {
        return status.code();
    }
    while reply.data().await.is_some() {}
    let trailers = reply.trailers().await.unwrap().unwrap();
    Status::from_header_map(&trailers).unwrap().code()
}

impl Muster {
    /// Caps the address space of `muster up`, and of its runner, at 4 GiB each. Only Linux can, so
    /// elsewhere they have no cap.
    pub fn cap_memory(&self) {
        if cfg!(target_os = "linux") {
            let pid = self.process("up").pid().to_string();
            output_of(&mut prlimit(&pid));
            cap_descendants(&pid);
        }
    }
}

fn prlimit(pid: &str) -> Command {
    let mut command = Command::new("prlimit");
    command.args(["--pid", pid, &format!("--as={}", 4_u64 << 30)]);
    command
}

/// Caps the descendants that a capped process has already. Later ones inherit the cap.
fn cap_descendants(parent: &str) {
    let parent_line = format!("\nPPid:\t{parent}\n");

    for entry in fs::read_dir("/proc").unwrap().flatten() {
        let status = fs::read_to_string(entry.path().join("status")).unwrap_or_default();
        if status.contains(&parent_line) {
            let pid = entry.file_name().into_string().unwrap();
            // It fails for a process that has ended meanwhile.
            prlimit(&pid).output().unwrap();
            cap_descendants(&pid);
        }
    }
}
