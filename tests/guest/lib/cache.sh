# shellcheck shell=bash
# Folders that are slow to make, kept under a name that a hash of their inputs decides.

cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/licol-tests

# cached KIND INPUTS BUILDER [ARG...]
# Prints the entry's path. If it is missing, BUILDER first fills it as its working directory.
cached() {
    local kind=$1 key entry
    key=$(sha256sum <<<"$2")
    entry=$cache_dir/guest-$kind-${key:0:16}
    shift 2
    [[ -d $entry ]] || build_entry "$kind" "$entry" "$@" >&2
    touch "$entry"
    echo "$entry"
}

build_entry() (
    local kind=$1 entry=$2
    shift 2
    mkdir -p "$cache_dir"
    exec 9>"$cache_dir/guest.lock"
    flock 9
    [[ ! -d $entry ]] || exit 0

    # Under the lock, a partial entry can only be what a killed build left.
    find "$cache_dir" -mindepth 1 -maxdepth 1 -type d \
        \( -name 'guest-partial.*' -o -name "guest-$kind-*" -mtime +14 \) -exec rm -rf {} +

    say "building $entry"
    partial=$(mktemp -d "$cache_dir/guest-partial.XXXXXX")
    trap 'status=$?; rm -rf "$partial"; ((status == 0)) || die "could not build $entry"' EXIT
    cd "$partial" || exit
    "$@"
    mv -T "$partial" "$entry"
)

# Describes the names and contents of the given files and trees, wherever the checkout is.
fingerprint() (
    cd "${guest_dir:?}" || exit
    find "$@" -type f -exec sha256sum {} + | LC_ALL=C sort
)
