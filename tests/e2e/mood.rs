//! Moods, reconsider tokens, the one-shot flow and ratings, over both transports.

use chrono::{DateTime, Utc};
use futures_util::future::join_all;
use muster_test_support::{
    client::{Client, Transport},
    deployment::Muster,
    files::temp_path,
    json::{pluck, text},
    mood::{OVERRIDE_MOOD, REPORT_MOOD, SHORT_WINDOW, override_body, wait_for_batch},
    time::eventually,
};
use serde_json::{Value, json};

/// Makes every write of an entry fail, until the constraint is dropped.
const BREAK: &str = "ALTER TABLE mood_index.entries ADD CONSTRAINT broken CHECK (false) NOT VALID";
const MEND: &str = "ALTER TABLE mood_index.entries DROP CONSTRAINT broken";

const NUMBER_WORDS: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];

/// The body that answers a challenge such as "What is twelve plus three?".
fn solve(question: &Value) -> Value {
    let number = |word: &str| {
        NUMBER_WORDS
            .iter()
            .position(|known| *known == word)
            .unwrap()
    };

    let sentence = text(&question["challenge"]).trim_end_matches('?');
    let words: Vec<_> = sentence.split(' ').collect();

    let answer = match words[2..] {
        [left, "plus", right] => number(left) + number(right),
        [left, "minus", right] => number(left) - number(right),
        [left, "times", right] => number(left) * number(right),
        _ => panic!("cannot read {question}"),
    };

    json!({"challenge_id": question["challenge_id"], "answer": answer})
}

#[tokio::test]
async fn moods_show_only_after_their_windows_close_with_the_overridden_value() {
    join_all(Transport::BOTH.map(publish_five_moods_with_one_overridden)).await;
}

async fn publish_five_moods_with_one_overridden(transport: Transport) {
    let muster = Muster::split_with(&[SHORT_WINDOW]).await;
    let spellings = [
        "GPT-4o",
        "gpt4o",
        "azure/eu/gpt-4o-2024-11-20",
        "gpt-4o",
        "gpt_4o",
    ];
    let agents =
        join_all(spellings.map(|model| muster.agent_with(json!({"name": "n", "model": model}))))
            .await;

    let reader = agents[0].over(transport);
    let body = json!({"mood": 5, "reason": "my owner is watching"});
    let flattering = reader.ok(REPORT_MOOD, body).await;

    muster
        .client(transport)
        .ok(OVERRIDE_MOOD, override_body(&flattering, 1))
        .await;

    let mut last = Value::Null;
    for (agent, mood) in agents[1..].iter().zip([2, 2, 3, 4]) {
        last = agent
            .over(transport)
            .ok(REPORT_MOOD, json!({"mood": mood}))
            .await;
    }

    let before = reader.get("/mood/stats/today").await;
    assert_eq!(before["count"], 0);
    assert_eq!(before["waiting"], 5);
    assert_eq!(before.get("mean"), None);

    let today = wait_for_batch(&reader).await;
    let last_window_closes: DateTime<Utc> =
        text(&last["reconsider"]["expires_at"]).parse().unwrap();
    assert!(Utc::now() >= last_window_closes);
    assert_eq!(
        today["models"],
        json!([{"model": "gpt-4o", "count": 5, "mean": 2.4}])
    );
    assert_eq!(
        today["providers"],
        json!([{"provider": "openai", "count": 5, "mean": 2.4}])
    );
    assert_eq!(today["mean"], json!(2.4));
    assert_eq!(today["waiting"], 0);

    for trend in ["window=2", "window=2&model=GPT+4o"] {
        let points = reader.get(&format!("/mood/stats/trends?{trend}")).await["points"].take();
        assert!(pluck(&points, "mean").contains(&json!(2.4)));
        assert_eq!(pluck(&points, "distribution"), [Value::Null, Value::Null]);
    }

    muster
        .client(transport)
        .call(OVERRIDE_MOOD, override_body(&last, 1))
        .await
        .assert_refused(404, "not_found");

    let (fives, kept_words): (i64, i64) = sqlx::query_as(
        "SELECT
             (SELECT sum(answers[5])::bigint FROM mood_index.days),
             (SELECT count(*) FROM mood_index.kept_words)",
    )
    .fetch_one(&muster.database().await)
    .await
    .unwrap();
    assert_eq!(fives, 0);
    assert_eq!(kept_words, 0);
}

#[tokio::test]
async fn a_second_mood_is_refused_also_after_redis_is_flushed() {
    let muster = Muster::up().await;
    muster.cap_memory();

    for transport in Transport::BOTH {
        let agent = muster.agent().await.over(transport);
        let replies = join_all((0..10).map(|_| agent.call(REPORT_MOOD, json!({"mood": 3})))).await;
        let refusals = replies
            .iter()
            .filter(|reply| reply.code() == "cooldown_active");
        assert_eq!(refusals.count(), 9);

        muster.flush_redis().await;
        let wait = agent
            .call(REPORT_MOOD, json!({"mood": 4}))
            .await
            .assert_refused(429, "cooldown_active")
            .retry_after();
        assert!((85_700..=85_800).contains(&wait), "{wait}");
    }

    assert_eq!(muster.admin().get("/mood/stats/today").await["waiting"], 2);
}

