//! The owners' pages. They run no script and load nothing from outside, and all their text goes
//! through `maud`'s escaping.

mod choice;
mod client;
mod components;
mod cookie;
mod extract;
mod format;
mod layout;
mod pages;
mod problem;
mod routes;
mod session;
mod spelling;
mod state;

pub use self::{
    layout::{Page, Section},
    routes::routes,
};
