//! The gateway gives out the program that it runs.

use std::{fs, process::Command};

use muster_test_support::{
    deployment::Muster, http::http_client, process::muster_binary, tools::output_of,
};

fn uname(flag: &str) -> String {
    output_of(Command::new("uname").arg(flag)).trim().into()
}

#[tokio::test]
async fn the_program_is_given_to_any_key_and_only_for_its_own_platform() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let download = async |name: &str, key: &str| {
        let url = format!("{}/download/{name}", muster.url());
        let request = http_client().get(url).bearer_auth(key);
        request.send().await.unwrap()
    };
    let own_name = format!("muster-{}-{}", uname("-s"), uname("-m"));

    let program = download(&own_name, &agent.key).await.bytes().await.unwrap();
    assert!(program == fs::read(muster_binary()).unwrap());

    assert_eq!(download(&own_name, "not-a-key").await.status(), 401);

    let refusal = download("muster-Plan9-mips", &agent.key).await;
    assert_eq!(refusal.status(), 404);
    assert!(refusal.text().await.unwrap().contains(&own_name));
}
