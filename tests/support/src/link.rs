//! A TCP link to a Postgres socket, which a test can make go silent.

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, UnixStream},
    sync::watch,
};

pub struct Link {
    pub url: String,
    stalled: watch::Sender<bool>,
}

impl Link {
    pub async fn to(database_url: &str) -> Self {
        let (url, dir) = database_url.split_once("&host=").unwrap();
        let (socket, listener) = (
            format!("{dir}/.s.PGSQL.5432"),
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
        );
        let url = url.replace(
            "localhost:5432",
            &listener.local_addr().unwrap().to_string(),
        );
        let (stalled, watching) = watch::channel(false);
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let (Ok(mut far), mut watching) =
                    (UnixStream::connect(&socket).await, watching.clone())
                else {
                    continue;
                };
                near.set_nodelay(true).unwrap();
                tokio::spawn(async move {
                    tokio::select! {
                        _ = copy_bidirectional(&mut near, &mut far) => return,
                        _ = watching.wait_for(|stalled| *stalled) => {}
                    }
                    std::future::pending().await
                });
            }
        });
        Link { url, stalled }
    }

    /// A connection that meets a stall stays open and silent for good, as after a failover. Later ones work.
    pub fn stall(&self, stalled: bool) {
        self.stalled.send_replace(stalled);
    }
}
