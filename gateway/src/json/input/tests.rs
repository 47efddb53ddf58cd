//! What JSON input becomes on the wire, and which faults it has.

use muster_proto::{
    ingest::v1::{
        ListAgentsRequest, RegisterAgentRequest, SubmitCheckInRequest, UpdateAgentRequest,
    },
    rules::v1::{CheckIn, Evidence, Health, ItemReport, Measurement},
};

use super::to_wire;
use crate::json::testing::request;

/// A request as its service would receive it.
struct Received<T> {
    request: T,
    /// Each fault as `path: problem`.
    faults: Vec<String>,
}

fn send<T: prost::Message + Default>(rpc: &str, url: &[(&str, &str)], body: &str) -> Received<T> {
    let params: Vec<(String, String)> = url
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect();
    let (bytes, faults) = to_wire(request(rpc), &params, body);

    Received {
        request: T::decode(bytes.as_slice()).unwrap(),
        faults: faults
            .listed()
            .iter()
            .map(|fault| format!("{}: {}", fault.path, fault.problem))
            .collect(),
    }
}

fn send_check_in(body: &str) -> Received<SubmitCheckInRequest> {
    send("SubmitCheckIn", &[], body)
}

/// The check-in from a body that has no fault.
fn check_in(body: &str) -> CheckIn {
    let received = send_check_in(body);
    assert!(received.faults.is_empty(), "{:?}", received.faults);
    received.request.check_in.unwrap()
}

fn faults(body: &str) -> Vec<String> {
    send_check_in(body).faults
}

fn measurement(value: f64) -> Measurement {
    Measurement {
        value: Some(value),
        ..Measurement::default()
    }
}

#[test]
fn objects_maps_and_lists_become_the_generated_message() {
    let body = r#"{
        "notes": "fine",
        "items": [{"item_id": "crm", "used": true, "successes": 2}],
        "kpis": {"leads": {"value": 3}},
        "north_star": {"value": 15, "evidence": "verified"}
    }"#;

    let expected = CheckIn {
        north_star: Some(Measurement {
            evidence: Evidence::Verified.into(),
            ..measurement(15.0)
        }),
        kpis: [("leads".into(), measurement(3.0))].into(),
        items: vec![ItemReport {
            item_id: "crm".into(),
            used: Some(true),
            successes: Some(2),
            ..ItemReport::default()
        }],
        notes: Some("fine".into()),
        ..CheckIn::default()
    };
    assert_eq!(check_in(body), expected);
}

#[test]
fn a_blank_body_is_an_empty_object() {
    assert_eq!(check_in(" \n"), CheckIn::default());
}

#[test]
fn null_is_absent() {
    let body = r#"{"notes": null, "items": null, "north_star": null, "kpis": {"leads": null}}"#;
    assert_eq!(check_in(body), CheckIn::default());
}

