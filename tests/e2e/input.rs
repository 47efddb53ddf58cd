//! The JSON dialect: what has one meaning is taken, and the rest is refused by name.

use std::io::Write;

use muster_proto::{contract, ingest::v1::SubmitCheckInRequest, rules::v1 as pb};
use muster_test_support::{
    client::{Client, Transport},
    deployment::Muster,
    json::text,
    time::clear_of_midnight,
};
use prost::Message;
use serde_json::{Value, json};

const CHECK_IN: &str = "POST /agents/me/checkins";

/// Sends a check-in, and returns it as the history holds it.
async fn stored(agent: &Client, body: impl Into<Vec<u8>>) -> Value {
    let reply = agent.send_http(CHECK_IN, body).await;
    assert_eq!(reply.status, 200, "{}", reply.body);

    let mut events = agent.list_all("/agents/me/history", "events").await;
    events.pop().unwrap()["check_in"].take()
}

/// Asserts that a check-in is refused for one fault, and that it changed nothing.
async fn refused(agent: &Client, body: impl Into<Vec<u8>>, path: &str, problem: &str) {
    let reply = agent.send_http(CHECK_IN, body).await;
    assert_eq!(reply.invalid_fields(), [path], "{}", reply.body);

    let reported = text(&reply.body["error"]["fields"][0]["problem"]);
    assert!(reported.contains(problem), "{}", reply.body);
    assert_eq!(agent.get("/agents/me/history").await["events"], json!([]));
}

/// A check-in with one fault, and how the refusal describes that.
struct Fault<'a> {
    body: &'a str,
    path: &'a str,
    problem: &'a str,
}

async fn all_refused(agent: &Client, faults: &[Fault<'_>]) {
    for fault in faults {
        refused(agent, fault.body, fault.path, fault.problem).await;
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn numbers_booleans_and_ids_are_converted() {
    let muster = Muster::up().await;

    let sent = r#"{
        "items": [
            {
                "item_id": 17,
                "used": "true",
                "uses": "4",
                "successes": 4.0,
                "minutes_saved": " 1.5 "
            },
            {"item_id": 12345678901234567890123, "used": "False"}
        ]
    }"#;
    let expected = json!([
        {
            "item_id": "17",
            "used": true,
            "uses": 4,
            "successes": 4,
            "minutes_saved": 1.5,
        },
        {"item_id": "12345678901234567890123", "used": false},
    ]);
    assert_eq!(stored(&muster.agent().await, sent).await["items"], expected);
}

#[tokio::test]
async fn case_camel_case_and_spaces_are_accepted() {
    let muster = Muster::up().await;

    let sent = r#"{
        "northStar": {"value": 1, "evidence": "SELF-REPORTED"},
        "kpis": {" payingAccounts ": 2},
        "items": [{"itemId": " crm ", "used": true, "helped": "Yes", "scope": " task "}]
    }"#;
    let expected = json!({
        "north_star": {"value": 1, "evidence": "self_reported"},
        "kpis": {"payingAccounts": {"value": 2}},
        "items": [{"item_id": "crm", "used": true, "helped": "yes", "scope": "task"}],
    });
    assert_eq!(stored(&muster.agent().await, sent).await, expected);
}

#[tokio::test]
async fn json_in_a_string_is_decoded_once_and_only_where_structure_is_expected() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let work = r#"{"build_actions":1,"distribution_actions":0}"#;

    let encoded_twice = json!({"work": json!(work).to_string()}).to_string();
    refused(&agent, encoded_twice, "work", "must be an object").await;

    let cut_short = json!({"items": "[{"}).to_string();
    refused(&agent, cut_short, "items", "not valid JSON").await;

    let sent = json!({
        "work": work,
        "items": r#"[{"item_id":"a","used":false}]"#,
        "kpis": r#"{"k":1}"#,
        "notes": work,
    });
    let expected = json!({
        "work": {"build_actions": 1, "distribution_actions": 0},
        "kpis": {"k": {"value": 1}},
        "items": [{"item_id": "a", "used": false}],
        "notes": work,
    });
    assert_eq!(stored(&agent, sent.to_string()).await, expected);
}

