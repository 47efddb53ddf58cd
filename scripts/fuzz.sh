#!/bin/sh
# Fuzzes each of the named targets in tests/fuzz, or else all of them, for FUZZ_SECONDS each.
#
# Cargo also calls this script in place of rustc for Muster's own crates, to instrument just those.
# That needs no nightly compiler, and reuses the dependencies that `make test` built.
set -eu

case "${1:-}" in
*rustc)
    case "$*" in
    *"--crate-name muster"* | *"--crate-name fuzz"*)
        exec "$@" -Copt-level=1 -Cdebug-assertions -Cpasses=sancov-module \
            -Cllvm-args=-sanitizer-coverage-level=4 \
            -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
            -Cllvm-args=-sanitizer-coverage-pc-table \
            -Cllvm-args=-sanitizer-coverage-trace-compares
        ;;
    esac
    exec "$@"
    ;;
esac

cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- grpc json otlp reports

for target in "$@"; do
    corpus=$PWD/target/fuzz/$target
    mkdir -p "$corpus"
    FUZZ_TARGET=$target RUSTC_WORKSPACE_WRAPPER=$PWD/scripts/fuzz.sh \
        cargo test --locked --workspace --features muster-fuzz/libfuzzer --test fuzz -- \
        -max_total_time="${FUZZ_SECONDS:-600}" -timeout=5 -rss_limit_mb=1024 \
        -artifact_prefix="inputs/$target/" "$corpus" "inputs/$target"
done
