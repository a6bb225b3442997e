# The harness is the base branch's. Of the pull request, only packs and entries are read, as data.
name: Entries and packs

on:
  pull_request:
    paths: [submissions/**, domains/**, ledger.json]

permissions:
  contents: read

concurrency:
  group: entries-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.base_ref }}
          path: base
          persist-credentials: false

      # The merge commit, with its first parent to compare it with.
      - uses: actions/checkout@v5
        with:
          path: pull
          fetch-depth: 2
          persist-credentials: false

      - name: Accept only plain data files
        id: data
        run: |
          git -C pull diff -z --raw --no-renames --diff-filter=d HEAD^1 HEAD -- domains submissions > changes
          shopt -s extglob
          refused=0
          while IFS= read -r -d '' change && IFS= read -r -d '' file; do
            read -r _ mode _ <<< "$change"
            case "$mode $file" in
              100???\ *.@(csv|gz|json|jsonl|lock|md|npy|npz|safetensors|toml|txt)) ;;
              *) printf 'Not a plain data file: %q\n' "$file"; refused=1 ;;
            esac
          done < changes
          exit "$refused"

      - name: Leave the ledger to the maintainers
        id: ledger
        env:
          AUTHOR: ${{ github.event.pull_request.author_association }}
        run: |
          case "$AUTHOR" in OWNER | MEMBER | COLLABORATOR) exit 0 ;; esac
          if ! git -C pull diff --quiet HEAD^1 HEAD -- ledger.json; then
            echo "Only a maintainer may change ledger.json. Take it out of the pull request."
            exit 1
          fi

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Install the base branch's harness
        run: python -m pip install --quiet --constraint base/constraints.txt ./base

      - name: Check the packs and entries that changed
        id: check
        run: |
          git -C pull diff -z --name-only --no-renames HEAD^1 HEAD -- domains submissions > changes
          changed_packs=() changed_entries=()
          while IFS= read -r -d '' file; do
            IFS=/ read -r -d '' _ pack entry _ < <(printf '%s\0' "$file")
            case "$file" in
              submissions/*/*/*) changed_entries+=("pull/submissions/$pack/$entry") ;;
              */README.md) ;;
              submissions/*) changed_entries+=("pull/$file") ;;
              domains/*/*)
                changed_packs+=("pull/domains/$pack")
                changed_entries+=("pull/submissions/$pack") ;;
            esac
          done < changes
          existing() {
            for path; do if [[ -e $path ]]; then printf '%s\0' "$path"; fi; done | sort -zu
          }
          mapfile -d '' packs < <(existing "${changed_packs[@]}")
          mapfile -d '' entries < <(existing "${changed_entries[@]}")

          # A stranger's text in the log must not be taken for a command to the runner.
          echo "::stop-commands::$(python -c 'import secrets; print(secrets.token_hex())')"
          failed=0 options=()
          for pack in "${packs[@]}"; do
            harness pack check "$pack" || failed=1
          done
          # All of them, so that a new pack can't take another's name.
          shopt -s nullglob
          for settings in pull/domains/*/pack.toml; do
            options+=(--pack "${settings%/pack.toml}")
          done
          if (( ${#entries[@]} )); then
            harness verify --replay "${options[@]}" "${entries[@]}" || failed=1
          fi
          exit "$failed"
