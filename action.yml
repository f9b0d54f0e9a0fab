name: arviz-audit
description: Annotate calls that lean on ArviZ's default interval, and text that misstates an interval.
branding:
  icon: bar-chart-2
  color: blue

inputs:
  paths:
    description: Files and folders to check, one to a line.
    default: .
  arviz:
    description: The ArviZ that the code runs on, such as 0.23 or 1. By default, from the config or the pins.
  select:
    description: Run only these rules, separated by commas.
  ignore:
    description: Leave out these rules, separated by commas.
  fail-on:
    description: Fail the job for any finding (warning), or only for errors (error).
  baseline:
    description: A baseline file. The findings that it accepts are hidden.

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.15"
        update-environment: false # later steps keep the job's own Python

    - name: Install arviz-audit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/arviz-audit"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/arviz-audit" install --quiet "$GITHUB_ACTION_PATH"

    - name: Check
      shell: bash
      env: # inputs reach the script as data, never as its text
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARVIZ: ${{ inputs.arviz }}
        INPUT_SELECT: ${{ inputs.select }}
        INPUT_IGNORE: ${{ inputs.ignore }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
      run: |
        arguments=()
        [ -z "$INPUT_ARVIZ" ] || arguments+=("--arviz=$INPUT_ARVIZ")
        [ -z "$INPUT_SELECT" ] || arguments+=("--select=$INPUT_SELECT")
        [ -z "$INPUT_IGNORE" ] || arguments+=("--ignore=$INPUT_IGNORE")
        [ -z "$INPUT_FAIL_ON" ] || arguments+=("--fail-on=$INPUT_FAIL_ON")
        [ -z "$INPUT_BASELINE" ] || arguments+=("--baseline=$INPUT_BASELINE")
        arguments+=(--)
        while IFS= read -r path; do
          [ -z "$path" ] || arguments+=("$path")
        done <<< "$INPUT_PATHS"

        PATH="$RUNNER_TEMP/arviz-audit/bin:$RUNNER_TEMP/arviz-audit/Scripts:$PATH"
        status=0
        arviz-audit check --format github "${arguments[@]}" || status=$?

        # If there is no report, the summary gets the error. Indented, nothing in it is read as Markdown.
        summary="$RUNNER_TEMP/arviz-audit.md"
        errors="$RUNNER_TEMP/arviz-audit.log"
        arviz-audit check --format markdown "${arguments[@]}" > "$summary" 2> "$errors" || true
        [ -s "$summary" ] || { printf '## arviz-audit check\n\n'; sed 's/^/    /' "$errors"; } > "$summary"
        cat "$summary" >> "$GITHUB_STEP_SUMMARY"
        exit "$status"
