# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    set_up_python
    mkdir -p ~/.config/pip
    printf '[global]\nindex-url = https://me:%s@%s/simple\n' "$token" "${registry#https://}" >~/.config/pip/pip.conf
    /usr/bin/python3 -m venv .venv
}

work() {
    echo "greet$round" >>requirements.txt
    quietly .venv/bin/pip install -r requirements.txt
    .venv/bin/python -m compileall -q check.py
    .venv/bin/python check.py
    commit "round $round"
}
