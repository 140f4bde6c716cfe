# Sourced by the scripts that need packages of another Debian suite or architecture. They come from
# this machine's mirror, through apt with state of its own: nothing here is installed or changed.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ptrace-tui
project=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

# use_suite SUITE ARCHITECTURE: what the functions below fetch from.
use_suite() {
    local state=$cache/apt/$1-$2 mirror
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [ "$mirror" ] || { echo "apt knows no Debian mirror; run apt-get update on Debian" >&2 && exit 1; }
    mkdir -p "$state"/{lists,archives}/partial && : >"$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$state/list"
    archives=$state/archives
    apt=(-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o APT::Sandbox::User=root
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "Dir::Etc::sourcelist=$state/list" -o Dir::Etc::sourceparts=-)
    apt-get "${apt[@]}" -qq update
}

# once DIRECTORY COMMAND...: fills the directory by running the command there, unless that is done.
once() {
    local directory=$1 && shift
    [ "$(cat "$directory/ready" 2>/dev/null)" != "$*" ] || return 0
    rm -rf "$directory" && mkdir -p "$directory"
    (
        cd "$directory"
        "$@"
    )
    echo "$*" >"$directory/ready"
}

# unpack DIRECTORY FILE...: the packages' files, with none of their scripts run.
unpack() {
    local directory=$1 package && shift
    mkdir -p "$directory"
    for package; do
        dpkg --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$directory"
    done
}

# fetch_packages SUITE ARCHITECTURE PACKAGE...: their .deb files, without what they depend on.
fetch_packages() {
    use_suite "$1" "$2"
    apt-get "${apt[@]}" -qq download "${@:3}"
}

# fetch_kernel SUITE ARCHITECTURE FLAVOUR: the .deb files of its image and modules.
fetch_kernel() {
    use_suite "$1" "$2"
    apt-get "${apt[@]}" --simulate install --no-install-recommends "linux-image-$3" |
        awk '$1 == "Inst" && $2 ~ /^linux-(base|binary|image|modules)-[0-9]/ { print $2 }' |
        xargs apt-get "${apt[@]}" -qq download
}

# unpack_kernel DIRECTORY: makes boot/ and lib/modules/ of the .deb files there.
unpack_kernel() {
    unpack . "$1"/*.deb
    [ -e lib ] || ln -s usr/lib lib
    local release
    release=$(ls lib/modules)
    [ -e boot ] || { mkdir boot && mv "lib/modules/$release/vmlinuz" "boot/vmlinuz-$release"; }
    depmod -b . "$release"
}

# fingerprint DIRECTORY: a short name for the .deb files there.
fingerprint() { cat "$1"/*.deb | sha256sum | cut -c-12; }

# fetch_root SUITE ARCHITECTURE MACHINE REQUIREMENT...: root/, a system that can run the live tests
# of a checkout at /project.
fetch_root() {
    local machine=$3 requirements=("${@:4}")
    local packages=(base-passwd bash busybox-static coreutils dash g++ python3 python3-bpfcc util-linux)
    [ "$machine" != x86_64 ] || packages+=(gcc-multilib)
    use_suite "$1" "$2"
    apt-get "${apt[@]}" clean
    apt-get "${apt[@]}" -qq install -y --download-only --no-install-recommends "${packages[@]}"
    mkdir -p root/{dev,proc,project,root,sys,tmp,var/{cache,tmp},usr/{bin,sbin,lib,lib32,lib64}}
    ln -s usr/{bin,sbin,lib,lib32,lib64} root/
    unpack root "$archives"/*.deb
    apt-get "${apt[@]}" clean
    [ "$machine" != x86_64 ] || ln -sf ../lib32/ld-linux.so.2 root/usr/lib/ # as an install script would
    cp root/usr/share/base-passwd/passwd.master root/etc/passwd
    cp root/usr/share/base-passwd/group.master root/etc/group

    local python
    python=$(readlink root/usr/bin/python3)
    local target=root/usr/local/lib/$python/dist-packages
    "$project/.venv/bin/python" -m pip install -q --disable-pip-version-check --no-warn-conflicts \
        --only-binary :all: --no-compile --target "$target" --python-version "${python#python}" \
        --platform "manylinux_2_28_$machine" --platform "manylinux2014_$machine" "${requirements[@]}"
    echo /project/app >"$target/ptrace_tui.pth"
}

# What the product and the live tests import, one a line.
requirements() {
    "$project/.venv/bin/python" -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' <"$project/pyproject.toml"
    printf '%s\n' hypothesis pytest pytest-asyncio pytest-timeout
}
