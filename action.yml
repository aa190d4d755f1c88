name: Parsimony size budget
description: Holds a pull request to the size budget of its base branch, and writes the figures to the job summary.

inputs:
  base:
    description: The branch to compare with. By default, the pull request's base, or else the default branch.
    default: ""
  max-net:
    description: Net units for each language. By default, as the base's config has it.
    default: ""
  max-churn:
    description: Churn for each language. By default, as the base's config has it.
    default: ""
  max-total:
    description: Net units of all languages together. By default, as the base's config has it.
    default: ""
  python-version:
    description: The Python that measures, which must know the syntax of your Python code.
    default: "3.14"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install Parsimony
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I keeps Python from importing the pull request's files.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/parsimony"
        "$RUNNER_TEMP/parsimony/bin/python" -I -m pip install --quiet "${GITHUB_ACTION_PATH}[languages]"

    - id: base
      name: Fetch the base
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        head=$(git rev-parse HEAD)
        if [[ -z $BASE && $GITHUB_REF == refs/pull/*/merge && $head == "$GITHUB_SHA" ]]; then
          # GitHub merged the pull request into its base, which is the first parent.
          base='HEAD^1'
          git rev-parse --quiet --verify "$base" >/dev/null || git fetch --quiet --no-tags --depth=2 origin "$head"
        else
          branch=${BASE:-${GITHUB_BASE_REF:-$DEFAULT_BRANCH}}
          base="refs/remotes/origin/$branch"
          if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
            git fetch --quiet --no-tags --unshallow origin "+refs/heads/$branch:$base" "$head"
          elif ! git rev-parse --quiet --verify "$base" >/dev/null; then
            git fetch --quiet --no-tags origin "+refs/heads/$branch:$base"
          fi
        fi
        commit=$(git rev-parse --verify "$base")
        echo "commit=$commit" >>"$GITHUB_OUTPUT"

    - id: measure
      name: Measure the change
      shell: bash
      env:
        BASE: ${{ steps.base.outputs.commit }}
        MAX_NET: ${{ inputs.max-net }}
        MAX_CHURN: ${{ inputs.max-churn }}
        MAX_TOTAL: ${{ inputs.max-total }}
      run: |
        parsimony="$RUNNER_TEMP/parsimony/bin/parsimony"
        scripts=$(git diff --name-only "$BASE...HEAD" -- ':(icase)*.[jt]s' ':(icase)*.[jt]sx' ':(icase)*.[cm][jt]s')
        [[ -z $scripts ]] || "$parsimony" setup typescript
        "$parsimony" measure --base "$BASE" --require-budget --format markdown \
          ${MAX_NET:+"--max-net=$MAX_NET"} ${MAX_CHURN:+"--max-churn=$MAX_CHURN"} ${MAX_TOTAL:+"--max-total=$MAX_TOTAL"} |
          tee -a "$GITHUB_STEP_SUMMARY"
