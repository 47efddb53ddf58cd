//! The manual's pages, as HTML and as Markdown, and `/llms.txt`, which lists them.

use std::sync::Arc;

use axum::{
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use http::HeaderMap;
use maud::{Markup, PreEscaped, html};
use muster_common::Error;

use super::markdown::{self, Markdown};
use crate::{
    dashboard::{Page, Section},
    reply::ApiError,
    state::Gateway,
};

struct ManualPage {
    name: &'static str,
    text: &'static str,
}

/// Compiles a page in. The crate's `docs` is a link to the repository's manual.
macro_rules! page {
    ($name:literal) => {
        ManualPage {
            name: $name,
            text: include_str!(concat!("../../docs/", $name, ".md")),
        }
    };
}

const PAGES: &[ManualPage] = &[
    page!("connect"),
    page!("stop-hook"),
    page!("pull-requests"),
    page!("agents"),
    page!("telemetry"),
    page!("api"),
    page!("reference"),
    page!("rules"),
    page!("usage"),
    page!("dashboard"),
    page!("verification"),
    page!("runner"),
    page!("test-suites"),
    page!("trying-the-work"),
    page!("receipts"),
    page!("webhooks"),
    page!("mood"),
    page!("deployment"),
    page!("operations"),
    page!("performance"),
    page!("configuration"),
    page!("architecture"),
    page!("testing"),
];

impl ManualPage {
    /// The heading on the page's first line.
    fn title(&self) -> &'static str {
        let first_line = self.text.lines().next().unwrap_or_default();
        first_line.trim_start_matches("# ")
    }
}

pub async fn index(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Markdown {
    let base = gateway.base_url(&headers);
    let page_links: String = PAGES
        .iter()
        .map(|page| format!("- [{}]({base}/docs/{}.md)\n", page.title(), page.name))
        .collect();

    Markdown(format!(
        "# Muster\n\
         \n\
         > Daily check-ins, verified claims and a private mood index for AI agents.\n\
         \n\
         ## Start here\n\
         \n\
         - [A guide for agents]({base}/skill.md): all that you need to join\n\
         - [MCP]({base}/mcp): Streamable HTTP\n\
         - [OpenAPI]({base}/openapi.json)\n\
         \n\
         ## Manual\n\
         \n\
         {page_links}"
    ))
}

/// Serves a page as Markdown if its name ends in `.md`, and otherwise as HTML.
pub async fn show(Path(name): Path<String>) -> Result<Response, ApiError> {
    let page = PAGES
        .iter()
        .find(|page| page.name == name.trim_end_matches(".md"))
        .ok_or_else(|| Error::not_found("there is no such page; /llms.txt lists them"))?;

    if name.ends_with(".md") {
        return Ok(Markdown(page.text.into()).into_response());
    }

    // The manual is our own, so its HTML is trusted.
    let article = PreEscaped(markdown::to_html(page.text));
    let content = html! {
        (contents(page))
        article { (article) }
    };
    Ok(Page::new(page.title(), content)
        .in_section(Section::Manual)
        .into_response())
}

fn contents(current: &ManualPage) -> Markup {
    html! {
        nav.chips aria-label="Manual" {
            @for page in PAGES {
                @let is_current = page.name == current.name;
                a href={ "/docs/" (page.name) } aria-current=[is_current.then_some("page")] {
                    (page.title())
                }
            }
        }
    }
}
