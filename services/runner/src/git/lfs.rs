//! Puts the content of Git LFS files in place of their pointers.
//!
//! The runner speaks LFS's batch API itself, because `git-lfs` would download from wherever a
//! server sent it, past the outbound guard.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use muster_suites::text::shell_word;
use reqwest::{Client, RequestBuilder, header};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use url::Url;

use super::{location::Location, remote::Remote};
use crate::{
    error::{CheckError, Result},
    fetch,
};

const POINTER_START: &str = "version https://git-lfs.github.com/spec/v1\n";
const MAX_POINTER_BYTES: u64 = 1024;

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
/// How many objects one request asks about.
const BATCH_SIZE: usize = 100;

#[derive(Clone, PartialEq, Serialize)]
struct Pointer {
    /// The content's SHA-256, in hex.
    oid: String,
    size: u64,
}

/// An address, with the headers that it must be sent.
#[derive(Deserialize)]
struct Link {
    href: String,
    #[serde(default)]
    header: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct BatchReply {
    objects: Vec<ObjectReply>,
}

#[derive(Deserialize)]
struct ObjectReply {
    oid: String,
    #[serde(default)]
    actions: BTreeMap<String, Link>,
}

pub struct Lfs<'a> {
    pub remote: &'a Remote<'a>,
    /// The server that `.lfsconfig` names, if it names one.
    pub configured_url: Option<String>,
    /// The clone's own directory, where downloads are kept for its next checkout.
    pub dir: &'a Path,
}

impl Lfs<'_> {
    /// Fills in those of `paths`, from `tree`, that are pointers.
    pub async fn fill(&self, tree: &Path, paths: &[&str]) -> Result<()> {
        let mut pointers = Vec::new();
        for &path in paths {
            if let Some(pointer) = read_pointer(tree, path) {
                self.check_size(&pointer)?;
                pointers.push((path, pointer));
            }
        }

        if let Location::Local(repository) = &self.remote.location {
            return fill_from_disk(repository, tree, pointers).await;
        }

        let mut wanted: Vec<_> = pointers.iter().map(|(_, pointer)| pointer).collect();
        wanted.retain(|pointer| !self.download_path(pointer).exists());
        if !wanted.is_empty() {
            self.download_all(&wanted).await?;
        }
        for (path, pointer) in pointers {
            put_in_place(self.download_path(&pointer), tree.join(path), pointer).await?;
        }
        Ok(())
    }

    fn check_size(&self, pointer: &Pointer) -> Result<()> {
        let cap_mb = self.remote.config.limits.file_mb;
        if pointer.size >> 20 > cap_mb {
            return Err(CheckError::permanent(format!(
                "an LFS object is over the cap of {cap_mb} MB on a file"
            )));
        }
        Ok(())
    }

    fn download_path(&self, pointer: &Pointer) -> PathBuf {
        self.dir.join(format!("lfs-{}", pointer.oid))
    }

    async fn download_all(&self, pointers: &[&Pointer]) -> Result<()> {
        let timeout = self.remote.config.limits.timeout();
        let client = fetch::build_client(self.remote.guard.client().timeout(timeout))?;
        let server = self.server().await?;

        for batch in pointers.chunks(BATCH_SIZE) {
            let replies = self.ask_for_links(&client, &server, batch).await?;
            for pointer in batch {
                let reply = replies.iter().find(|reply| reply.oid == pointer.oid);
                let Some(link) = reply.and_then(|reply| reply.actions.get("download")) else {
                    return Err(CheckError::transient(format!(
                        "the LFS server does not have {}; was it pushed?",
                        pointer.oid
                    )));
                };
                self.download(&client, &server, link, pointer).await?;
            }
        }
        Ok(())
    }

    /// The LFS server of the repository, with the credential for it.
    async fn server(&self) -> Result<Link> {
        let remote = match &self.configured_url {
            Some(url) => &self.remote.at(Location::parse(url)?),
            None => self.remote,
        };

        if let Location::Ssh(location) = &remote.location {
            let command = format!(
                "git-lfs-authenticate {} download",
                shell_word(&location.path)
            );
            let ssh = remote.ssh(location, self.dir).await?;
            let reply = ssh.run(&command, remote.config.limits.timeout()).await?;
            return serde_json::from_slice(&reply).map_err(unreadable);
        }

        let url = remote.location.to_string();
        let url = url.trim_end_matches('/');
        let href = match self.configured_url {
            Some(_) => url.into(),
            None => format!("{}.git/info/lfs", url.trim_end_matches(".git")),
        };
        let mut header = BTreeMap::new();
        if let Some(authorization) = remote.authorization() {
            header.insert(header::AUTHORIZATION.to_string(), authorization);
        }
        Ok(Link { href, header })
    }

    async fn ask_for_links(
        &self,
        client: &Client,
        server: &Link,
        pointers: &[&Pointer],
    ) -> Result<Vec<ObjectReply>> {
        let body = json!({
            "operation": "download",
            "transfers": ["basic"],
            "objects": pointers,
        });
        let url = self.permitted(&format!("{}/objects/batch", server.href))?;
        let request = with_headers(client.post(url), server)
            .header(header::ACCEPT, MEDIA_TYPE)
            .header(header::CONTENT_TYPE, MEDIA_TYPE)
            .body(body.to_string());

        let response = fetch::send(request).await?;
        if !response.status.is_success() {
            return Err(refused(response.status));
        }
        let reply: BatchReply = serde_json::from_slice(&response.body).map_err(unreadable)?;
        Ok(reply.objects)
    }

    async fn download(
        &self,
        client: &Client,
        server: &Link,
        link: &Link,
        pointer: &Pointer,
    ) -> Result<()> {
        let url = self.permitted(&link.href)?;
        let is_on_server = url.origin() == self.permitted(&server.href)?.origin();
        let headers_of = if is_on_server && link.header.is_empty() {
            server
        } else {
            link
        };

        let request = with_headers(client.get(url), headers_of);
        let mut response = request.send().await.map_err(fetch::host_unreachable)?;
        if !response.status().is_success() {
            return Err(refused(response.status()));
        }

        let mut file = tokio::fs::File::create(self.download_path(pointer)).await?;
        let mut received = 0;
        while received <= pointer.size
            && let Some(chunk) = response.chunk().await.map_err(fetch::host_unreachable)?
        {
            received += chunk.len() as u64;
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        Ok(())
    }

    fn permitted(&self, url: &str) -> Result<Url> {
        let url = url.parse().map_err(CheckError::permanent)?;
        let guard = self.remote.guard;
        guard.check(&url).map_err(CheckError::permanent)?;
        Ok(url)
    }
}

