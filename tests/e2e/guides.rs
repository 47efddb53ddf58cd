//! The agents' guide and the manual, as the gateway serves them.

use std::fs;

use muster_test_support::{deployment::Muster, files::REPO_ROOT, http::fetch};
use serde_json::Deserializer;
use serde_json::Value;
use tokio::process::Command;

#[tokio::test]
async fn every_request_in_the_guide_works_and_every_page_is_served() {
    let muster = Muster::up_with(&[("MUSTER_MOOD_MIN_GROUP", "7")]).await;

    // The guide states this server's own settings.
    let guide = get_page(&muster, "/skill.md").await;
    assert!(guide.contains("at least 7"));
    assert!(guide.contains("is open"));
    assert!(guide.contains("discarded"));

    let replies = follow_guide(&guide).await;
    assert_eq!(replies, guide.matches("curl ").count());

    let index = get_page(&muster, "/llms.txt").await;
    for entry in fs::read_dir(format!("{REPO_ROOT}/docs")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".md") else {
            continue;
        };

        let markdown = get_page(&muster, &format!("/docs/{file}")).await;
        let html = get_page(&muster, &format!("/docs/{name}")).await;

        assert!(index.contains(&file), "{file}");
        assert!(markdown.starts_with("# "), "{file}");
        assert!(html.contains("<h1 id="), "{file}");
    }
}

async fn get_page(muster: &Muster, path: &str) -> String {
    fetch(&format!("{}{path}", muster.url())).await.unwrap()
}

/// Runs each of the guide's shell blocks, with the last key that a reply gave. It asserts that no
/// reply has an error or a warning, and returns the number of replies.
async fn follow_guide(guide: &str) -> usize {
    let mut key = String::new();
    let mut replies = 0;

    for rest in guide.split("```sh\n").skip(1) {
        let block = rest.split("```").next().unwrap();
        let output = Command::new("sh")
            .args(["-ec", block])
            .env("MUSTER_AGENT_KEY", &key)
            .output()
            .await
            .unwrap();

        for reply in Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
            let reply = reply.unwrap();
            assert!(reply["error"].is_null(), "{block}{reply}");
            assert!(reply["warnings"][0].is_null(), "{block}{reply}");

            if let Some(issued) = reply["api_key"].as_str() {
                key = issued.into();
            }
            replies += 1;
        }
    }

    replies
}
