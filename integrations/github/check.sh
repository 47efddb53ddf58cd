#!/usr/bin/env bash
# The step of action.yml, which sets the variables. It runs none of the pull request's code.
set -euo pipefail

if [ -z "$MUSTER_AGENT_KEY" ]; then
    echo "::error::The input \"key\" is empty. Set the secret, and use pull_request_target for forks."
    exit 1
fi

work=$(mktemp -d "$RUNNER_TEMP/muster-XXXXXX")
trap 'rm -rf "$work"' EXIT

# The server's own program is always of the server's version.
download_muster() {
    echo "Authorization: Bearer $MUSTER_AGENT_KEY" |
        curl --silent --show-error --fail --retry 3 --header @- --output "$work/muster" \
            "${MUSTER_URL%/}/download/muster-$(uname -s)-$(uname -m)"
    chmod +x "$work/muster"
    PATH="$work:$PATH"
}

# Muster's runner fetches the files for itself. The commits are enough to find the merge base, by
# which a verdict on the same files under another commit is known to hold still.
fetch_commit() {
    local credential
    credential=$(printf 'x-access-token:%s' "$READ_TOKEN" | base64 | tr -d '\n')

    git init --quiet "$work/repository"
    cd "$work/repository"
    git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
    GIT_CONFIG_COUNT=1 \
        GIT_CONFIG_KEY_0=http.extraHeader \
        GIT_CONFIG_VALUE_0="Authorization: Basic $credential" \
        git fetch --quiet --filter=blob:none origin "$COMMIT:refs/claimed" \
        "refs/heads/$BASE_BRANCH:refs/remotes/origin/$BASE_BRANCH"
}

# Two forks may give their branches one name, so a pull request is known by its number.
branch=$GITHUB_REF_NAME
if [ -n "$PULL_REQUEST" ]; then
    branch="pull/$PULL_REQUEST"
fi

if ! command -v muster >/dev/null; then
    download_muster
fi
fetch_commit

# The output quotes the work's tests, which must not be taken for commands to the job's runner.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
status=0
muster check \
    --template="$TEMPLATE" \
    --branch="$branch" \
    --commit="$COMMIT" \
    --title="$TITLE" \
    --wait="$WAIT_SECONDS" \
    --summary="$GITHUB_STEP_SUMMARY" || status=$?
echo "::$resume::"
exit "$status"
