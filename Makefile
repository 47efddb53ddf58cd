export PATH := $(CURDIR)/.tools/bin:$(PATH)

CONTRACT := tests/fixtures/contract.binpb
PYTHON_BIN := $(CURDIR)/.tools/python/bin

# A plain `cargo test` leaves these out, because they need many tools.
EXTRA_TESTS := --test deploy --test interop

# Tests on other people's public data are ignored unless it is there. See docs/testing.md.
TEST_DATA_DIR ?= ../shared/data
override TEST_DATA_DIR := $(abspath $(TEST_DATA_DIR))
export TEST_DATA_DIR
ifneq ($(wildcard $(TEST_DATA_DIR)),)
WITH_DATA_TESTS := --include-ignored
endif

# The test that builds the image is ignored unless this is root.
ifeq ($(shell id -u),0)
WITH_ROOT_TESTS := --include-ignored
endif

.PHONY: run test test-all test-unearned fuzz bench lint sql contract docs
.NOTPARALLEL:

# Flags for `muster up` go in ARGS: make run ARGS="--http 127.0.0.1:9000"
run:
	@sh scripts/install.sh run
	cargo build --locked --workspace
	@exec "$${CARGO_TARGET_DIR:-target}/debug/muster" up $(ARGS)

# The unit tests and the end-to-end tests.
test:
	@sh scripts/install.sh test
	cargo test --locked --workspace --no-fail-fast -- $(WITH_DATA_TESTS)

# Those, and the tests of deployment and of interoperability.
test-all: test
	@sh scripts/install.sh test-all
	cargo test --locked --workspace --no-fail-fast $(EXTRA_TESTS) -- $(WITH_ROOT_TESTS)
	cargo test --locked --workspace --test unearned -- reported

# Every kind of unearned work, of which `test-all` tries only ten. It prints each one's outcome.
test-unearned:
	@sh scripts/install.sh test
	cargo test --locked --workspace --test unearned -- --nocapture $(ARGS)

# Ten minutes for each parser. One alone: make fuzz ARGS=json
fuzz:
	scripts/fuzz.sh $(ARGS)

# Some of the measures alone: make bench ARGS="floor http"
bench:
	@sh scripts/install.sh test
	cargo bench --locked --package muster --bench speed -- $(ARGS)

lint:
	@sh scripts/install.sh lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cargo clippy --locked --workspace $(EXTRA_TESTS) --test unearned -- --deny warnings
	cargo clippy --locked --workspace --features muster-fuzz/libfuzzer --test fuzz -- --deny warnings
	sh scripts/describe-sql.sh --check
	buf lint proto
	buf format --diff --exit-code proto
	buf breaking proto --against $(CONTRACT)
	@buf breaking $(CONTRACT) --against proto --config proto/buf.yaml >/dev/null || \
		{ echo 'The contract has grown: run `make contract`.'; exit 1; }
	shellcheck --external-sources .ci/run scripts/*.sh scripts/install/*.sh \
		deploy/*.sh tests/deploy/*.sh integrations/github/check.sh
	actionlint integrations/github/workflow.yml
	$(PYTHON_BIN)/check-jsonschema --builtin-schema github-actions integrations/github/action.yml
	$(PYTHON_BIN)/check-jsonschema --builtin-schema gitlab-ci integrations/gitlab/muster.yml
	$(PYTHON_BIN)/ruff check .
	$(PYTHON_BIN)/ruff format --check tests examples
	mkdir -p target/stubs
	PATH="$(PYTHON_BIN):$$PATH" python -m grpc_tools.protoc -Iproto \
		--mypy_out=quiet:target/stubs \
		--mypy_grpc_out=quiet:target/stubs \
		$$(find proto -name '*.proto')
	$(PYTHON_BIN)/mypy

# Describes the checked SQL statements anew, after a change to one of them or to a migration.
sql:
	@sh scripts/install.sh sql
	sh scripts/describe-sql.sh

# Records additions to the proto files as promised. It refuses a change that would break a client.
contract:
	buf breaking proto --against $(CONTRACT)
	buf build proto --exclude-source-info --output $(CONTRACT)

# Rewrites the tables that the manual takes from the proto files and the rulebook.
docs:
	UPDATE_DOCS=1 cargo test --locked --workspace --test e2e docs::
