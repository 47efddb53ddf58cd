//! Each row of the table in `docs/stop-hook.md`.

use std::time::{Duration, Instant};

use muster_test_support::{
    app::TestApp,
    desk::Desk,
    files::{json_file, temp_dir},
    http::spare_address,
    json::{pluck, with_fields},
    shop,
    terminal::SUCCESS,
    workday::assert_has,
};
use serde_json::json;
use tokio::net::TcpListener;

use super::{Chat, blocked, told};

async fn enforced() -> Chat {
    let chat = Chat::new().await;
    chat.put_template().await;
    chat.muster("connect claude --enforce --yes").await;
    chat
}

/// As [`enforced`], with a check that is quicker than pytest.
async fn enforced_by_grep() -> Chat {
    let chat = Chat::new().await;
    let check = json!({"id": "it", "command": {"run": "grep -E 'return (paid|amount)' shop.py"}});
    let file = json_file(&json!({"title": "t", "obligations": [check]}));
    chat.muster(&format!("template put --no-wait --file {file}"))
        .await;
    chat.muster("connect claude --enforce --yes").await;
    chat
}

fn still_broken(number: u32) -> String {
    format!("def refund(paid):\n    return -{number}\n")
}

#[tokio::test]
async fn a_broken_test_sends_the_agent_back_until_it_is_mended() {
    let chat = enforced().await;

    let reply = chat.turn(&[shop::BROKEN_CODE]).await;
    assert_has(
        blocked(&reply),
        &["test_refund", "tests/test_shop.py:4", "0 == 3", "Next:"],
    );
    assert_has(told(&chat.go_on(&[shop::TIDIED_CODE]).await), &["verified"]);

    // Committing changes no file, and a later edit belongs to a new task.
    chat.repo.commit(&[]);
    assert_eq!(chat.go_on(&[]).await, json!({}));
    chat.turn(&[("NOTES", "")]).await;
    assert_eq!(
        pluck(&chat.tasks().await.into(), "standing"),
        ["verified", "verified"]
    );
}

#[tokio::test]
async fn a_question_makes_no_claim_whatever_the_user_has_broken() {
    let chat = enforced().await;

    for number in 0..2 {
        chat.repo.write(&[("shop.py", &still_broken(number))]);
        assert_eq!(chat.turn(&[]).await, json!({}));
    }
    assert_eq!(chat.turn(&[shop::CODE]).await, json!({}));
    assert!(chat.tasks().await.is_empty());
}

#[tokio::test]
async fn a_question_after_an_interrupted_turn_is_not_sent_back() {
    let chat = enforced_by_grep().await;
    chat.run_hook("UserPromptSubmit").await;
    chat.repo.write(&[shop::BROKEN_CODE]);

    assert_has(told(&chat.turn(&[]).await), &["returned"]);
}

#[tokio::test]
async fn an_agent_is_sent_back_three_times_in_a_row_at_most() {
    let chat = enforced_by_grep().await;

    blocked(&chat.turn(&[shop::BROKEN_CODE]).await);
    assert_has(told(&chat.go_on(&[]).await), &["stands as returned"]);
    assert_eq!(chat.go_on(&[]).await, json!({}));

    // Some clients start a turn each time that the agent is sent back.
    for number in 1..=3 {
        blocked(&chat.turn(&[("shop.py", &still_broken(number))]).await);
    }
    let reply = chat.turn(&[("shop.py", &still_broken(4))]).await;
    assert_has(told(&reply), &["stands as returned"]);

    // Nobody said "done", so five returns cast no doubt on a pass.
    assert_has(told(&chat.turn(&[shop::TIDIED_CODE]).await), &["verified"]);
    assert_eq!(chat.tasks().await[0]["claim_counts"]["automatic"], 6);
}

#[tokio::test]
async fn a_client_that_changes_its_session_each_time_does_not_loop() {
    let chat = enforced_by_grep().await;

    let mut decisions = Vec::new();
    for number in 0..4 {
        chat.repo.write(&[("shop.py", &still_broken(number))]);
        let input = json!({"sessionId": number.to_string()}).to_string();
        let stop = "hook stop --profile claude --enforce";
        let ran = chat
            .desk
            .muster_with_input(&chat.repo.dir, stop, &input)
            .await;
        decisions.push(ran.json().get("decision").is_some());
    }
    assert_eq!(decisions, [true, true, true, false]);
}

#[tokio::test]
async fn without_enforce_only_a_task_that_was_taken_blocks() {
    let chat = Chat::new().await;
    chat.put_template().await;
    chat.muster("connect claude --yes").await;

    let reply = chat.turn(&[shop::BROKEN_CODE]).await;
    assert_has(told(&reply), &["returned", "test_refund"]);

    let task = json_file(&with_fields(shop::policy(), json!({"repo": chat.repo.dir})));
    chat.muster(&format!("task new --no-wait {task}")).await;
    told(&chat.turn(&[("shop.py", &still_broken(1))]).await);

    chat.muster("task take --register another-profile").await;
    blocked(&chat.turn(&[("shop.py", &still_broken(2))]).await);
}

#[tokio::test]
async fn work_that_waits_for_a_person_stays_in_one_task() {
    let chat = enforced().await;
    let weaker_test = (shop::TEST.0, "def test_refund():\n    assert True\n");

    for number in 0..2 {
        let reply = chat
            .turn(&[("shop.py", &still_broken(number)), weaker_test])
            .await;
        assert_has(told(&reply), &["waits for a person"]);
    }
    assert_eq!(chat.tasks().await.len(), 1);
}

#[tokio::test]
async fn with_nothing_to_check_against_the_hook_says_nothing() {
    let app = TestApp::up().await;
    let desk = Desk::of_agent(&app.muster, &app.agent.key);
    let repo = shop::repo();
    repo.write(&[shop::BROKEN_CODE]);

    for dir in [&repo.dir, &temp_dir()] {
        for input in ["", "not json", "[1]", r#"{"session_id":7}"#] {
            let ran = desk
                .muster_with_input(dir, "hook stop --enforce", input)
                .await;
            assert_eq!(ran.expect(SUCCESS), "{}\n");
        }
    }
}

#[tokio::test]
async fn a_server_that_is_down_silent_or_without_a_runner_holds_nobody_up() {
    let app = TestApp::up().await;
    let repo = shop::repo();
    let baseline = json!({"repo": repo.dir, "ref": repo.git(&["rev-parse", "HEAD"])});
    app.person
        .ok("PUT /templates/shop", with_fields(shop::policy(), baseline))
        .await;

    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let causes = [
        (format!("http://{}", spare_address()), "cannot reach"),
        (
            format!("http://{}", silent.local_addr().unwrap()),
            "did not answer",
        ),
        (app.muster.url(), "no runner is alive"),
    ];

    for (number, (url, cause)) in (0..).zip(causes) {
        repo.write(&[("shop.py", &still_broken(number))]);
        let desk = Desk::of_agent(&app.muster, &app.agent.key).with("MUSTER_URL", &url);
        let started = Instant::now();

        let ran = desk.muster(&repo.dir, "hook stop --enforce").await;

        assert_has(&ran.expect(SUCCESS), &["unchecked", cause]);
        assert_eq!(ran.json(), json!({}));
        assert!(started.elapsed() < Duration::from_secs(30));
    }
}
