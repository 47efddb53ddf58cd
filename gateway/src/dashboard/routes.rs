//! Which page answers at which path.

use std::sync::Arc;

use axum::{
    Router,
    response::IntoResponse,
    routing::{get, post},
};
use http::header;

use super::{
    pages::{agent, fleet, inbox, mood, receipt, sign_in, task, tasks},
    state::Dashboard,
};
use crate::{
    settings::SignInLink,
    state::{Gateway, Routes},
};

pub fn routes(gateway: Arc<Gateway>, sign_in_link: Option<SignInLink>) -> Routes {
    Router::new()
        .route("/", get(fleet::show))
        .route("/agents/{id}", get(agent::show))
        .route("/inbox", get(inbox::show))
        .route("/inbox/confirm", post(inbox::confirm_removal))
        .route("/tasks", get(tasks::show))
        .route("/tasks/{id}", get(task::show).post(task::decide))
        .route("/receipts/{id}", get(receipt::download))
        .route("/mood", get(mood::show))
        .route("/sign-in", get(sign_in::show).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/style.css", get(stylesheet))
        .with_state(Arc::new(Dashboard::new(gateway, sign_in_link)))
}

async fn stylesheet() -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "text/css")],
        include_str!("style.css"),
    )
}
