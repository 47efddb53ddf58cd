//! One page of a list.

use std::str::FromStr;

use muster_common::paging::Page;

pub struct Listing<T> {
    pub items: Vec<T>,
    /// Empty on the last page.
    pub next_page_token: String,
}

impl<T> Listing<T> {
    /// Makes a page of `rows`, which were fetched with [`Page::limit`] in the order of `key`.
    pub fn new<K: FromStr + ToString>(
        page: &Page<K>,
        mut rows: Vec<T>,
        key: impl Fn(&T) -> K,
    ) -> Self {
        let next_page_token = page.finish(&mut rows, key);
        Listing {
            items: rows,
            next_page_token,
        }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Listing<U> {
        Listing {
            items: self.items.into_iter().map(convert).collect(),
            next_page_token: self.next_page_token,
        }
    }
}
