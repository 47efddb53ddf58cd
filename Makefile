export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: run test lint docs

# Flags for `muster up` go in ARGS: make run ARGS="--http 127.0.0.1:9000"
run:
	@sh scripts/install.sh run
	cargo build --locked --workspace
	@exec "$${CARGO_TARGET_DIR:-target}/debug/muster" up $(ARGS)

test:
	@sh scripts/install.sh test
	cargo test --locked --workspace --no-fail-fast

lint:
	@sh scripts/install.sh lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	buf lint proto
	buf format --diff --exit-code proto
	shellcheck .ci/run scripts/*.sh
	.tools/python/bin/ruff check .
	.tools/python/bin/ruff format --check tests/peers
	.tools/python/bin/mypy --strict --follow-untyped-imports --cache-dir target/mypy tests/peers

# Rewrites the tables that the manual takes from the proto files and the rulebook.
docs:
	UPDATE_DOCS=1 cargo test --locked --workspace --test e2e docs::
