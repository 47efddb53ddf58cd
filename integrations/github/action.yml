name: Muster
description: Has Muster judge a pull request by its own changes, and fails unless it is verified or accepted.

inputs:
  url:
    description: The address of Muster's gateway.
    required: true
  key:
    description: An agent's key. Never give a person's or an admin's, which could accept the work.
    required: true
  template:
    description: The template that holds the repository's policy.
    default: ${{ github.event.repository.name }}
  wait:
    description: How many seconds to wait for the verdict.
    default: "1800"
  token:
    description: A token that can read the repository.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    # Whoever opens a pull request chooses its title, so the values go through the environment.
    - name: Check with Muster
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/check.sh"
      env:
        MUSTER_URL: ${{ inputs.url }}
        MUSTER_AGENT_KEY: ${{ inputs.key }}
        TEMPLATE: ${{ inputs.template }}
        WAIT_SECONDS: ${{ inputs.wait }}
        READ_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}
        BASE_BRANCH: ${{ github.event.pull_request.base.ref || github.event.repository.default_branch }}
        TITLE: ${{ github.event.pull_request.title || github.ref_name }}
