//! Parts a Rust file's inline tests from its code, and puts one file's tests in another's code.

use std::ops::Range;

use syn::{Attribute, Item, Meta, spanned::Spanned};

/// A Rust file, parted.
#[derive(Default)]
pub struct Parted {
    /// The file without its tests.
    pub code: String,
    tests: Vec<InlineTests>,
    /// Each inline module of the code, with the place in `code` of its closing brace.
    modules: Vec<(String, usize)>,
}

/// An item that is compiled only for tests.
struct InlineTests {
    /// The path of the inline module that it is in. It is empty at the top of the file.
    module: String,
    text: String,
}

impl Parted {
    /// A file that does not parse is all code.
    pub fn new(text: &str) -> Self {
        let mut parter = Parter {
            text,
            copied: 0,
            parted: Parted::default(),
        };

        let mentions_tests = text.contains("test");
        if mentions_tests && let Ok(file) = syn::parse_str::<syn::File>(text) {
            parter.part(&file.items, "");
        }
        // The parser keeps every text that it has seen, for as long as its thread lives.
        proc_macro2::extra::invalidate_current_thread_spans();

        parter.copy_up_to(text.len());
        parter.parted
    }

    pub fn has_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    /// Even white space counts, because it may be inside an expected text.
    pub fn has_same_tests(&self, other: &Parted) -> bool {
        let texts = self.tests.iter().map(|tests| &tests.text);
        texts.eq(other.tests.iter().map(|tests| &tests.text))
    }

    /// Whether the file declares, for tests alone, a module that has a file of its own.
    pub fn declares_test_module(&self, name: &str) -> bool {
        let declaration = format!("mod {name};");
        let mut at_the_top = self.tests.iter().filter(|tests| tests.module.is_empty());
        at_the_top.any(|tests| tests.text.ends_with(&declaration))
            && !self.code.contains(&declaration)
    }

    /// This file's code, with the tests of another. Tests whose module is gone go to the top.
    pub fn with_tests_of(&self, other: &Parted) -> String {
        let end_of = |module: &str| {
            let found = self.modules.iter().find(|(path, _)| path == module);
            found.map_or(self.code.len(), |(_, end)| *end)
        };
        let mut placed: Vec<_> = other.tests.iter().collect();
        placed.sort_by_key(|tests| end_of(&tests.module));

        let mut text = self.code.clone();
        for tests in placed.into_iter().rev() {
            text.insert_str(end_of(&tests.module), &format!("\n{}\n", tests.text));
        }
        text
    }
}

struct Parter<'a> {
    text: &'a str,
    /// How much of `text` has been dealt with.
    copied: usize,
    parted: Parted,
}

impl Parter<'_> {
    fn part(&mut self, items: &[Item], module: &str) {
        for item in items {
            if attributes(item).iter().any(is_for_tests) {
                self.take_out(item.span().byte_range(), module);
            } else if let Item::Mod(inner) = item
                && let Some((braces, items)) = &inner.content
            {
                let path = format!("{module}::{}", inner.ident);
                self.part(items, &path);
                self.copy_up_to(braces.span.close().byte_range().start);
                self.parted.modules.push((path, self.parted.code.len()));
            }
        }
    }

    fn take_out(&mut self, item: Range<usize>, module: &str) {
        self.copy_up_to(item.start);
        self.copied = item.end;
        self.parted.tests.push(InlineTests {
            module: module.into(),
            text: self.text[item].into(),
        });
    }

    fn copy_up_to(&mut self, end: usize) {
        self.parted.code += &self.text[self.copied..end];
        self.copied = end;
    }
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::ExternCrate(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

/// `#[test]`, `#[tokio::test]`, `#[cfg(test)]` and `#[cfg(all(test, …))]`.
fn is_for_tests(attribute: &Attribute) -> bool {
    let last_name = attribute.path().segments.last();
    if last_name.is_some_and(|name| name.ident == "test") {
        return true;
    }

    let Meta::List(list) = &attribute.meta else {
        return false;
    };
    let condition = list.tokens.to_string().replace(' ', "");
    let requires_test = condition == "test"
        || (condition.starts_with("all(")
            && (condition.starts_with("all(test,") || condition.ends_with(",test)")));
    list.path.is_ident("cfg") && requires_test
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "\
fn café() -> u8 { 1 }
mod inner { #[test] fn old_inner() {} }
/// Its tests.
#[cfg(all(test, unix))]
mod tests { fn old() { let _ = '}'; } }
fn after() {}";

    const NEW: &str = "\
#[cfg(test)] mod tests { fn new() {} }
fn café() -> u8 { 2 }
mod inner { fn kept() {} }";

    #[test]
    fn tests_are_taken_out_wherever_they_stand() {
        let code = Parted::new(OLD).code;

        assert_eq!(
            code,
            "fn café() -> u8 { 1 }\nmod inner {  }\n\nfn after() {}"
        );
    }

    #[test]
    fn each_test_goes_back_into_its_own_module() {
        let crossed = Parted::new(NEW).with_tests_of(&Parted::new(OLD));

        assert!(crossed.contains("{ 2 }\nmod inner { fn kept() {} \n#[test] fn old_inner() {}\n}"));
        assert!(crossed.contains("fn old()"));
        assert!(!crossed.contains("fn new()"));
    }

    #[test]
    fn code_that_is_kept_out_of_tests_is_code() {
        for text in [
            "#[cfg(not(test))] fn a() {}",
            "#[cfg(any(test, unix))] fn a() {}",
            "fn test(",
        ] {
            assert_eq!(Parted::new(text).code, text);
        }
    }
}
