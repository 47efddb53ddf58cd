//! Talks to Chromium over its debugging pipe, and serves the page's requests meanwhile.

use std::io;

use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Split};

use super::{
    protocol::{
        AttachToTarget, Command, CreateTarget, EnableFetch, FailRequest, FulfillRequest, Incoming,
        Outgoing, PageResponse, RequestPaused,
    },
    proxy::Proxy,
};
use crate::{
    error::{CheckError, Result},
    sandbox::Pipes,
};

/// The byte that ends each message on the pipe.
const MESSAGE_END: u8 = 0;

/// A session with one tab.
pub struct DevTools {
    writer: Box<dyn AsyncWrite + Unpin>,
    messages: Split<BufReader<Box<dyn AsyncRead + Unpin>>>,
    session_id: Option<String>,
    last_command_id: u64,
    proxy: Proxy,
    /// The page's requests that the proxy is working on.
    in_flight: FuturesUnordered<LocalBoxFuture<'static, ProxiedRequest>>,
    last_request_error: Option<CheckError>,
}

/// A request of the page's that the proxy has finished with.
struct ProxiedRequest {
    request_id: String,
    response: Result<PageResponse>,
}

impl DevTools {
    /// Opens an empty tab, all of whose requests go through `proxy`.
    pub async fn open_tab(pipes: Pipes, proxy: Proxy) -> Result<Self> {
        let mut devtools = DevTools {
            writer: pipes.stdin,
            messages: BufReader::new(pipes.stdout).split(MESSAGE_END),
            session_id: None,
            last_command_id: 0,
            proxy,
            in_flight: FuturesUnordered::new(),
            last_request_error: None,
        };

        let target = devtools.call(CreateTarget { url: "about:blank" }).await?;
        let attach = AttachToTarget {
            target_id: target.target_id,
            flatten: true,
        };
        devtools.session_id = devtools.call(attach).await?.session_id;
        devtools.call(EnableFetch {}).await?;
        Ok(devtools)
    }

    /// Sends a command and waits for its reply, which is the default if the browser refused.
    pub async fn call<C: Command>(&mut self, command: C) -> Result<C::Reply> {
        let id = self.send(command).await?;

        loop {
            let message = self.next_message().await?;
            if message.id == Some(id) {
                return Ok(serde_json::from_value(message.result).unwrap_or_default());
            }
            if message.method == RequestPaused::METHOD {
                self.start_request(serde_json::from_value(message.params).unwrap_or_default());
            }
        }
    }

    /// The error of the last of the page's requests that failed.
    pub fn take_request_error(&mut self) -> Option<CheckError> {
        self.last_request_error.take()
    }

    /// Waits for the browser's next message, and answers the page's requests as they finish.
    async fn next_message(&mut self) -> Result<Incoming> {
        loop {
            tokio::select! {
                Some(request) = self.in_flight.next() => self.finish_request(request).await?,
                message = self.messages.next_segment() => return parse_message(message?),
            }
        }
    }

    fn start_request(&mut self, paused: RequestPaused) {
        let proxy = self.proxy.clone();
        let request = async move {
            ProxiedRequest {
                request_id: paused.request_id,
                response: proxy.forward(paused.request).await,
            }
        };
        self.in_flight.push(request.boxed_local());
    }

    async fn finish_request(&mut self, request: ProxiedRequest) -> Result<()> {
        let request_id = request.request_id;
        match request.response {
            Ok(response) => {
                let fulfill = FulfillRequest {
                    request_id,
                    response,
                };
                self.send(fulfill).await?;
            }
            Err(error) => {
                self.last_request_error = Some(error);
                let fail = FailRequest {
                    request_id,
                    error_reason: "Failed",
                };
                self.send(fail).await?;
            }
        }
        Ok(())
    }

    /// Sends a command, and returns the id that its reply will have.
    async fn send<C: Command>(&mut self, command: C) -> io::Result<u64> {
        self.last_command_id += 1;
        let message = Outgoing {
            id: self.last_command_id,
            method: C::METHOD,
            params: command,
            session_id: self.session_id.as_deref(),
        };

        let mut bytes = serde_json::to_vec(&message)?;
        bytes.push(MESSAGE_END);
        self.writer.write_all(&bytes).await?;
        Ok(message.id)
    }
}

/// `None` is the end of the pipe. A message that cannot be read becomes an empty one.
fn parse_message(bytes: Option<Vec<u8>>) -> Result<Incoming> {
    let bytes = bytes.ok_or_else(|| CheckError::transient("Chromium ended unexpectedly"))?;
    Ok(serde_json::from_slice(&bytes).unwrap_or_default())
}
