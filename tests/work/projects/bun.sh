# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    set_up_node
}

work() {
    work_with_node 'bun install' 'bun add' 'bun run --silent'
}
