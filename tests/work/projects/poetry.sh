# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    set_up_python
    printf '[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "company"\nurl = "%s/simple"\n' "$registry" >>pyproject.toml
    quietly poetry config keyring.enabled false
    quietly poetry config repositories.company "$registry/simple"
    quietly poetry config http-basic.company me "$token"
}

work() {
    quietly poetry install
    quietly poetry add "greet$round"
    poetry run python check.py
    commit "round $round"
}
