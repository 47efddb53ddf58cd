//! What must hold of each parser, whatever its input.
//!
//! `inputs/<target>/` has the inputs from which the fuzzer starts, and any with which it has found
//! a fault. `make test` runs them all.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a target fails by panicking"
)]

mod grpc;
mod json;
mod otlp;
mod reports;

pub type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 4] = [
    ("grpc", grpc::check),
    ("json", json::check),
    ("otlp", otlp::check),
    ("reports", reports::check),
];

pub fn target(name: &str) -> Target {
    match TARGETS.iter().find(|(known, _)| *known == name) {
        Some((_, target)) => *target,
        None => panic!("there is no target {name:?}"),
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::*;

    #[test]
    fn every_kept_input_passes() {
        for (name, target) in TARGETS {
            let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("inputs");
            for entry in fs::read_dir(inputs.join(name)).unwrap() {
                let path = entry.unwrap().path();
                println!("{}", path.display());
                target(&fs::read(path).unwrap());
            }
        }
    }
}
