//! The manual is true: its commands run, and its tables are those of the code.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use muster_common::auth::role_name;
use muster_proto::contract::{self, Field, Kind, Message, Shape};
use muster_test_support::{client::Transport, deployment::Muster, files::REPO_ROOT, json::text};
use serde_json::Value;

fn root() -> &'static Path {
    Path::new(REPO_ROOT)
}

fn read(page: &str) -> String {
    fs::read_to_string(root().join(page)).unwrap()
}

/// Checks the text between `<!-- name -->` and `<!-- end -->`. `make docs` writes it.
fn generated(page: &str, name: &str, expected: &str) {
    static EDITING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = EDITING.lock();
    let (text, marker) = (read(page), format!("<!-- {name} -->\n"));
    let (before, rest) = text.split_once(&marker).unwrap();
    let (found, after) = rest.split_once("<!-- end -->").unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(
            root().join(page),
            format!("{before}{marker}{expected}<!-- end -->{after}"),
        )
        .unwrap();
    } else {
        assert_eq!(found, expected, "{page} is out of date; run `make docs`");
    }
}

fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: String = rows
        .into_iter()
        .map(|row| format!("| {} |\n", row.join(" | ")))
        .collect();
    format!("| {} |\n|{}\n{rows}", head.join(" | "), "---|".repeat(N))
}

#[tokio::test]
async fn the_commands_of_the_readme_end_in_the_verdict_that_it_shows() {
    let (muster, readme) = (Muster::up().await, read("README.md"));
    let blocks = |language: &str| {
        let blocks = readme
            .split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.strip_prefix(language));
        blocks.map(String::from).collect::<Vec<_>>()
    };
    let script: String = blocks("sh\n")
        .into_iter()
        .filter(|block| block.contains("curl"))
        .collect();
    let run = Command::new("sh")
        .args(["-ec", &script.replace("127.0.0.1:8080", &muster.http)])
        .output()
        .unwrap();
    let printed = String::from_utf8(run.stdout).unwrap();
    assert!(
        run.status.success() && !printed.contains(r#"{"error""#),
        "{printed}"
    );

    let (reply, shown): (Value, Value) = (
        serde_json::from_str(printed.lines().last().unwrap()).unwrap(),
        serde_json::from_str(&blocks("json\n")[0]).unwrap(),
    );
    assert_eq!(reply["health"], shown["health"]);
    for (field, value) in shown["verdicts"][0].as_object().unwrap() {
        assert_eq!(&reply["verdicts"][0][field], value);
    }
}

#[tokio::test]
async fn the_rules_page_holds_the_published_rulebook() {
    let rules = Muster::up()
        .await
        .client(Transport::Http)
        .get("/rules")
        .await;
    let entries = |list: &str| rules[list].as_array().unwrap().iter();
    let (code, plain) = (
        |value: &Value| format!("`{}`", text(value)),
        |value: &Value| text(value).to_owned(),
    );
    let section = |name, table: String| generated("docs/rules.md", name, &table);
    let terms = rules["terms"].as_object().unwrap().iter();
    section(
        "terms",
        table(
            ["term", "meaning"],
            terms.map(|(term, meaning)| [term.clone(), plain(meaning)]),
        ),
    );
    let items = entries("item_rules").map(|it| {
        [
            code(&it["rule"]),
            code(&it["verdict"]),
            plain(&it["condition"]),
        ]
    });
    section("item rules", table(["rule", "verdict", "condition"], items));
    section(
        "verdicts",
        table(
            ["verdict", "meaning"],
            entries("verdicts").map(|it| [code(&it["verdict"]), plain(&it["advice"])]),
        ),
    );
    section(
        "signals",
        table(
            ["signal", "status"],
            entries("signals").map(|it| [code(&it["id"]), plain(&it["condition"])]),
        ),
    );
    let states = entries("health_states").map(|it| [code(&it["health"]), plain(&it["condition"])]);
    section("health", table(["health", "condition"], states));
}

