# Copy this to .github/workflows/muster.yml, and name your copy of Muster's repository in `uses`.
name: Muster

# With pull_request_target, a pull request cannot change this file's effect on itself.
on:
  pull_request_target:
    # The branch that the template follows.
    branches: [main]
  merge_group:

permissions:
  contents: read

concurrency:
  group: muster-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  muster:
    runs-on: ubuntu-latest
    timeout-minutes: 35
    steps:
      - uses: your-organisation/muster/integrations/github@main
        with:
          url: ${{ vars.MUSTER_URL }}
          key: ${{ secrets.MUSTER_AGENT_KEY }}
