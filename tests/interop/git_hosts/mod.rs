//! Tags, submodules and LFS, from git's own servers over HTTP and SSH, and from the disk.
//!
//! The HTTP host answers on another thread, because the tests' git commands block theirs.

pub mod http_host;
#[cfg(target_os = "linux")]
mod ssh_host;

use std::{fs, sync::Arc};

use muster_test_support::{
    repo::Repo,
    terminal::{COMMAND_FAILED, SUCCESS},
    workday::{Workday, assert_has},
};
use serde_json::{Value, json};

use self::http_host::{HttpHost, TOKEN, USER};

/// Holds only in a clean checkout that has the tag, the submodule and the large files.
const CHECK: &str = "\
git describe --dirty | grep '^v1.4-' | grep -v dirty &&
grep fixed model.bin &&
grep weights lib/weights.bin";

fn repo_with_lfs(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(&[]);
    repo.git(&["lfs", "install", "--local"]);
    repo.git(&["lfs", "track", "*.bin"]);
    repo.commit(files);
    repo
}

/// A host with `team/shop.git`, whose submodule is `team/lib.git`, and the clone of the first.
async fn published_shop() -> (Arc<HttpHost>, Repo) {
    let host = HttpHost::start().await;
    let library = repo_with_lfs(&[("weights.bin", "weights")]);
    host.publish(&library, "team/lib.git");

    let shop = repo_with_lfs(&[("model.bin", "broken")]);
    shop.add_submodule(library.dir.to_str().unwrap(), "lib");
    shop.git(&[
        "config",
        "--file=.gitmodules",
        "submodule.lib.url",
        "../lib.git",
    ]);
    shop.commit(&[]);
    shop.git(&["tag", "--annotate", "v1.4", "--message=release"]);
    shop.commit(&[("README", "")]);
    host.publish(&shop, "team/shop.git");
    (host, shop)
}

fn policy(repo: &str) -> Value {
    json!({"repo": repo, "obligations": [{"id": "it", "command": {"run": CHECK}}]})
}

async fn assert_a_fix_is_verified(day: &Workday, host: &HttpHost, repo: &str) {
    day.start(policy(repo)).await;
    day.repo.commit(&[("model.bin", "fixed")]);
    host.publish(&day.repo, "team/shop.git");

    day.terminal.run("muster task done", SUCCESS).await;
}

async fn assert_refused(day: &Workday, repo: &str, words: &str) {
    let file = day.task_file(policy(repo));
    let output = day
        .terminal
        .run_args(&["task", "new", &file], COMMAND_FAILED)
        .await;

    assert_has(&output, &[words]);
    assert!(!output.contains(TOKEN), "{output}");
}

fn basic_credential(prefix: &str) -> String {
    format!("[git]\n{prefix:?} = {{ user = {USER:?}, token = {TOKEN:?} }}")
}

#[tokio::test(flavor = "multi_thread")]
async fn over_http_with_a_user_and_a_token_and_after_a_redirect() {
    let (host, shop) = published_shop().await;
    let url = &host.url;
    let day = Workday::in_repo(shop, &basic_credential(&format!("{url}/team"))).await;

    assert_a_fix_is_verified(&day, &host, &format!("{url}/old/team/shop.git")).await;
    assert_refused(
        &day,
        &format!("{url}/away/team/shop.git"),
        "redirects to another host",
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_submodule_or_an_lfs_object_that_cannot_be_had_is_told_when_the_task_is_made() {
    let (host, shop) = published_shop().await;
    let url = format!("{}/team/shop.git", host.url);
    let day = Workday::in_repo(shop, &basic_credential(&url)).await;
    assert_refused(&day, &url, "the submodule lib: cannot fetch").await;

    let listed = day.repo.git(&["lfs", "ls-files", "--long"]);
    fs::remove_file(host.root.join(listed.split(' ').next().unwrap())).unwrap();
    assert_refused(&day, &url, "the LFS server does not have").await;
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn over_ssh_with_a_key_and_known_hosts() {
    let (host, shop) = published_shop().await;
    let ssh = ssh_host::SshHost::start(&host).await;
    let root = format!("{}{}", ssh.url, host.root.display());
    let credential = |folder: &str, known_hosts| {
        let key = &ssh.key;
        format!("\"{root}/{folder}\" = {{ ssh_key = {key:?}, known_hosts = {known_hosts:?} }}")
    };
    let config = [
        "[git]".into(),
        credential("team", &ssh.known_hosts),
        credential("other", &ssh.wrong_known_hosts),
    ];
    let day = Workday::in_repo(shop, &config.join("\n")).await;

    assert_a_fix_is_verified(&day, &host, &format!("{root}/team/shop.git")).await;
    assert_refused(
        &day,
        &format!("{root}/other/shop.git"),
        "Host key verification failed",
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn from_the_users_own_clone() {
    let (host, shop) = published_shop().await;
    let dir = shop.dir.display().to_string();
    let library = Repo {
        dir: shop.dir.join("lib"),
    };
    library.git(&["lfs", "install", "--local"]);
    library.git(&["lfs", "pull"]);
    let day = Workday::in_repo(shop, "").await;

    assert_a_fix_is_verified(&day, &host, &dir).await;
}