#[test]
fn the_reference_holds_every_route_and_field() {
    let (mut page, mut messages) = (String::new(), Vec::new());
    let link = |message: &Message| format!("[{}](#{})", message.name, message.name.to_lowercase());
    let routes = contract::methods()
        .iter()
        .filter(|method| method.route().is_some())
        .map(|method| {
            collect(&method.input, &mut messages);
            collect(&method.output, &mut messages);
            let who = match &method.rules {
                rules if rules.no_key => "no key needed".into(),
                rules if rules.any_key => "any key".into(),
                rules => rules.roles().map(role_name).collect::<Vec<_>>().join(", "),
            };
            let rpc = format!("`{}`", method.path.rsplit('.').next().unwrap());
            let shapes = format!("{} → {}", link(&method.input), link(&method.output));
            [
                format!("`{}`<br>{rpc}", method.rules.route),
                who,
                format!("{}<br>{shapes}", method.description),
            ]
        });
    page += &table(["route and RPC", "who", "what it does"], routes);
    for message in messages {
        let rows = message
            .json_fields()
            .into_iter()
            .map(|it| [format!("`{}`", it.name), kind(it), it.description.clone()]);
        let fields = if message.fields.is_empty() {
            "No fields.\n".into()
        } else {
            table(["field", "type", "meaning"], rows)
        };
        let inlined = message
            .fields
            .iter()
            .filter_map(Field::inlined)
            .map(|inner| &inner.description);
        let about = Some(&message.description)
            .filter(|own| !own.is_empty())
            .or(inlined.into_iter().next());
        page += &format!(
            "\n### {}\n\n{}{fields}",
            message.name,
            about
                .map(|about| format!("{about}\n\n"))
                .unwrap_or_default()
        );
    }
    generated("docs/reference.md", "reference", &page);
}

fn collect<'a>(message: &'a Message, found: &mut Vec<&'a Message>) {
    if message.wrapped().is_none() && found.iter().all(|known| known.name != message.name) {
        found.push(message);
        for field in message.json_fields() {
            if let Kind::Message(inner) = &field.kind {
                collect(inner, found);
            }
        }
    }
}

fn kind(field: &Field) -> String {
    let one = match &field.kind {
        Kind::Bool => "boolean".into(),
        Kind::Int32 | Kind::Int64 => "integer".into(),
        Kind::Double => "number".into(),
        Kind::Text => "text".into(),
        Kind::Bytes => "base64".into(),
        Kind::Scalar => "boolean, number or text".into(),
        Kind::Time => "time".into(),
        Kind::Enum(values) => values
            .iter()
            .map(|value| format!("`{}`", value.spelling))
            .collect::<Vec<_>>()
            .join(", "),
        Kind::Message(message) => match message.wrapped() {
            Some(inner) => return kind(inner),
            None => format!("[{}](#{})", message.name, message.name.to_lowercase()),
        },
    };
    let limits = &field.limits;
    let parts = [
        Some(match field.shape {
            Shape::List => format!("list of {one}"),
            Shape::Map => format!("map to {one}"),
            Shape::Plain | Shape::Optional => one,
        }),
        limits.required.then(|| "required".into()),
        limits.min.map(|min| {
            limits
                .max
                .map_or(format!("at least {min}"), |max| format!("{min} to {max}"))
        }),
        limits
            .max_chars
            .map(|max| format!("up to {max} characters")),
        limits.max_items.map(|max| format!("up to {max} entries")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

#[test]
fn the_configuration_page_names_every_setting() {
    let settings = |text: &str| {
        let words = text.split(|c: char| !c.is_ascii_uppercase() && c != '_');
        words
            .filter(|word| word.starts_with("MUSTER_") && !word.ends_with('_'))
            .map(|word| word.trim_end_matches("_FILE").to_owned())
            .collect::<BTreeSet<_>>()
    };
    let sources = fs::read_dir(root().join("cli/src"))
        .unwrap()
        .filter_map(|entry| fs::read_to_string(entry.ok()?.path()).ok());
    let (read_by_code, documented) = (
        settings(&sources.collect::<String>()),
        settings(&read("docs/configuration.md")),
    );
    assert!(read_by_code.len() > 10);
    assert_eq!(
        Vec::from_iter(read_by_code.difference(&documented)),
        Vec::<&String>::new()
    );
}
