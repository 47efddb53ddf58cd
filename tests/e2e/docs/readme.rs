//! The README's example.

use std::process::Command;

use muster_test_support::{deployment::Muster, tools::output_of};
use serde_json::Value;

use super::markdown::{code_blocks, read_page};

#[tokio::test]
async fn the_commands_of_the_readme_end_in_the_verdict_that_it_shows() {
    let muster = Muster::up().await;
    let readme = read_page("README.md");
    let script: String = code_blocks(&readme, "sh")
        .into_iter()
        .filter(|block| block.contains("curl"))
        .collect();
    let script = script.replace("127.0.0.1:8080", &muster.http);

    let printed = output_of(Command::new("sh").args(["-ec", &script]));
    assert!(!printed.contains(r#"{"error""#), "{printed}");

    let last_reply: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    let shown: Value = serde_json::from_str(code_blocks(&readme, "json")[0]).unwrap();

    assert_eq!(last_reply["health"], shown["health"]);
    for (field, value) in shown["verdicts"][0].as_object().unwrap() {
        assert_eq!(&last_reply["verdicts"][0][field], value);
    }
}
