#!/usr/bin/env bash
# Mutation-test the checker with mutmut, in a copy under build/, and print the surviving mutants.
set -euo pipefail
cd "$(dirname "$0")/.."
rm -rf build/mutation && mkdir -p build/mutation
cp -r intervalns tests docs pyproject.toml build/mutation
cd build/mutation
sed -i '/^@cache$/d' intervalns/checker/*.py  # mutmut leaves decorated functions alone
cat >>pyproject.toml <<'TOML'

[tool.mutmut]
source_paths = ["intervalns"]
only_mutate = ["intervalns/checker/*"]
also_copy = ["docs"]
pytest_add_cli_args_test_selection = [
    "tests/checker", "tests/checker/test_float_rules.py", "tests/search/floats/test_emulation.py",
    "--deselect=tests/checker/test_corruption.py",
]
TOML
mutmut run --max-children "${JOBS:-1}" >run.log
mutmut results --all true | awk '{$1 = ""; print}' | sort | uniq -c
mutmut results | awk -F: '/survived/ {print $1}' | xargs -r -n1 mutmut show | grep -E '^(#|[-+] )'
