//! A receipt, as the file that a person downloads to check it offline.

use axum::{extract::Path, response::Response};
use http::StatusCode;
use muster_proto::verification::v1::GetReceiptRequest;
use prost::Message;

use crate::{
    dashboard::{problem::Problem, session::Session},
    reply,
    rpc::{self, Rpc},
};

pub async fn download(
    Path(receipt_id): Path<String>,
    session: Session,
) -> Result<Response, Problem> {
    let receipt = session
        .client
        .call(GetReceiptRequest { receipt_id })
        .await?;

    let json = rpc::reply_to_value(GetReceiptRequest::method()?, &receipt.encode_to_vec())?;
    Ok(reply::json(StatusCode::OK, json.to_string().into()))
}
