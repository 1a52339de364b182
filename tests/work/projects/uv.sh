# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    local python
    set_up_python
    # A copy of Debian's stands in for the Python that uv downloads.
    python=~/.local/share/uv/python/cpython-$(/usr/bin/python3 -V | cut -d' ' -f2)-linux-$(uname -m)-gnu
    mkdir -p "$python/bin" ~/.config/uv
    cp "$(realpath /usr/bin/python3)" "$python/bin/"
    ln -s "$(basename "$(realpath /usr/bin/python3)")" "$python/bin/python3"
    printf '[[index]]\nurl = "%s/simple"\ndefault = true\n' "$registry" >~/.config/uv/uv.toml
    echo "machine web.test login me password $token" >~/.netrc
    quietly uv venv --python "$python/bin/python3"
    quietly uv tool install --python "$python/bin/python3" greet1
    touch .venv/of-the-user
}

work() {
    quietly uv add "greet$round"
    uv run --quiet check.py
    greet1
    ls .venv/of-the-user
    commit "round $round"
}
