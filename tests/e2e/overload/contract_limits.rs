//! Input that goes just past each limit that the proto files state.

use muster_common::auth::role_name;
use muster_proto::contract::{self, Field, Kind, Message, Method, Shape};
use muster_test_support::{client::Client, deployment::Muster, json::text, reply::Reply};
use serde_json::{Value, json};

/// A value that goes just past one limit.
struct Excess {
    /// The path, within the value, of the field that has the limit.
    path: String,
    value: Value,
}

#[tokio::test]
async fn input_past_each_limit_in_the_contract_is_refused_by_name() {
    let muster = Muster::up().await;
    muster.cap_memory();
    let mut tried = 0;
    let mut missed = Vec::new();

    for method in contract::methods() {
        if method.route().is_none() {
            continue;
        }
        let client = allowed_client(&muster, method).await;
        let route = method.rules.route.replace(['{', '}'], "");

        let too_large = vec![b' '; method.max_request_bytes() + 1];
        let reply = client.send_http(&route, too_large).await;
        reply.assert_refused(413, "payload_too_large");

        for Excess { path, value } in excessive_messages(&method.input) {
            let comes_from_the_url = method.rules.route.contains(&format!("{{{path}}}"));
            if comes_from_the_url {
                continue;
            }

            let reply = client.call(&route, value).await;
            tried += 1;

            let refused_by_name = reply.status == 400 && names_field(&reply, &path);
            if !refused_by_name && reply.status != 413 {
                missed.push(format!("{route} {path}: {:.300}", reply.body.to_string()));
            }
        }
    }

    println!("{tried} limits");
    assert!(missed.is_empty(), "{missed:#?}");
    assert!(tried > 200);
}

/// A client of the first role that may call the method.
async fn allowed_client(muster: &Muster, method: &Method) -> Client {
    match method.rules.roles().next().map(role_name).as_deref() {
        Some("agent") => muster.agent().await,
        Some(role) => muster.client_with_role(role).await,
        None => muster.admin(),
    }
}

/// Whether the error names this field, or a part of it.
fn names_field(reply: &Reply, path: &str) -> bool {
    let Some(faults) = reply.body["error"]["fields"].as_array() else {
        return false;
    };

    faults
        .iter()
        .any(|fault| text(&fault["path"]).starts_with(path))
}

/// One body for each limit that a field of the message states, at any depth.
fn excessive_messages(message: &Message) -> Vec<Excess> {
    let mut bodies = Vec::new();

    for field in message.json_fields() {
        for element in excessive_elements(field) {
            bodies.push(body_with_element(field, element));
        }
        bodies.extend(body_with_too_many_elements(field));
    }

    bodies
}

/// Values that are too much for the field, or for one entry if it is a list or a map.
fn excessive_elements(field: &Field) -> Vec<Excess> {
    let limits = &field.limits;
    let scalar = |value: Value| {
        vec![Excess {
            path: String::new(),
            value,
        }]
    };

    match (&field.kind, limits.max_chars, limits.max) {
        (Kind::Message(inner), _, _) if inner.wrapped().is_none() => excessive_messages(inner)
            .into_iter()
            .map(|Excess { path, value }| Excess {
                path: format!(".{path}"),
                value,
            })
            .collect(),
        (Kind::Text, Some(max_chars), _) => scalar("x".repeat(max_chars as usize + 1).into()),
        (Kind::Int32 | Kind::Int64 | Kind::Double, _, Some(max)) => scalar(json!(max * 2.0 + 1.0)),
        _ => Vec::new(),
    }
}

/// A body whose only field holds this one element.
fn body_with_element(field: &Field, Excess { path, value }: Excess) -> Excess {
    let name = &field.name;

    match field.shape {
        Shape::List => Excess {
            path: format!("{name}[0]{path}"),
            value: json!({name: [value]}),
        },
        Shape::Map => Excess {
            path: name.clone(),
            value: json!({name: {"k": value}}),
        },
        Shape::Plain | Shape::Optional => Excess {
            path: format!("{name}{path}"),
            value: json!({name: value}),
        },
    }
}

/// A body whose only field has one entry too many, if the field limits its entries.
fn body_with_too_many_elements(field: &Field) -> Option<Excess> {
    let numbers = 0..=field.limits.max_items?;
    let name = &field.name;
    let element = |number| match field.kind {
        Kind::Message(_) => json!({}),
        _ => json!(format!("{number}")),
    };

    let elements: Value = match field.shape {
        Shape::Map => numbers
            .map(|number| (format!("k{number}"), element(number)))
            .collect(),
        _ => numbers.map(element).collect(),
    };

    Some(Excess {
        path: name.clone(),
        value: json!({name: elements}),
    })
}
