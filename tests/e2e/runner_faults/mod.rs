//! One job or one outside system must not harm the rest, or make a check wrong.

mod disk;
mod judge;
mod limits;
mod locks;
mod proxy;
mod queue;
mod replies;
mod settings;
mod text;
mod toolchains;
