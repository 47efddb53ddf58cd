//! The container image, in a real builder. `build_image.sh` builds it around the binary under test.

use std::{path::Path, process::Command};

use muster_test_support::{
    deployment::Muster,
    files::{REPO_ROOT, temp_dir},
    fixtures::example_check_in,
    json::text,
    process::{Process, muster_binary},
    tools::{output_of, tool},
};
use nix::{sys::signal::Signal, unistd::Uid};
use serde_json::Value;

/// The name of the container that `build_image.sh` makes.
const CONTAINER: &str = "it";

#[tokio::test]
#[ignore = "needs root"]
async fn the_image_builds_and_serves_a_check_in_as_an_ordinary_user() {
    assert!(Uid::effective().is_root(), "buildah needs root here");

    let mut muster = Muster::split().await;
    let dir = temp_dir();
    output_of(
        tool("sh")
            .arg(format!("{REPO_ROOT}/tests/deploy/build_image.sh"))
            .arg(muster_binary())
            .arg(format!("{REPO_ROOT}/deploy"))
            .current_dir(&dir),
    );

    let inspected = output_of(buildah(&dir).args(["inspect", CONTAINER]));
    let inspected: Value = serde_json::from_str(&inspected).unwrap();
    let config = &inspected["OCIv1"]["config"];
    assert_eq!(config["User"], "65532:65532");

    // The container takes the gateway's place.
    muster.kill("gateway");
    let gateway = spawn_gateway(&dir, text(&config["Entrypoint"][0]), &muster);
    gateway.serving_address().await;

    let checked_in = muster.agent().await.check_in(example_check_in()).await;
    assert_eq!(checked_in["check_in_count"], 1);

    gateway.signal(Signal::SIGTERM);
    gateway.wait().await;
}

/// buildah, on the storage that `build_image.sh` keeps in this directory.
fn buildah(dir: &Path) -> Command {
    let mut buildah = tool("buildah");
    buildah
        .arg("--root")
        .arg(dir.join("store"))
        .arg("--runroot")
        .arg(dir.join("run"))
        .args(["--storage-driver", "vfs"]);
    buildah
}

fn spawn_gateway(dir: &Path, entrypoint: &str, muster: &Muster) -> Process {
    let mut command = buildah(dir);
    command.args(["run", "--isolation", "chroot"]);

    for (name, value) in &muster.env {
        if name != "MUSTER_OPS" {
            // Hosts are given by name, so that the image must be able to resolve one.
            let value = value.replace("//127.0.0.1", "//localhost");
            command.arg(format!("--env={name}={value}"));
        }
    }

    command.args([CONTAINER, "--", entrypoint]);
    command.args(["serve", "gateway", "--http", &muster.http]);
    Process::spawn(&mut command)
}
