//! Names the place in which this process runs, for rail 3.

use muster_common::auth;
use nix::unistd::{Uid, gethostname, getsid};

/// The same for every process of one login session, and different across hosts, users, containers and sessions.
pub fn boundary() -> String {
    let namespaces = ["mnt", "pid", "net", "user"]
        .map(|kind| std::fs::read_link(format!("/proc/self/ns/{kind}")).ok());
    let place = format!(
        "{:?} {} {namespaces:?} {:?}",
        gethostname(),
        Uid::effective(),
        getsid(None)
    );
    format!("process:{}", hex::encode(&auth::hash(&place)[..12]))
}
