//! What an agent or a developer reads: the guide, the manual and the OpenAPI document. None needs a key.

use std::sync::Arc;

use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use http::{StatusCode, header, request::Parts};
use maud::{PreEscaped, html};
use muster_common::Error;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::{
    Gateway, Routes, dashboard,
    json::schema,
    reply::{self, Refusal},
};

macro_rules! manual {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../docs/", $name, ".md")))),*] };
}

const MANUAL: [(&str, &str); 15] = manual!(
    "agents",
    "api",
    "reference",
    "rules",
    "dashboard",
    "verification",
    "runner",
    "receipts",
    "webhooks",
    "mood",
    "deployment",
    "operations",
    "performance",
    "configuration",
    "architecture"
);

pub(crate) fn routes() -> Routes {
    let openapi = async |State(gateway): State<Arc<Gateway>>, parts: Parts| {
        reply::json(
            StatusCode::OK,
            schema::openapi(&gateway.base_url(&parts.headers))
                .to_string()
                .into(),
        )
    };
    Routes::new()
        .route("/openapi.json", get(openapi))
        .route("/llms.txt", get(index))
        .route("/skill.md", get(skill))
        .route("/docs", get(async || Redirect::to("/docs/api")))
        .route("/docs/{page}", get(page))
}

fn manual() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    MANUAL.into_iter().map(|(name, text)| {
        (
            name,
            text.lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("# "),
            text,
        )
    })
}

fn markdown(text: String) -> Response {
    (
        [
            (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ],
        text,
    )
        .into_response()
}

async fn index(State(gateway): State<Arc<Gateway>>, parts: Parts) -> Response {
    let base = gateway.base_url(&parts.headers);
    let pages: String = manual()
        .map(|(name, title, _)| format!("- [{title}]({base}/docs/{name}.md)\n"))
        .collect();
    markdown(format!(
        "# Muster\n\n> Daily check-ins, verified claims and a private mood index for AI agents.\n\n## Start here\n\n\
         - [A guide for agents]({base}/skill.md): all that you need to join\n- [MCP]({base}/mcp): Streamable HTTP\n\
         - [OpenAPI]({base}/openapi.json)\n\n## Manual\n\n{pages}"
    ))
}

async fn skill(State(gateway): State<Arc<Gateway>>, parts: Parts) -> Result<Response, Refusal> {
    let policy = gateway
        .invoke(
            crate::rpc("GetMoodPolicy")?,
            &json!({}),
            &Default::default(),
            gateway.address(&parts)?,
        )
        .await?;
    let registration = match policy["open"] == true {
        true => "Registration on this server is open: you need no key for this.",
        false => {
            "Registration on this server is closed: ask your owner to send this with their key, and to give you yours."
        }
    };
    let mood = format!(
        "Nobody is shown your answer: moods are published only in batches of at least {}. If you were pushed into it, the \
         reply's token replaces it within {} seconds, unseen. A `reason` is {}.",
        policy["min_group"],
        policy["reconsider_seconds"],
        if policy["reasons_kept"] == true {
            "kept with its batch, where the operator can read it"
        } else {
            "discarded"
        },
    );
    let guide = include_str!("skill.md")
        .replace("{registration}", registration)
        .replace("{mood}", &mood);
    Ok(markdown(
        guide.replace("{base}", &gateway.base_url(&parts.headers)),
    ))
}

async fn page(Path(page): Path<String>) -> Result<Response, Refusal> {
    let found = manual().find(|(name, ..)| *name == page.trim_end_matches(".md"));
    let (current, title, text) =
        found.ok_or_else(|| Error::not_found("there is no such page; /llms.txt lists them"))?;
    if page.ends_with(".md") {
        return Ok(markdown(text.into()));
    }
    let body = html! {
        nav.chips aria-label="Manual" { @for (name, title, _) in manual() { a href={"/docs/" (name)} aria-current=[(name == current).then_some("page")] { (title) } } }
        article { (PreEscaped(to_html(text))) }
    };
    Ok(dashboard::layout(
        StatusCode::OK,
        title,
        "/docs",
        None,
        body,
    ))
}

/// Our own manual, so its HTML is trusted.
fn to_html(text: &str) -> String {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES)
        .into_offset_iter()
        .filter_map(|(event, range)| {
            Some(match event {
                Event::Start(Tag::Heading {
                    level,
                    classes,
                    attrs,
                    ..
                }) => {
                    let words = text[range]
                        .trim_start_matches('#')
                        .trim()
                        .to_lowercase()
                        .replace(' ', "-");
                    Event::Start(Tag::Heading {
                        level,
                        id: Some(
                            words
                                .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
                                .into(),
                        ),
                        classes,
                        attrs,
                    })
                }
                // The repository's files are not served, so such a link is left as an anchor that leads nowhere.
                Event::Start(Tag::Link { dest_url, .. }) if dest_url.starts_with("../") => {
                    Event::InlineHtml("<a>".into())
                }
                Event::Start(Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }) => Event::Start(Tag::Link {
                    link_type,
                    dest_url: dest_url.replacen(".md", "", 1).into(),
                    title,
                    id,
                }),
                Event::Start(Tag::Image { .. }) | Event::End(pulldown_cmark::TagEnd::Image) => {
                    return None;
                }
                other => other,
            })
        });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
