export PATH := $(CURDIR)/.tools/bin:$(PATH)
CONTRACT := tests/fixtures/contract.binpb

.PHONY: run test lint docs contract bench

# Flags for `muster up` go in ARGS: make run ARGS="--http 127.0.0.1:9000"
run:
	@sh scripts/install.sh run
	cargo build --locked --workspace
	@exec "$${CARGO_TARGET_DIR:-target}/debug/muster" up $(ARGS)

test:
	@sh scripts/install.sh test
	cargo test --locked --workspace --no-fail-fast

# Some of the measures alone: make bench ARGS="floor http"
bench:
	@sh scripts/install.sh run
	cargo bench --locked --workspace --bench speed -- $(ARGS)

lint:
	@sh scripts/install.sh lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	buf lint proto
	buf format --diff --exit-code proto
	buf breaking proto --against $(CONTRACT)
	@buf breaking $(CONTRACT) --against proto --config proto/buf.yaml >/dev/null || { echo 'The contract has grown: run `make contract`.'; exit 1; }
	shellcheck .ci/run scripts/*.sh deploy/*.sh
	.tools/python/bin/ruff check .
	.tools/python/bin/ruff format --check tests/peers examples
	mkdir -p target/stubs
	PATH="$(CURDIR)/.tools/python/bin:$$PATH" python -m grpc_tools.protoc -Iproto \
		--mypy_out=quiet:target/stubs --mypy_grpc_out=quiet:target/stubs $$(find proto -name '*.proto')
	.tools/python/bin/mypy

# Records additions to the proto files as promised. It refuses a change that would break a client.
contract:
	buf breaking proto --against $(CONTRACT)
	buf build proto --exclude-source-info --output $(CONTRACT)

# Rewrites the tables that the manual takes from the proto files and the rulebook.
docs:
	UPDATE_DOCS=1 cargo test --locked --workspace --test e2e docs::