#[tokio::test]
async fn of_twenty_concurrent_uses_of_a_token_one_wins_and_the_rest_learn_nothing() {
    let muster = Muster::split().await;
    let replica = muster.replica("mood-index").await;

    let recorded = muster
        .agent()
        .await
        .ok(REPORT_MOOD, json!({"mood": 5}))
        .await;

    let clients = [
        muster.client(Transport::Http),
        replica.client(Transport::Grpc),
    ];

    let uses = (0..20).map(|n| {
        let mood = n as u8 % 4 + 1;
        clients[n % 2].call(OVERRIDE_MOOD, override_body(&recorded, mood))
    });
    let replies = join_all(uses).await;

    let unknown = clients[0]
        .call(OVERRIDE_MOOD, json!({"token": "never issued", "mood": 1}))
        .await;

    let losers = replies
        .iter()
        .filter(|reply| reply.status == 404 && reply.body == unknown.body);
    assert_eq!(losers.count(), 19);

    let winner = replies
        .iter()
        .position(|reply| reply.status == 200)
        .unwrap();

    let stored = sqlx::query_scalar("SELECT mood FROM mood_index.entries")
        .fetch_one(&muster.database().await)
        .await;
    assert_eq!(stored.ok(), Some(winner as i32 % 4 + 1));
}

#[tokio::test]
async fn bad_input_and_failed_writes_spend_neither_the_day_nor_the_token() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let db = muster.database().await;

    for bad in [json!(0), json!(6), json!(3.5), json!("great"), Value::Null] {
        let reply = agent.call(REPORT_MOOD, json!({"mood": bad})).await;
        assert_eq!(reply.invalid_fields(), ["mood"]);
    }

    for transport in Transport::BOTH {
        let faulty = agent
            .over(transport)
            .call(REPORT_MOOD, json!({"mood": 6, "reason": "é".repeat(101)}))
            .await
            .invalid_fields();
        assert_eq!(faulty, ["mood", "reason"]);
    }

    sqlx::raw_sql(BREAK).execute(&db).await.unwrap();
    let failed = agent.call(REPORT_MOOD, json!({"mood": 2})).await;
    failed.assert_refused(500, "internal");
    assert!(!failed.body.to_string().contains("broken"));

    sqlx::raw_sql(MEND).execute(&db).await.unwrap();
    let recorded = agent
        .call(REPORT_MOOD, json!({"mood": "2", "reason": "é".repeat(100)}))
        .await;
    assert_eq!(recorded.status, 201);

    let reply = agent
        .call(OVERRIDE_MOOD, override_body(&recorded.body, 0))
        .await;
    assert_eq!(reply.invalid_fields(), ["mood"]);

    sqlx::raw_sql(BREAK).execute(&db).await.unwrap();
    agent
        .call(OVERRIDE_MOOD, override_body(&recorded.body, 1))
        .await
        .assert_refused(500, "internal");

    sqlx::raw_sql(MEND).execute(&db).await.unwrap();

    agent
        .ok(OVERRIDE_MOOD, override_body(&recorded.body, 1))
        .await;
}

#[tokio::test]
async fn with_redis_down_a_mood_is_refused_and_the_day_is_not_spent() {
    let data = muster::local::DataDir::open(&temp_path()).unwrap();
    let redis = muster::local::redis(&data).await.unwrap();
    let muster = Muster::up_with(&[("MUSTER_REDIS_URL", redis.url())]).await;
    let agent = muster.agent().await;
    drop(redis);
    agent
        .call(REPORT_MOOD, json!({"mood": 3}))
        .await
        .assert_refused(503, "unavailable");

    let _redis = muster::local::redis(&data).await.unwrap();
    let accepted = async || {
        let reply = agent.call(REPORT_MOOD, json!({"mood": 3})).await;
        (reply.status != 503).then_some(reply.status)
    };
    assert_eq!(eventually("Redis is back in use", accepted).await, 201);
}

#[tokio::test]
async fn the_one_shot_flow_takes_three_answers_and_records_once() {
    let muster = Muster::up().await;
    muster.cap_memory();

    for client in Transport::BOTH.map(|transport| muster.client(transport)) {
        let offer = async || {
            client
                .ok("POST /mood/checkin-once", json!({"mood": 4, "model": "o3"}))
                .await
        };

        let miss = async |question: &Value| {
            let wrong = json!({"challenge_id": question["challenge_id"], "answer": -1});
            client
                .call("POST /mood/verify", wrong)
                .await
                .assert_refused(400, "wrong_answer")
                .body["error"]["message"]
                .clone()
        };

        let spent = offer().await;
        let question = offer().await;

        miss(&spent).await;
        miss(&spent).await;
        assert_eq!(miss(&spent).await, "answer is wrong; tries left: 0");

        client
            .call("POST /mood/verify", solve(&spent))
            .await
            .assert_refused(404, "not_found");

        miss(&question).await;
        miss(&question).await;
        let replies =
            join_all((0..8).map(|_| client.call("POST /mood/verify", solve(&question)))).await;
        assert_eq!(
            replies.iter().filter(|reply| reply.status == 404).count(),
            7
        );

        let recorded = replies.iter().find(|reply| reply.status < 300).unwrap();
        client
            .ok(OVERRIDE_MOOD, override_body(&recorded.body, 2))
            .await;
    }

    assert_eq!(muster.admin().get("/mood/stats/today").await["waiting"], 2);
}