#[test]
fn a_name_can_be_spelled_loosely() {
    assert_eq!(
        check_in(r#"{"northStar": {"Value": 1}}"#).north_star,
        Some(measurement(1.0))
    );
}

#[test]
fn a_bare_value_stands_for_a_message_that_has_a_shorthand() {
    let sent = check_in(r#"{"north_star": 15, "kpis": {"leads": "3"}}"#);

    assert_eq!(sent.north_star, Some(measurement(15.0)));
    assert_eq!(sent.kpis["leads"], measurement(3.0));
}

#[test]
fn a_wrapper_tells_an_empty_list_from_an_absent_one() {
    let update: UpdateAgentRequest = send("UpdateAgent", &[], r#"{"gaps": []}"#).request;

    assert!(update.gaps.unwrap().values.is_empty());
    assert_eq!(update.git_emails, None);
}

#[test]
fn an_object_or_a_list_can_come_as_a_string() {
    let quoted = r#"{"north_star": " {\"value\": 1}", "items": "[{\"item_id\": \"crm\"}]"}"#;
    let plain = r#"{"north_star": {"value": 1}, "items": [{"item_id": "crm"}]}"#;

    assert_eq!(check_in(quoted), check_in(plain));
}

#[test]
fn text_that_looks_like_json_stays_text() {
    assert_eq!(check_in(r#"{"notes": "[1]"}"#).notes(), "[1]");
}

#[test]
fn the_url_gives_fields_as_text() {
    let url = [
        ("health", "at_risk"),
        ("page_size", "5"),
        ("worst_first", "true"),
    ];
    let list: ListAgentsRequest = send("ListAgents", &url, "").request;

    assert_eq!(list.health(), Health::AtRisk);
    assert_eq!(list.page_size, 5);
    assert!(list.worst_first);
}

#[test]
fn a_body_may_repeat_the_url() {
    let received: Received<UpdateAgentRequest> = send(
        "UpdateAgent",
        &[("agent_id", "me")],
        r#"{"agent_id": "me"}"#,
    );

    assert!(received.faults.is_empty());
    assert_eq!(received.request.agent_id, "me");
}

#[test]
fn a_body_may_not_contradict_the_url() {
    let received: Received<UpdateAgentRequest> = send(
        "UpdateAgent",
        &[("agent_id", "me")],
        r#"{"agent_id": "you"}"#,
    );

    assert_eq!(received.faults, ["agent_id: is given twice"]);
    assert_eq!(received.request.agent_id, "me");
}

#[test]
fn a_name_given_twice_is_a_fault_in_any_spelling() {
    assert_eq!(
        faults(r#"{"north_star": 1, "northStar": 1}"#),
        ["north_star: is given twice"]
    );
}

#[test]
fn a_key_given_twice_in_a_map_is_a_fault() {
    assert_eq!(
        faults(r#"{"kpis": {"a": null, "a": 2}}"#),
        ["kpis.a: is given twice"]
    );
}

#[test]
fn a_value_of_the_wrong_shape_is_a_fault() {
    assert_eq!(faults("[]"), [": must be an object, not a list"]);
    assert_eq!(
        faults(r#"{"items": {}}"#),
        ["items: must be a list, not an object"]
    );
    assert_eq!(
        faults(r#"{"kpis": []}"#),
        ["kpis: must be an object, not a list"]
    );
    assert_eq!(faults(r#"{"work": 3}"#), ["work: must be an object, not 3"]);
    assert_eq!(
        faults(r#"{"items": [null]}"#),
        ["items[0]: must be an object, not null"]
    );
}

#[test]
fn a_syntax_error_is_a_fault_of_the_whole_request() {
    let expected = ": is not valid JSON: EOF while parsing an object at line 1 column 1";
    assert_eq!(faults("{"), [expected]);
}

#[test]
fn a_syntax_error_in_a_quoted_list_is_a_fault_of_its_field() {
    let expected =
        "items: is a string that is not valid JSON: EOF while parsing a list at line 1 column 1";
    assert_eq!(faults(r#"{"items": "["}"#), [expected]);
}

#[test]
fn every_fault_is_reported_and_the_rest_is_still_encoded() {
    let body = r#"{"items": [{"used": true}, {"used": "maybe"}], "mode": 1, "notes": "fine"}"#;
    let received = send_check_in(body);

    let expected = [
        r#"items[1].used: must be true or false, not "maybe""#,
        "mode: must be one of auto, new, merge, not 1",
    ];
    assert_eq!(received.faults, expected);
    assert_eq!(received.request.check_in.unwrap().notes(), "fine");
}

#[test]
fn a_faulty_element_keeps_its_place_in_the_list() {
    let received: Received<RegisterAgentRequest> =
        send("RegisterAgent", &[], r#"{"gaps": ["a", true, "c"]}"#);

    assert_eq!(received.faults, ["gaps[1]: must be text, not true"]);
    assert_eq!(received.request.gaps, ["a", "", "c"]);
}

#[test]
fn limits_and_required_fields_are_left_to_the_service() {
    assert!(faults(r#"{"deliverable_progress_pct": 900, "items": [{}]}"#).is_empty());
}

#[test]
fn a_mistyped_field_gets_a_suggestion() {
    let expected = "notse: is not a known field; did you mean notes?";
    assert_eq!(faults(r#"{"notse": ""}"#), [expected]);
}

#[test]
fn the_known_fields_are_listed_once_for_each_object() {
    let expected = [
        "north_star.x: is not a known field; those are value, evidence, source",
        "north_star.y: is not a known field",
        "kpis.a.x: is not a known field; those are value, evidence, source",
    ];
    assert_eq!(
        faults(r#"{"north_star": {"x": 1, "y": 2}, "kpis": {"a": {"x": 1}}}"#),
        expected
    );
}

#[test]
fn a_request_without_fields_says_so() {
    let received: Received<()> = send("GetRules", &[("x", "1")], "");
    assert_eq!(
        received.faults,
        ["x: is not a known field; this request has none"]
    );
}
