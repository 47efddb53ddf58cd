//! Serves Markdown as it is, or turns it into HTML.

use axum::response::{IntoResponse, Response};
use http::header;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// A Markdown reply. It is sent as plain text, which a browser shows instead of downloading.
pub struct Markdown(pub String);

impl IntoResponse for Markdown {
    fn into_response(self) -> Response {
        let headers = [
            (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        (headers, self.0).into_response()
    }
}

/// Renders a page of the manual. Any HTML in it is passed on unescaped.
pub fn to_html(text: &str) -> String {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES)
        .into_offset_iter()
        .filter_map(|(event, range)| adapt(event, &text[range]));

    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// Adapts an element that was written for the repository to the served manual. `source` is the
/// element's Markdown.
fn adapt<'a>(mut event: Event<'a>, source: &str) -> Option<Event<'a>> {
    match &mut event {
        Event::Start(Tag::Heading { id, .. }) => *id = Some(heading_id(source).into()),

        // The repository's files are not served, so a link to one becomes an anchor that leads
        // nowhere, and an image becomes its description.
        Event::Start(Tag::Link { dest_url, .. }) if dest_url.starts_with("../") => {
            return Some(Event::InlineHtml("<a>".into()));
        }
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => return None,

        Event::Start(Tag::Link { dest_url, .. }) => {
            *dest_url = dest_url.replacen(".md", "", 1).into();
        }
        _ => {}
    }
    Some(event)
}

/// The fragment by which the manual's links refer to a heading.
fn heading_id(source: &str) -> String {
    source
        .trim_start_matches('#')
        .trim()
        .to_lowercase()
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_gets_an_id_from_its_words() {
        let html = to_html("## A task's standing\n");
        assert!(html.starts_with(r#"<h2 id="a-tasks-standing">"#), "{html}");
    }

    #[test]
    fn a_link_to_another_page_leads_to_its_html() {
        let html = to_html("[keys](api.md#keys)");
        assert_eq!(html, "<p><a href=\"api#keys\">keys</a></p>\n");
    }

    #[test]
    fn a_link_into_the_repository_leads_nowhere() {
        assert_eq!(to_html("[images](../deploy)"), "<p><a>images</a></p>\n");
    }

    #[test]
    fn an_image_becomes_its_description() {
        assert_eq!(to_html("![A chart](chart.png)"), "<p>A chart</p>\n");
    }
}