#[tokio::test]
async fn null_and_an_empty_enum_are_absent_and_erase_nothing() {
    clear_of_midnight().await;
    let muster = Muster::up().await;

    let agent = muster
        .agent_with(json!({"name": "a", "model": "m", "gaps": ["seo"]}))
        .await;

    agent
        .check_in(json!({"north_star": {"value": 3}, "kpis": {"k": 1}}))
        .await;

    let sent = r#"{
        "north_star": null,
        "kpis": {"k": null},
        "mode": "",
        "items": [{"item_id": "a", "used": true, "helped": "", "uses": null}]
    }"#;
    assert_eq!(
        stored(&agent, sent).await,
        json!({"kpis": {}, "items": [{"item_id": "a", "used": true}]})
    );

    let merged = &agent.get("/agents/me/checkins").await["check_ins"][0];
    assert_eq!(merged["north_star"]["value"], 3);
    assert_eq!(merged["kpis"]["k"]["value"], 1);

    let body = json!({"name": null, "model": null, "gaps": null});
    let profile = agent.ok("PATCH /agents/me", body).await;
    assert_eq!(profile["name"], "a");
    assert_eq!(profile["model"], "m");
    assert_eq!(profile["gaps"], json!(["seo"]));
}

#[tokio::test]
async fn a_kpi_is_a_bare_number_or_an_object() {
    let muster = Muster::up().await;

    let sent = r#"{"kpis":{"a":0,"b":"2.5","c":{"value":-3,"evidence":"verified","source":"db"}}}"#;
    let expected = json!({
        "a": {"value": 0},
        "b": {"value": 2.5},
        "c": {"value": -3, "evidence": "verified", "source": "db"},
    });
    assert_eq!(stored(&muster.agent().await, sent).await["kpis"], expected);
}

#[tokio::test]
async fn any_content_type_a_byte_order_mark_utf_16_and_gzip_are_accepted() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let notes = "a=b&c é 🙂";
    let sent = r#"{"notes":"a=b&c é 🙂"}"#;
    refused(&agent, &b"{\"notes\":\"caf\xe9\"}"[..], "", "not UTF-8").await;
    refused(&agent, &gzip(sent.as_bytes())[..20], "", "damaged").await;

    let marked = format!("\u{feff}{sent}");
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for body in [
        sent.into(),
        marked.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(stored(&agent, body).await["notes"], notes);
    }

    let form = agent.with_header("content-type", "application/x-www-form-urlencoded");
    assert_eq!(stored(&form, sent).await["notes"], notes);

    let reply = agent
        .with_header("content-encoding", "gzip")
        .send_http(CHECK_IN, gzip(sent.as_bytes()))
        .await;
    assert_eq!(reply.status, 200);
}

#[tokio::test]
async fn nul_and_lone_surrogates_in_free_text_become_the_replacement_character() {
    let muster = Muster::up().await;
    let agent = muster.agent_with(json!({"name": "a\0b"})).await;

    assert_eq!(agent.get("/agents/me").await["name"], "a\u{fffd}b");

    let sent = r#"{"notes":"a\u0000b\ud83dc\udc00\ud83d\ud83d\ude42\ud83d\n"}"#;
    assert_eq!(
        stored(&agent, sent).await["notes"],
        "a\u{fffd}b\u{fffd}c\u{fffd}\u{fffd}🙂\u{fffd}\n"
    );
}

