# Has Muster judge a merge request by its own changes, and fails unless it is verified or accepted.
#
# Set MUSTER_URL and MUSTER_AGENT_KEY among the project's CI/CD variables. The key must be an
# agent's, since a merge request can read it.
muster:
  stage: test
  needs: []
  # Any image will do that has git, curl, and a glibc as new as that of Muster's server.
  image: buildpack-deps:bookworm-scm
  inherit:
    default: [tags]
  interruptible: true
  timeout: 35 minutes
  rules:
    # The template follows the default branch.
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
    MUSTER_TEMPLATE: $CI_PROJECT_NAME
    MUSTER_WAIT_SECONDS: "1800"
  script:
    - |
      if ! command -v muster >/dev/null; then
        programs=$(mktemp -d)
        echo "Authorization: Bearer $MUSTER_AGENT_KEY" |
          curl --silent --show-error --fail --retry 3 --header @- --output "$programs/muster" \
            "${MUSTER_URL%/}/download/muster-$(uname -s)-$(uname -m)"
        chmod +x "$programs/muster"
        export PATH="$programs:$PATH"
      fi
    # By the merge base, a verdict on the same files under another commit is known to hold still.
    - git fetch --quiet origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" || true
    # In a pipeline for merged results, CI_COMMIT_SHA is a merge that GitLab made.
    - |
      muster check \
        --template="$MUSTER_TEMPLATE" \
        --branch="merge-requests/$CI_MERGE_REQUEST_IID" \
        --commit="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" \
        --title="$CI_MERGE_REQUEST_TITLE" \
        --wait="$MUSTER_WAIT_SECONDS" \
        --summary=muster-summary.md
  artifacts:
    when: always
    expose_as: Muster verdict
    paths: [muster-summary.md]
