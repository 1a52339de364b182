# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    set_up_node
    echo 'auto-install-peers=true' >.npmrc
}

work() {
    work_with_node 'pnpm install' 'pnpm add' 'pnpm run --silent'
}
