//! Daily totals: their days, their caps, whose they are, and how long they last.

use chrono::{TimeDelta, Utc};
use muster_test_support::{
    client::Transport,
    deployment::Muster,
    fixtures::example_check_in,
    json::pluck,
    otlp::{Export, Record, Wire},
    time::{clear_of_midnight, wait_until},
};
use serde_json::{Value, json};

use super::records::{days_ago, send_spans, tool, usage};

fn weather(days: i64) -> Record {
    Record::tool_span("weather").at(days_ago(days))
}

fn date(days: i64) -> String {
    days_ago(days).date_naive().to_string()
}

#[tokio::test]
async fn a_record_counts_on_its_own_day_and_a_period_includes_both_its_ends() {
    clear_of_midnight().await;
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let records = [0, 2, 2, 3, 40].map(weather);
    send_spans(&muster, &agent, records.into()).await;

    for transport in Transport::BOTH {
        let agent = agent.over(transport);
        let path = format!("/agents/me/usage?from={}&to={}", date(3), date(2));
        let period = agent.get(&path).await;

        assert_eq!(pluck(&period["days"], "day"), [date(3), date(2)]);
        assert_eq!(period["days"][1]["tools"][0]["calls"], 2);
        assert_eq!(period["total"]["tools"][0]["calls"], 3);
    }

    let last_month = agent.get("/agents/me/usage").await;
    assert_eq!(last_month["total"]["tools"][0]["calls"], 4);

    let refused = agent
        .call("GET /agents/me/usage?to=today", Value::Null)
        .await;
    assert_eq!(refused.invalid_fields(), ["to"]);
}

#[tokio::test]
async fn records_from_the_future_or_from_too_long_ago_are_rejected_and_the_rest_count() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let slightly_ahead = weather(0).at(Utc::now() + TimeDelta::minutes(1));
    let export = Export::spans([weather(-1), slightly_ahead, weather(399), weather(402)]);

    let answer = muster.exporter(&agent, Wire::Json).send(&export).await;

    assert_eq!(answer.rejected, Some(2));
    assert!(answer.message.contains("1 came from the future"));
    assert_eq!(usage(&agent).await["total"]["tools"][0]["calls"], 2);
}

#[tokio::test]
async fn a_key_sends_only_for_its_own_agents() {
    let muster = Muster::up().await;
    let platform = muster.client_with_role("platform").await;
    let profile = json!({"name": "n", "external_id": "bot-1"});
    let own = platform.with_issued_key(&platform.ok("POST /agents", profile).await);
    let stranger = muster.agent().await;

    let sent_twice = weather(0);
    let export = Export::spans([sent_twice.clone(), weather(0)])
        .of_agent("bot-1")
        .and(Export::spans([sent_twice]).of_agent(&own.id.to_uppercase()))
        .and(Export::spans([weather(0)]).of_agent(&stranger.id))
        .and(Export::spans([weather(0)]).of_agent("bot\0"))
        .and(Export::spans([weather(0)]));

    let from_platform = muster.exporter(&platform, Wire::Grpc).send(&export).await;
    assert_eq!(from_platform.rejected, Some(3));
    assert_eq!(usage(&own).await["total"]["tools"][0]["calls"], 2);

    // The record that names no agent is now the sender's own.
    let from_agent = muster.exporter(&own, Wire::Grpc).send(&export).await;
    assert_eq!(from_agent.rejected, Some(2));
    assert_eq!(usage(&own).await["total"]["tools"][0]["calls"], 3);
    assert_eq!(usage(&stranger).await["days"], json!([]));
}

#[tokio::test]
async fn a_day_holds_a_thousand_tools_and_fifty_models_and_loses_no_count() {
    clear_of_midnight().await;
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    for numbers in [0..600, 600..1200] {
        let calls = numbers.map(|number| Record::tool_span(&format!("t{number}")).failed());
        send_spans(&muster, &agent, calls.collect()).await;
    }
    let requests = (0..60).map(|number| Record::chat_span(&format!("acme/m{number}"), 10, 1));
    send_spans(&muster, &agent, requests.collect()).await;

    let total = usage(&agent).await["total"].take();
    assert_eq!(pluck(&total["tools"], "name").len(), 1001);
    assert_eq!(total["tools"][0], tool("other", 200, 0, 200));
    assert_eq!(pluck(&total["models"], "model").len(), 51);
    assert_eq!(total["input_tokens"], 600);

    // So full a day still fits into the history.
    agent.get("/agents/me/report").await;
}

#[tokio::test]
async fn an_export_that_meets_a_lock_is_asked_for_again_and_holds_up_no_check_in() {
    clear_of_midnight().await;
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    send_spans(&muster, &agent, vec![weather(0)]).await;

    let db = muster.database().await;
    let mut locker = db.begin().await.unwrap();
    let lock = sqlx::raw_sql("SELECT FROM ingest.usage_days FOR UPDATE");
    lock.execute(&mut *locker).await.unwrap();

    let exporter = muster.exporter(&agent, Wire::Protobuf);
    let export = Export::spans([weather(0)]);
    let (answer, _) = tokio::join!(exporter.send(&export), agent.check_in(example_check_in()));
    assert!(answer.is_retryable(), "{answer:?}");

    locker.rollback().await.unwrap();
    exporter.ok(&export).await;
    assert_eq!(usage(&agent).await["total"]["tools"][0]["calls"], 2);
}

#[tokio::test]
async fn a_session_that_stays_in_use_stays_known() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let in_session = || vec![weather(0).with(json!({"session.id": "long"}))];
    send_spans(&muster, &agent, in_session()).await;

    let db = muster.database().await;
    let age = "UPDATE ingest.usage_facts SET received_on = received_on - 29";
    sqlx::raw_sql(age).execute(&db).await.unwrap();
    send_spans(&muster, &agent, in_session()).await;

    let about_to_expire = "SELECT FROM ingest.usage_facts WHERE received_on < current_date - 7";
    let old_facts = sqlx::query(about_to_expire).fetch_all(&db).await.unwrap();
    assert_eq!(old_facts.len(), 1, "only the first call's fact is old");
    assert_eq!(usage(&agent).await["total"]["sessions"], 1);
}

#[tokio::test]
async fn old_totals_and_facts_are_deleted() {
    let mut muster = Muster::split().await;
    let agent = muster.agent().await;
    send_spans(&muster, &agent, vec![weather(0), weather(399)]).await;

    let db = muster.database().await;
    let age = "UPDATE ingest.usage_facts SET received_on = received_on - 32;
               DELETE FROM ingest.usage_tools WHERE day < now() - interval '1 year';
               UPDATE ingest.usage_days SET day = day - 3 WHERE day < now() - interval '1 year'";
    sqlx::raw_sql(age).execute(&db).await.unwrap();
    muster.kill("ingest");
    muster.start("ingest").await;

    wait_until("only today's totals are left", async || {
        let count = "SELECT (SELECT count(*) FROM ingest.usage_days),
                            (SELECT count(*) FROM ingest.usage_facts)";
        let left: (i64, i64) = sqlx::query_as(count).fetch_one(&db).await.unwrap();
        left == (1, 0)
    })
    .await;
}