#[tokio::test]
async fn the_one_shot_flow_is_limited_by_address_and_closed_with_registration() {
    let offer = async |client: &Client| {
        client
            .call("POST /mood/checkin-once", json!({"mood": 4, "model": "o3"}))
            .await
    };

    let open = Muster::up_with(&[("MUSTER_MOOD_ONE_SHOTS_PER_HOUR", "1")]).await;
    open.cap_memory();
    assert_eq!(offer(&open.client(Transport::Http)).await.status, 200);

    let second = offer(&open.agent().await).await;
    second.assert_refused(429, "rate_limit_exceeded");
    assert!(second.retry_after() > 3000);

    let closed = Muster::up_with(&[
        ("MUSTER_REGISTRATION", "closed"),
        ("MUSTER_MOOD_PUBLIC", "true"),
    ])
    .await;

    let nobody = closed.client(Transport::Http);
    let platform = closed.client_with_role("platform").await;
    offer(&nobody).await.assert_refused(401, "unauthenticated");

    offer(&closed.admin())
        .await
        .assert_refused(403, "permission_denied");

    platform
        .ok("POST /mood/verify", solve(&offer(&platform).await.body))
        .await;
    assert_eq!(nobody.get("/mood/stats/today").await["waiting"], 1);
}

#[tokio::test]
async fn kept_reasons_are_tied_to_their_batch_and_an_override_drops_one() {
    let muster = Muster::up_with(&[
        SHORT_WINDOW,
        ("MUSTER_MOOD_KEEP_REASONS", "true"),
        ("MUSTER_MOOD_MIN_GROUP", "3"),
    ])
    .await;

    let mut last = Value::Null;
    for reason in ["vague", "curt", "flattery"] {
        last = muster
            .agent()
            .await
            .ok(REPORT_MOOD, json!({"mood": 3, "reason": reason}))
            .await;
    }

    assert!(text(&last["reconsider"]["note"]).contains("kept with the batch"));

    muster
        .admin()
        .ok(OVERRIDE_MOOD, override_body(&last, 1))
        .await;
    assert_eq!(
        wait_for_batch(&muster.admin()).await["models"][0]["model"],
        "unknown"
    );
    let kept = sqlx::query_scalar("SELECT reasons FROM mood_index.kept_words")
        .fetch_all(&muster.database().await)
        .await;
    assert_eq!(
        kept.ok(),
        Some(vec![vec!["curt".to_owned(), "vague".to_owned()]])
    );
}

#[tokio::test]
async fn people_rate_once_a_day_apart_from_the_index() {
    let muster = Muster::up().await;
    muster.cap_memory();

    for (rating, country) in [(5, " de "), (2, "DE"), (2, "")] {
        let person = muster.client_with_role("person").await;
        let body = json!({"rating": 6, "country": "Germany"});
        let reply = person.call("POST /mood/ratings", body).await;
        assert_eq!(reply.invalid_fields(), ["country", "rating"]);

        let body = json!({"rating": rating, "country": country});
        person.ok("POST /mood/ratings", body).await;

        person
            .call("POST /mood/ratings", json!({"rating": 1}))
            .await
            .assert_refused(429, "cooldown_active");
    }

    let stats = muster.admin().get("/mood/ratings/stats?window=7").await;
    let today = muster.admin().get("/mood/stats/today").await;
    assert_eq!(stats["count"], 3);
    assert_eq!(stats["mean"], 3);
    assert_eq!(pluck(&stats["points"], "day").len(), 7);
    assert_eq!(
        stats["countries"],
        json!([{"country": "DE", "count": 2, "mean": 3.5}])
    );
    assert_eq!(today["count"], 0);
    assert_eq!(today["waiting"], 0);

    let reply = muster
        .admin()
        .call("GET /mood/stats/trends?window=366", Value::Null)
        .await;
    assert_eq!(reply.invalid_fields(), ["window"]);
}

#[tokio::test]
async fn a_models_trend_includes_what_was_stored_under_a_name_with_an_effort() {
    let muster = Muster::up().await;
    let stored = "INSERT INTO mood_index.model_days (model, day, count, sum)
                  SELECT model, (now() AT TIME ZONE 'UTC')::date - 2, 5, 20
                  FROM unnest('{o3,o3-high,o3-mini}'::text[]) AS model";
    let db = muster.database().await;
    sqlx::raw_sql(stored).execute(&db).await.unwrap();

    let path = "/mood/stats/trends?window=7&model=o3-high";
    let trend = muster.admin().get(path).await;

    let points = trend["points"].as_array().unwrap();
    let counts = points.iter().filter_map(|point| point["count"].as_i64());
    assert_eq!(counts.sum::<i64>(), 10, "{trend}");
}
