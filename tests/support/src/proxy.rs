//! A TCP proxy to a Postgres socket, which a test can make go silent.

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream, UnixStream},
    sync::watch,
};

pub struct PostgresProxy {
    /// The URL of the same database, through the proxy.
    pub url: String,
    stalled: watch::Sender<bool>,
}

impl PostgresProxy {
    pub async fn start(database_url: &str) -> Self {
        let (url, socket_dir) = database_url.split_once("&host=").unwrap();
        let socket = format!("{socket_dir}/.s.PGSQL.5432");

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (stalled, is_stalled) = watch::channel(false);

        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                if let Ok(server) = UnixStream::connect(&socket).await {
                    client.set_nodelay(true).unwrap();
                    tokio::spawn(forward(client, server, is_stalled.clone()));
                }
            }
        });

        PostgresProxy {
            url: url.replace("localhost:5432", &address),
            stalled,
        }
    }

    /// A connection that meets the stall stays open and silent for good, as after a failover.
    pub fn stall(&self) {
        self.stalled.send_replace(true);
    }

    /// Lets new connections work.
    pub fn resume(&self) {
        self.stalled.send_replace(false);
    }
}

async fn forward(
    mut client: TcpStream,
    mut server: UnixStream,
    mut is_stalled: watch::Receiver<bool>,
) {
    tokio::select! {
        _ = copy_bidirectional(&mut client, &mut server) => return,
        _ = is_stalled.wait_for(|stalled| *stalled) => {}
    }

    // Both sockets stay open.
    std::future::pending().await
}
