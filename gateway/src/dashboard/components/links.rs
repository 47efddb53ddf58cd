//! Links to other pages, and to other views of the same page.

use maud::{Markup, Render, html};
use muster_proto::verification::v1::Task;

/// The URL of a page with a query.
pub struct PageUrl<'a> {
    path: &'static str,
    query: Vec<(&'static str, &'a str)>,
}

impl<'a> PageUrl<'a> {
    pub fn new(path: &'static str) -> Self {
        PageUrl {
            path,
            query: Vec::new(),
        }
    }

    /// Carries a parameter over from the current URL, unless it is empty there.
    pub fn keep(self, name: &'static str, value: &'a str) -> Self {
        if value.is_empty() {
            self
        } else {
            self.set(name, value)
        }
    }

    pub fn set(mut self, name: &'static str, value: &'a str) -> Self {
        self.query.push((name, value));
        self
    }
}

impl Render for PageUrl<'_> {
    fn render(&self) -> Markup {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.query)
            .finish();
        html! { (self.path) "?" (query) }
    }
}

/// A link that filters a list.
pub struct Chip<'a> {
    pub url: PageUrl<'a>,
    pub label: String,
    pub is_current: bool,
}

impl Render for Chip<'_> {
    fn render(&self) -> Markup {
        html! {
            a href=(self.url) aria-current=[self.is_current.then_some("true")] { (self.label) }
        }
    }
}

/// The link to a list's next page, if it has one.
pub fn next_page_link<'a>(list: PageUrl<'a>, next_page_token: &'a str) -> Markup {
    html! {
        @if !next_page_token.is_empty() {
            p {
                a href=(list.set("page_token", next_page_token)) { "Next page" }
            }
        }
    }
}

pub fn agent_link(agent_id: &str, text: &str) -> Markup {
    html! {
        a href={ "/agents/" (agent_id) } { (text) }
    }
}

pub fn task_link(task: &Task) -> Markup {
    html! {
        a href=(task_path(&task.task_id)) { (task_title(task)) }
    }
}

pub fn task_path(task_id: &str) -> String {
    format!("/tasks/{task_id}")
}

pub fn task_title(task: &Task) -> &str {
    task.policy.as_ref().map_or("", |policy| &policy.title)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_encoded_and_then_escaped() {
        let url = PageUrl::new("/")
            .set("query", "a&b <c>")
            .set("health", "stalled");
        assert_eq!(
            url.render().into_string(),
            "/?query=a%26b+%3Cc%3E&amp;health=stalled"
        );
    }

    #[test]
    fn an_empty_parameter_can_be_set_but_is_not_kept() {
        let url = PageUrl::new("/").keep("query", "").set("health", "");
        assert_eq!(url.render().into_string(), "/?health=");
    }

    #[test]
    fn only_a_page_that_is_not_the_last_links_to_the_next() {
        let link = |token| next_page_link(PageUrl::new("/inbox"), token).into_string();

        assert_eq!(
            link("t"),
            r#"<p><a href="/inbox?page_token=t">Next page</a></p>"#
        );
        assert_eq!(link(""), "");
    }
}
