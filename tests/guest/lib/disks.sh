# shellcheck shell=bash
# The guest's disk images. fakeroot gives their files the right owners without privileges.

# cached_root_disk ROOTFS KERNEL
cached_root_disk() {
    cached disk "${1##*/} ${2##*/} $(fingerprint files lib/disks.sh)" make_root_disk "$1" "$2"
}

make_root_disk() {
    fakeroot bash -eu -o pipefail -s "$1" "$2" "${guest_dir:?}" <<'SCRIPT'
mkdir tree
# The apt settings are the host's and may hold a proxy's password.
tar -C tree -xpf "$1/rootfs.tar" --numeric-owner --exclude='./dev/*' --exclude=./etc/apt
cp -r "$2/lib/modules" tree/usr/lib/
rm -f tree/etc/{hostname,machine-id,resolv.conf}
tar -C "$3/files" -c --owner=0 --group=0 --mode=u=rwX,go=rX . | tar -C tree -xp
truncate -s 4G root.img
mke2fs -q -t ext4 -O ^has_journal -E lazy_itable_init=0 -d tree root.img
rm -rf tree
SCRIPT
}

# make_payload_disk SCRATCH BUILD_DIR COMMAND [ARG...]
make_payload_disk() {
    local tree=$1/payload image=$1/payload.img build_dir=$2 folder mebibytes
    shift 2
    mkdir "$tree"
    for folder in bin libexec test-bin; do
        [[ ! -d $build_dir/$folder ]] || cp -RL "$build_dir/$folder" "$tree/"
    done
    printf '%s\0' "$@" >"$tree/.command"
    chmod -R u=rwX,go=rX "$tree"
    mebibytes=$(du -sm --apparent-size "$tree" | cut -f 1)
    truncate -s "$((mebibytes * 5 / 4 + 64))M" "$image"
    fakeroot mke2fs -q -t ext4 -O ^has_journal -E lazy_itable_init=0 -d "$tree" "$image"
}
