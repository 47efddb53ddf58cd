//! What surrounds the content of every page, and the headers that go with it.

use axum::response::{IntoResponse, Response};
use http::{HeaderName, header};
use maud::{DOCTYPE, Markup, html};

use super::components::form::FormToken;

const CONTENT_SECURITY_POLICY: &str = "\
    default-src 'none'; \
    style-src 'self'; \
    img-src data:; \
    form-action 'self'; \
    frame-ancestors 'none'; \
    base-uri 'none'";

const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_TYPE, "text/html; charset=utf-8"),
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
];

/// An entry of the main navigation.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Fleet,
    Inbox,
    Tasks,
    Mood,
    Manual,
}

impl Section {
    const ALL: [Section; 5] = [
        Section::Fleet,
        Section::Inbox,
        Section::Tasks,
        Section::Mood,
        Section::Manual,
    ];

    fn label(self) -> &'static str {
        match self {
            Section::Fleet => "Fleet",
            Section::Inbox => "Inbox",
            Section::Tasks => "Tasks",
            Section::Mood => "Mood",
            Section::Manual => "Manual",
        }
    }

    fn path(self) -> &'static str {
        match self {
            Section::Fleet => "/",
            Section::Inbox => "/inbox",
            Section::Tasks => "/tasks",
            Section::Mood => "/mood",
            Section::Manual => "/docs",
        }
    }
}

/// A whole HTML page.
pub struct Page {
    title: String,
    content: Markup,
    section: Option<Section>,
    sign_out_token: Option<FormToken>,
}

impl Page {
    pub fn new(title: &str, content: Markup) -> Self {
        Page {
            title: title.into(),
            content,
            section: None,
            sign_out_token: None,
        }
    }

    /// Marks a section as the current one in the navigation.
    pub fn in_section(mut self, section: Section) -> Self {
        self.section = Some(section);
        self
    }

    pub fn with_sign_out(mut self, token: FormToken) -> Self {
        self.sign_out_token = Some(token);
        self
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                (head(&self.title))
                body {
                    header {
                        a.skip href="#content" { "Skip to content" }
                        strong { "Muster" }
                        (navigation(self.section))
                        @if let Some(token) = &self.sign_out_token {
                            (sign_out_form(token))
                        }
                    }
                    main #content { (self.content) }
                }
            }
        };
        (HEADERS, document.into_string()).into_response()
    }
}

fn head(title: &str) -> Markup {
    html! {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (title) " · Muster" }
            link rel="stylesheet" href="/style.css";
            link rel="icon" href="data:,";
        }
    }
}

fn navigation(current: Option<Section>) -> Markup {
    html! {
        nav aria-label="Main" {
            @for section in Section::ALL {
                @let is_current = current == Some(section);
                a href=(section.path()) aria-current=[is_current.then_some("page")] {
                    (section.label())
                }
            }
        }
    }
}

fn sign_out_form(token: &FormToken) -> Markup {
    html! {
        form method="post" action="/sign-out" {
            (token.input())
            button { "Sign out" }
        }
    }
}
