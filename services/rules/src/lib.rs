//! The rules service: the rulebook behind gRPC, with no database and no clock.

mod api;
mod replay;

use muster_common::{grpc::server::Services, mount};
use muster_proto::rules::v1::rules_service_server::RulesServiceServer;

use crate::api::RulesApi;

/// Adds the rules service to a gRPC server.
pub fn mount(services: &mut Services) {
    mount!(services, RulesServiceServer::new(RulesApi));
}
