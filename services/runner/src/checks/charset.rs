//! Reads the body of an answer as text, in the charset that it declares.

use muster_suites::text;
use reqwest::header::CONTENT_TYPE;

use crate::fetch::Response;

/// How far into a page a browser looks for its charset.
const PRESCAN_BYTES: usize = 1024;

/// The tags that can declare a charset, each with the attribute that does.
const DECLARATIONS: &[(&str, &str)] = &[("?xml", "encoding"), ("meta", "charset")];

/// The `Content-Type` has the first word, and then the markup. The default is UTF-8.
pub fn body_text(response: &Response) -> String {
    let content_type = response.headers.get(CONTENT_TYPE);
    let content_type = content_type.and_then(|value| value.to_str().ok());
    let charset = value_of("charset", &content_type.unwrap_or_default().to_lowercase())
        .or_else(|| declared_in_markup(&response.body));

    text::decode(&response.body, charset.as_deref()).into_owned()
}

fn declared_in_markup(body: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&body[..body.len().min(PRESCAN_BYTES)]).to_lowercase();
    // JSON may quote a page, and is no page for that.
    let markup = start.trim_start().strip_prefix('<')?;

    let charset = markup.split('<').find_map(|rest| {
        let (tag, _) = rest.split_once('>')?;
        let (_, attribute) = DECLARATIONS
            .iter()
            .find(|(name, _)| tag.starts_with(name))?;
        value_of(attribute, tag)
    })?;

    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    (!charset.starts_with("utf-16")).then_some(charset)
}

/// What follows `name=` in `text`, without its quotes.
fn value_of(name: &str, text: &str) -> Option<String> {
    let (_, rest) = text.split_once(name)?;
    let value = rest.trim_start().strip_prefix('=')?;
    let value = value.trim_start_matches([' ', '"', '\'']);

    let mut words = value.split([' ', '"', '\'', ';', '/', '?']);
    words.next().map(String::from)
}

#[cfg(test)]
mod tests {
    use reqwest::{StatusCode, header::HeaderMap};

    use super::*;

    fn text_of(content_type: &str, start: &str, end: &[u8]) -> String {
        body_text(&Response {
            status: StatusCode::OK,
            headers: HeaderMap::from_iter([(CONTENT_TYPE, content_type.parse().unwrap())]),
            body: [start.as_bytes(), end].concat(),
        })
    }

    #[test]
    fn the_content_type_outranks_the_markup() {
        let content_type = r#"text/html; level=1; Charset="latin1""#;

        assert!(text_of(content_type, "<meta charset=utf-8>", b"\xe9").ends_with('é'));
    }

    #[test]
    fn a_page_or_a_document_can_declare_its_own_charset() {
        for start in [
            "<!doctype html><META Charset='ISO-8859-1'/>",
            r#"<meta http-equiv="Content-Type" content="text/html; charset=windows-1252">"#,
            r#"<?xml version="1.0" encoding="latin1"?>"#,
        ] {
            assert!(
                text_of("text/html", start, b"\xe9").ends_with('é'),
                "{start}"
            );
        }
    }

    #[test]
    fn anything_else_is_utf8() {
        for start in [
            r#"{"page": "<meta charset=latin1>"#,
            "<meta charset=utf-16>",
        ] {
            let text = text_of("text/plain", start, "é".as_bytes());
            assert!(text.ends_with('é'), "{start}");
        }
    }
}
