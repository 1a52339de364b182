# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    set_up_node
    printf 'registry "%s/npm/"\ndisable-self-update-check true\n' "$registry" >~/.yarnrc
}

work() {
    work_with_node 'yarn install' 'yarn add' 'yarn run --silent'
}
