//! Names the place in which this process runs, so that the server can tell whether a verifier
//! shares it with the agent (rail 3).

use std::fs;

use muster_common::auth;
use nix::unistd::{Uid, gethostname, getsid};

/// The Linux namespaces that tell one container from another.
const NAMESPACES: [&str; 4] = [
    "mnt",  // file systems
    "pid",  // processes
    "net",  // the network
    "user", // users and groups
];

/// How much of the digest goes into the name.
const DIGEST_BYTES: usize = 12;

/// A name that is the same for every process of one login session, and different across hosts,
/// users, containers and sessions.
pub fn boundary() -> String {
    let host = gethostname();
    let user = Uid::effective();
    let namespaces = NAMESPACES.map(|kind| fs::read_link(format!("/proc/self/ns/{kind}")).ok());
    let session = getsid(None);

    let digest = auth::hash(&format!("{host:?} {user} {namespaces:?} {session:?}"));
    format!("process:{}", hex::encode(&digest[..DIGEST_BYTES]))
}
