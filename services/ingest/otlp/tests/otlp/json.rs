//! OTLP's JSON encoding.

use muster_otlp::{
    MAX_PARTS, MAX_RECORDS,
    json::{self, JsonError},
};
use opentelemetry_proto::tonic::{common::v1::any_value::Value, trace::v1::Span};

fn traces_of(spans: &str) -> String {
    format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{spans}]}}]}}]}}"#)
}

fn span(json: &str) -> Result<Span, JsonError> {
    let request = json::traces(traces_of(json).as_bytes())?;
    Ok(request.resource_spans[0].scope_spans[0].spans[0].clone())
}

fn value(json: &str) -> Result<Option<Value>, JsonError> {
    let mut span = span(&format!(
        r#"{{"attributes":[{{"value":{json},"key":"model"}}]}}"#
    ))?;
    Ok(span.attributes.remove(0).value.and_then(|any| any.value))
}

fn empty_objects(count: usize) -> String {
    vec!["{}"; count].join(",")
}

#[test]
fn a_span_is_read_in_each_form_that_its_fields_may_have() {
    let strict = span(
        r#"{"traceId":"0aff","spanId":"0b","name":"a","kind":2,"status":{"code":2},
            "startTimeUnixNano":"1798211651123456789","events":[{"name":"b"}]}"#,
    );
    let lenient = span(
        r#"{"traceId":"0AFF","spanId":"0B","parentSpanId":"","name":"\u0061","links":[{}],
            "kind":"SPAN_KIND_SERVER","status":{"code":"STATUS_CODE_ERROR","message":"CANARY"},
            "startTimeUnixNano":1798211651123456789,"endTimeUnixNano":null,"attributes":null,
            "events":[{"name":"b"}],"later":{"field":[1,null]}}"#,
    );
    let strict = strict.unwrap();
    assert_eq!(lenient.unwrap(), strict);
    assert_eq!(strict.trace_id, [0x0a, 0xff]);
    assert_eq!(strict.start_time_unix_nano, 1_798_211_651_123_456_789);
    assert_eq!(strict.status.unwrap().code, 2);
    assert_eq!(strict.events[0].name, "b");
}

#[test]
fn a_value_is_read_in_each_form() {
    let cases = [
        (r#"{"intValue":-15}"#, Some(Value::IntValue(-15))),
        (r#"{"intValue":"15"}"#, Some(Value::IntValue(15))),
        (r#"{"intValue":1.5e1}"#, Some(Value::IntValue(15))),
        (r#"{"intValue":1e21}"#, Some(Value::IntValue(i64::MAX))),
        (r#"{"doubleValue":2}"#, Some(Value::DoubleValue(2.0))),
        (r#"{"doubleValue":"0.5"}"#, Some(Value::DoubleValue(0.5))),
        (
            r#"{"doubleValue":"Infinity"}"#,
            Some(Value::DoubleValue(f64::INFINITY)),
        ),
        (
            r#"{"boolValue":true,"intValue":null,"later":1}"#,
            Some(Value::BoolValue(true)),
        ),
        (
            r#"{"arrayValue":{"values":[{"kvlistValue":{"values":[{"key":"a"}]}}]}}"#,
            None,
        ),
        (r#"{"bytesValue":"AA=="}"#, None),
        ("{}", None),
        ("null", None),
    ];
    for (json, expected) in cases {
        assert_eq!(value(json).unwrap(), expected, "{json}");
    }
}

#[test]
fn a_string_that_was_cut_inside_a_surrogate_pair_is_mended() {
    let Ok(Some(Value::StringValue(text))) = value(r#"{"stringValue":"cut\ud83d"}"#) else {
        panic!("the string should be read");
    };
    assert!(text.starts_with("cut\u{fffd}"));
}

#[test]
fn a_log_record_keeps_only_the_allowed_attributes() {
    let body = br#"{"resourceLogs":[{"resource":null,"scopeLogs":[{"logRecords":[{
        "timeUnixNano":"0","observedTimeUnixNano":"7","body":null,"traceId":"","eventName":"a",
        "attributes":[{"key":"prompt","value":{"stringValue":"CANARY"}},{"key":"model"}]}]}]}]}"#;
    let request = json::logs(body).unwrap();
    let record = &request.resource_logs[0].scope_logs[0].log_records[0];
    assert_eq!(record.observed_time_unix_nano, 7);
    assert_eq!(record.event_name, "a");
    assert_eq!(record.attributes.len(), 1);
    assert_eq!(record.attributes[0].key, "model");
}

#[test]
fn a_malformed_body_is_refused_with_a_position_and_none_of_its_text() {
    let bodies = [
        "",
        "null",
        "[]",
        r#""CANARY""#,
        "{} CANARY",
        r#"{"resourceSpans":["#,
    ];
    let spans = [
        "null",
        r#"{"name":7}"#,
        r#"{"name":[65]}"#,
        r#"{"traceId":"CANARY"}"#,
        r#"{"traceId":"abc"}"#,
        r#"{"startTimeUnixNano":-1}"#,
        r#"{"startTimeUnixNano":"CANARY"}"#,
        r#"{"attributes":{"CANARY":1}}"#,
        r#"{"status":"CANARY"}"#,
    ];
    let too_deep = r#"{"arrayValue":{"values":["#.repeat(10_000);
    let values = [
        r#"{"intValue":1.5}"#,
        r#"{"boolValue":"CANARY"}"#,
        &too_deep,
    ];

    let mut errors = Vec::from(bodies.map(|body| json::traces(body.as_bytes()).err()));
    errors.extend(spans.map(|json| span(json).err()));
    errors.extend(values.map(|json| value(json).err()));
    for (case, error) in errors.into_iter().enumerate() {
        let Some(JsonError::Malformed(message)) = error else {
            panic!("case {case} gave {error:?}");
        };
        assert!(message.contains("line 1, column "), "{message}");
        assert!(!message.contains("CANARY"), "{message}");
    }
}

#[test]
fn metrics_are_checked_for_their_form() {
    let metrics = br#"{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"sum":{}}]}]}]}"#;
    assert!(json::check_metrics(metrics).is_ok());
    assert!(json::check_metrics(b"{}").is_ok());
    assert!(json::check_metrics(br#"{"resourceMetrics":[{"scopeMetrics":7}]}"#).is_err());
}

#[test]
fn one_record_too_many_is_refused_before_the_rest_is_read() {
    let full = empty_objects(MAX_RECORDS);
    assert!(json::traces(traces_of(&full).as_bytes()).is_ok());

    let in_two_scopes = format!(r#"{full}]}},{{"spans":[{{}}, the rest"#);
    assert!(matches!(span(&in_two_scopes), Err(JsonError::TooLarge(_))));
}

#[test]
fn one_part_too_many_is_refused() {
    let with_attributes = |count| span(&format!(r#"{{"attributes":[{}]}}"#, empty_objects(count)));
    let around_them = 4;
    assert!(with_attributes(MAX_PARTS - around_them).is_ok());
    let refused = with_attributes(MAX_PARTS - around_them + 1);
    assert!(matches!(refused, Err(JsonError::TooLarge(_))));
}