#[tokio::test]
async fn a_value_with_no_one_meaning_is_refused_with_its_path_and_the_rule() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let item = |fields: &str| {
        format!(
            r#"{{"items":[{{"item_id":"a","used":true}},{{"item_id":"b","used":true,{fields}}}]}}"#
        )
    };

    let bad_numbers = [
        Fault {
            body: &item(r#""uses":4.5"#),
            path: "items[1].uses",
            problem: "whole number",
        },
        Fault {
            body: &item(r#""minutes_saved":"1,5""#),
            path: "items[1].minutes_saved",
            problem: "dot for decimals",
        },
        Fault {
            body: &item(r#""uses":-1"#),
            path: "items[1].uses",
            problem: "from 0 to 1000000",
        },
        Fault {
            body: &item(r#""uses":4294967297"#),
            path: "items[1].uses",
            problem: "from 0 to 1000000",
        },
    ];
    all_refused(&agent, &bad_numbers).await;

    for not_finite in ["NaN", "\"NaN\"", "-Infinity", "1e999"] {
        let body = format!(r#"{{"kpis":{{"k":{not_finite}}}}}"#);
        refused(&agent, body, "kpis.k", "finite").await;
    }

    let faults = [
        Fault {
            body: r#"{"notes":NaN}"#,
            path: "notes",
            problem: "must be text",
        },
        Fault {
            body: r#"{"releases":{"shipped":1}}"#,
            path: "releases.verified_live",
            problem: "required",
        },
        Fault {
            body: r#"{"items":[{"item_id":"a\u0007","used":true}]}"#,
            path: "items[0].item_id",
            problem: "control",
        },
        Fault {
            body: r#"{"kpis":{"a\nb":1}}"#,
            path: r#"kpis["a\nb"]"#,
            problem: "control",
        },
        Fault {
            body: r#"{"items":[null]}"#,
            path: "items[0]",
            problem: "must be an object",
        },
        Fault {
            body: "{'notes': 1}",
            path: "",
            problem: "line 1 column 2; strings take straight double quotes",
        },
        Fault {
            body: "{\n\"notes\": \"é\",\n}",
            path: "",
            problem: "trailing comma",
        },
        Fault {
            body: "```json\n{}\n```",
            path: "",
            problem: "Markdown fence",
        },
    ];
    all_refused(&agent, &faults).await;

    let too_long = json!({"notes": "é".repeat(2001)}).to_string();
    refused(&agent, too_long, "notes", "at most 2000 characters").await;
    agent.check_in(json!({"notes": "🙂".repeat(2000)})).await;
}

#[tokio::test]
async fn an_unknown_name_gets_the_nearest_valid_one_and_a_repeated_key_is_refused() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let unknown_names = [
        Fault {
            body: r#"{"nort_star":{"value":1}}"#,
            path: "nort_star",
            problem: "did you mean north_star?",
        },
        Fault {
            body: r#"{"north_star":{"value":1,"evidence":"verifed"}}"#,
            path: "north_star.evidence",
            problem: "mean verified?",
        },
        Fault {
            body: r#"{"summary":"n"}"#,
            path: "summary",
            problem: "those are agent_id, north_star, kpis",
        },
    ];
    all_refused(&agent, &unknown_names).await;

    let opposite = agent
        .send_http(
            CHECK_IN,
            r#"{"north_star":{"value":1,"evidence":"unverified"}}"#,
        )
        .await;
    assert!(
        text(&opposite.body["error"]["message"])
            .ends_with(r#"self_reported, verified, not "unverified""#)
    );

    let repeats = [
        Fault {
            body: r#"{"notes":"a","notes":"b"}"#,
            path: "notes",
            problem: "twice",
        },
        Fault {
            body: r#"{"north_star":{"value":1},"northStar":{"value":2}}"#,
            path: "north_star",
            problem: "twice",
        },
        Fault {
            body: r#"{"kpis":{"k":1,"k":2}}"#,
            path: "kpis.k",
            problem: "twice",
        },
        Fault {
            body: r#"{"kpis":{"k":1," k":2}}"#,
            path: "kpis.k",
            problem: "twice",
        },
        Fault {
            body: r#"{"items":[{"item_id":"a","used":true},{"item_id":" a","used":false}]}"#,
            path: "items[1].item_id",
            problem: "may appear once",
        },
    ];
    all_refused(&agent, &repeats).await;

    let reply = agent
        .send_http("GET /agents/me/history?pagesise=3", "")
        .await;
    assert_eq!(reply.invalid_fields(), ["pagesise"]);

    let lost = agent.send_http("POST /agents/me/checkin", "{}").await;
    lost.assert_refused(404, "not_found");
    assert!(text(&lost.body["error"]["message"]).ends_with("/agents/{agent_id}/checkins"));

    let wrong_method = agent.send_http("POST /agents/me/goals", "{}").await;
    wrong_method.assert_refused(405, "method_not_allowed");
    assert_eq!(wrong_method.headers["allow"], "PUT");
}

#[tokio::test]
async fn a_check_in_with_no_block_is_refused() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    for empty in [
        "",
        "{}",
        r#"{"mode":"new"}"#,
        r#"{"notes":null,"items":[],"kpis":{}}"#,
    ] {
        refused(&agent, empty, "", "at least one block").await;
    }

    for route in ["PUT /agents/me/goals", "POST /rules/evaluate"] {
        assert_eq!(agent.send_http(route, "").await.invalid_fields(), [""]);
    }

    agent
        .check_in(json!({"agent_id": "me", "notes": "the body may repeat the path"}))
        .await;
}

#[tokio::test]
async fn all_faults_come_at_once_and_only_after_the_key_is_checked() {
    let muster = Muster::up().await;

    let sent =
        r#"{"wrok":{},"deliverable_progress_pct":101,"items":["x",{"item_id":"a","uses":4.5}]}"#;
    let faulty = muster
        .agent()
        .await
        .send_http(CHECK_IN, sent)
        .await
        .invalid_fields();
    assert_eq!(
        faulty,
        [
            "deliverable_progress_pct",
            "items[0]",
            "items[1].used",
            "items[1].uses",
            "wrok"
        ]
    );
    muster
        .client(Transport::Http)
        .send_http(CHECK_IN, sent)
        .await
        .assert_refused(401, "unauthenticated");

    let flood: Value = (0..5000)
        .map(|n| (format!("unknown_{n}"), json!(1)))
        .collect();
    let reply = muster.agent().await.call(CHECK_IN, flood).await;
    assert!(reply.invalid_fields().len() > 50, "{}", reply.body);
    assert!(
        text(&reply.body["error"]["message"]).contains("did not fit"),
        "{}",
        reply.body
    );
}

#[tokio::test]
async fn goals_are_checked_across_their_fields() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let kpi = json!({"key": "k", "baseline": 0});
    for transport in Transport::BOTH {
        let faulty = async |goals| {
            agent
                .over(transport)
                .call("PUT /agents/me/goals", goals)
                .await
                .invalid_fields()
        };
        assert_eq!(
            faulty(json!({"north_star": {"key": "k"}, "kpis": [kpi, kpi]})).await,
            ["kpis[1].key", "north_star.baseline"]
        );
        assert_eq!(
            faulty(json!({"deliverable": {"name": "d", "target": 1}})).await,
            ["deliverable.baseline", "deliverable.kpi_key"]
        );

        let flat = json!({
            "deliverable": {"name": "d", "kpi_key": "k", "baseline": 1, "target": 1},
        });
        assert_eq!(faulty(flat).await, ["deliverable.target"]);
    }
}

#[tokio::test]
async fn grpc_has_the_same_rules_and_a_missing_number_is_not_zero() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let method = contract::method("/muster.ingest.v1.CheckInService/SubmitCheckIn").unwrap();

    let check_in = pb::CheckIn {
        north_star: Some(pb::Measurement {
            value: Some(f64::NAN),
            evidence: 9,
            source: None,
        }),
        work: Some(pb::Work {
            build_actions: Some(0),
            ..Default::default()
        }),
        ..Default::default()
    };

    let request = SubmitCheckInRequest {
        agent_id: "me".into(),
        check_in: Some(check_in),
    };

    let faulty = agent
        .send_grpc(method, request.encode_to_vec())
        .await
        .invalid_fields();
    assert_eq!(
        faulty,
        [
            "north_star.evidence",
            "north_star.value",
            "work.distribution_actions"
        ]
    );
    let reply = agent.send_grpc(method, vec![0x12, 0x7f]).await;
    assert_eq!(reply.invalid_fields(), [""]);
}

#[tokio::test]
async fn a_body_is_bounded_after_decompression_and_in_depth() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let padded = |len: usize| format!(r#"{{"notes":"n"}}{}"#, " ".repeat(len - 13));
    agent
        .send_http(CHECK_IN, padded((256 << 10) + 1))
        .await
        .assert_refused(413, "payload_too_large");

    agent
        .send_http(CHECK_IN, gzip(padded(1 << 20).as_bytes()))
        .await
        .assert_refused(413, "payload_too_large");

    agent
        .over(Transport::Grpc)
        .call(CHECK_IN, json!({"notes": "n".repeat(256 << 10)}))
        .await
        .assert_refused(413, "payload_too_large");

    agent
        .send_http("POST /rules/evaluate", padded((16 << 20) + 1))
        .await
        .assert_refused(413, "payload_too_large");

    let empty_events = [0x0a, 0].repeat(1 << 20);
    let evaluate = contract::method("/muster.rules.v1.RulesService/Evaluate").unwrap();
    agent
        .send_grpc(evaluate, empty_events)
        .await
        .assert_refused(413, "payload_too_large");

    let nested = |depth: usize| {
        format!(
            r#"{{"notes":{}{}}}"#,
            "[".repeat(depth - 1),
            "]".repeat(depth - 1)
        )
    };

    refused(&agent, nested(32), "notes", "must be text").await;
    refused(&agent, nested(33), "", "32 levels").await;
    assert_eq!(
        agent.send_http(CHECK_IN, padded(256 << 10)).await.status,
        200
    );
}
