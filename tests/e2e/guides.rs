//! The guides.

use muster_test_support::{deployment::Muster, files::REPO_ROOT, http::fetch};
use serde_json::Value;
use tokio::process::Command;

async fn served(muster: &Muster, path: &str) -> String {
    fetch(&format!("http://{}{path}", muster.http))
        .await
        .unwrap()
}

#[tokio::test]
async fn every_request_in_the_guide_works_and_every_page_is_served() {
    let muster = Muster::up_with(&[("MUSTER_MOOD_MIN_GROUP", "7")]).await;
    let guide = served(&muster, "/skill.md").await;
    assert!(
        guide.contains("at least 7") && guide.contains("is open") && guide.contains("discarded")
    );
    let (mut key, mut replies) = (String::new(), 0);
    for block in guide
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
    {
        let printed = Command::new("sh")
            .args(["-ec", block])
            .env("MUSTER_AGENT_KEY", &key)
            .output()
            .await
            .unwrap()
            .stdout;
        for reply in serde_json::Deserializer::from_slice(&printed)
            .into_iter::<Value>()
            .map(Result::unwrap)
        {
            assert!(
                reply["error"].is_null() && reply["warnings"][0].is_null(),
                "{block}{reply}"
            );
            (key, replies) = (
                reply["api_key"].as_str().map_or(key, String::from),
                replies + 1,
            );
        }
    }
    assert_eq!(replies, guide.matches("curl ").count());

    let index = served(&muster, "/llms.txt").await;
    for page in std::fs::read_dir(format!("{REPO_ROOT}/docs"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
    {
        if let Some(name) = page.strip_suffix(".md") {
            assert!(
                index.contains(&page)
                    && served(&muster, &format!("/docs/{page}"))
                        .await
                        .starts_with("# "),
                "{page}"
            );
            assert!(
                served(&muster, &format!("/docs/{name}"))
                    .await
                    .contains("<h1 id=")
            );
        }
    }
}
