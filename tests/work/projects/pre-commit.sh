# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    git init -q "$SERVED/hooks"
    (
        cd "$SERVED/hooks" || exit
        echo '- {id: mend, name: mend, entry: mend, language: script, verbose: true}' >.pre-commit-hooks.yaml
        printf '#!/bin/sh\necho the hook has run\n' >mend
        chmod +x mend
        commit hooks
        git tag v1
    )
    echo 'repos: [{repo: "https://web.test/git/hooks", rev: v1, hooks: [{id: mend}]}]' >.pre-commit-config.yaml
}

work() {
    quietly pre-commit install
    echo "$round" >file
    commit "round $round" 2>&1 | grep 'has run'
}