/// Takes the objects from the store of a repository on this machine.
async fn fill_from_disk(
    repository: &Path,
    tree: &Path,
    pointers: Vec<(&str, Pointer)>,
) -> Result<()> {
    for (path, pointer) in pointers {
        let oid = &pointer.oid;
        let object = format!("lfs/objects/{}/{}/{oid}", &oid[..2], &oid[2..4]);
        let stores = [
            repository.join(".git").join(&object),
            repository.join(&object),
            // A worktree or a submodule keeps its store elsewhere, but has the file itself.
            repository.join(path),
        ];
        let has_content = |source: &PathBuf| {
            let metadata = source.metadata();
            metadata.is_ok_and(|metadata| metadata.is_file() && metadata.len() == pointer.size)
        };

        // Where the user has only the pointer, so does the checkout.
        if let Some(source) = stores.into_iter().find(has_content) {
            put_in_place(source, tree.join(path), pointer).await?;
        } else if read_pointer(repository, path).is_none() {
            return Err(CheckError::permanent(format!(
                "the repository lacks the LFS object for {path}; run `git lfs fetch` in it"
            )));
        }
    }
    Ok(())
}

/// Writes an object over its pointer, which keeps the file's mode.
async fn put_in_place(source: PathBuf, destination: PathBuf, pointer: Pointer) -> Result<()> {
    crate::blocking::run(move || {
        let mut source = File::open(source)?.take(pointer.size);
        io::copy(&mut source, &mut File::create(&destination)?)?;

        // It is the copy that is hashed, since the source may be someone else's to change.
        let mut digest = Sha256::new();
        io::copy(&mut File::open(destination)?, &mut digest)?;
        if hex::encode(digest.finalize()) != pointer.oid {
            let message = format!("the LFS object {} is damaged", pointer.oid);
            return Err(CheckError::transient(message));
        }
        Ok(())
    })
    .await?
}

/// `None` unless `path` is a regular file in `tree`, by no link, that holds a pointer.
fn read_pointer(tree: &Path, path: &str) -> Option<Pointer> {
    let file = tree.canonicalize().ok()?.join(path);
    let metadata = file.symlink_metadata().ok()?;
    let is_by_link = file.canonicalize().ok()? != file;
    if is_by_link || !metadata.is_file() || metadata.len() > MAX_POINTER_BYTES {
        return None;
    }
    parse_pointer(&fs::read_to_string(file).ok()?)
}

fn parse_pointer(text: &str) -> Option<Pointer> {
    let lines = text.strip_prefix(POINTER_START)?.lines();
    let value = |key: &str| lines.clone().find_map(|line| line.strip_prefix(key));

    let digest: [u8; 32] = hex::FromHex::from_hex(value("oid sha256:")?).ok()?;
    Some(Pointer {
        oid: hex::encode(digest),
        size: value("size ")?.parse().ok()?,
    })
}

fn with_headers(mut request: RequestBuilder, link: &Link) -> RequestBuilder {
    for (name, value) in &link.header {
        request = request.header(name, value);
    }
    request
}

fn refused(status: reqwest::StatusCode) -> CheckError {
    CheckError::transient(format!("the LFS server answered {}", status.as_u16()))
}

fn unreadable(error: serde_json::Error) -> CheckError {
    CheckError::permanent(format!("the LFS server's answer cannot be read: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_that_is_no_digest_makes_no_pointer() {
        let pointer =
            |oid: &str| parse_pointer(&format!("{POINTER_START}oid sha256:{oid}\nsize 3\n"));

        assert!(pointer(&"ab".repeat(32)).is_some());
        assert!(pointer("../../etc/passwd").is_none());
    }
}
