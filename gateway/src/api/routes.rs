//! Builds the routes from the descriptors, and finds the one that a mistyped path meant.

use axum::{
    extract::State,
    routing::{MethodFilter, on},
};
use muster_proto::contract::{self, Method};

use super::handler;
use crate::state::Routes;

pub const PREFIX: &str = "/api/v1";

/// How much of an unknown path is compared with the routes, which bounds the work.
const MAX_COMPARED_CHARS: usize = 200;

pub fn routes() -> Routes {
    let mut routes = Routes::new();
    for method in contract::methods() {
        let Some((verb, path)) = method.route() else {
            continue;
        };
        let handle = move |State(gateway), request| handler::handle(gateway, method, request);
        routes = routes.route(&format!("{PREFIX}{path}"), on(method_filter(verb), handle));
    }
    routes
}

fn method_filter(verb: &str) -> MethodFilter {
    match verb {
        "GET" => MethodFilter::GET,
        "PUT" => MethodFilter::PUT,
        "PATCH" => MethodFilter::PATCH,
        "DELETE" => MethodFilter::DELETE,
        _ => MethodFilter::POST,
    }
}

/// The route most like a path that matched none.
pub fn nearest_route(path: &str) -> Option<String> {
    let path: String = path.chars().take(MAX_COMPARED_CHARS).collect();

    contract::methods()
        .iter()
        .filter_map(Method::route)
        .map(|(_verb, route)| format!("{PREFIX}{route}"))
        .min_by_key(|route| strsim::levenshtein(&fill_parameters(route, &path), &path))
}

/// The route with each parameter replaced by whatever stands in its place in `path`.
fn fill_parameters(route: &str, path: &str) -> String {
    let mut sent_segments = path.split('/');
    let mut filled = Vec::new();

    for segment in route.split('/') {
        match sent_segments.next() {
            Some(sent) if segment.starts_with('{') => filled.push(sent),
            _ => filled.push(segment),
        }
    }
    filled.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_matches_whatever_stands_in_its_place() {
        let nearest = nearest_route("/api/v1/agents/a-long-id-of-some-agent/checkin");
        assert_eq!(nearest.unwrap(), "/api/v1/agents/{agent_id}/checkins");
    }

    #[test]
    fn a_parameter_beyond_the_end_of_the_path_stays() {
        assert_eq!(fill_parameters("/a/{x}/b/{y}", "/a/1"), "/a/1/b/{y}");
    }
}
