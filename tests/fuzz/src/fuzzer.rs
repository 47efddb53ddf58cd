//! The program that `make fuzz` runs. `FUZZ_TARGET` names its target.

#![no_main]

use std::{env, sync::LazyLock};

use muster_fuzz::Target;

static TARGET: LazyLock<Target> =
    LazyLock::new(|| muster_fuzz::target(&env::var("FUZZ_TARGET").unwrap_or_default()));

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
