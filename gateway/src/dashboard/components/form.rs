//! The parts of forms, and the forms that more than one page has.

use maud::{Markup, html};
use muster_common::auth;

/// The longest reason that the API takes for a decision.
const MAX_REASON_CHARS: u32 = 2000;

/// The secret by which a form shows that it comes from the person's own session.
#[derive(Clone)]
pub struct FormToken(String);

impl FormToken {
    pub fn new(token: String) -> Self {
        FormToken(token)
    }

    /// The field that every posted form must have.
    pub fn input(&self) -> Markup {
        hidden_input("token", &self.0)
    }

    pub fn matches(&self, sent: &str) -> bool {
        // Comparing hashes takes no longer for a token that is nearly right.
        auth::hash(sent) == auth::hash(&self.0)
    }
}

pub fn hidden_input(name: &str, value: &str) -> Markup {
    html! {
        input type="hidden" name=(name) value=(value);
    }
}

/// The field in which a person explains a decision. It must come before the form's buttons.
pub fn reason_input(label: &str) -> Markup {
    html! {
        // Enter in a text field presses the form's first button, and must not decide anything.
        button disabled hidden {}
        label {
            (label)
            input name="reason" required maxlength=(MAX_REASON_CHARS);
        }
    }
}

pub fn confirm_removal_form(token: &FormToken, agent_id: &str, item_id: &str) -> Markup {
    html! {
        form method="post" action="/inbox/confirm" {
            (token.input())
            (hidden_input("agent_id", agent_id))
            (hidden_input("item_id", item_id))
            button aria-label={ "Confirm removal of " (item_id) } { "Confirm removal" }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_token_matches() {
        let token = FormToken::new("secret".into());

        assert!(token.matches("secret"));
        assert!(!token.matches("secre"));
        assert!(!token.matches(""));
    }
}
