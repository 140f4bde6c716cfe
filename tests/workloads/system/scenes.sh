# System programs at their usual work: `scenes.sh NAME`, in new namespaces of every kind.
# Only the programs after $TRACED are traced. Nothing here lists what the machine itself has.
set -eu

links() {
    ip link set lo up
    $1 ip link add near type veth peer name far
    $1 ip link add span type bridge
    $1 ip link set far master span up
    $1 ip link set near address 02:00:00:00:00:01 mtu 1400 alias door up
    $1 ip address add 10.1.0.1/24 broadcast + dev near label near:one
    $1 ip address add 2001:db8::1/64 dev near nodad valid_lft 600 preferred_lft 300
}

scene_ip() {
    links "$TRACED"
    $TRACED ip route add 10.2.0.0/16 via 10.1.0.2 metric 7 mtu 1300
    $TRACED ip route add 10.3.0.0/16 nexthop via 10.1.0.2 weight 2 nexthop via 10.1.0.3
    $TRACED ip -6 route add 2001:db8:1::/48 via 2001:db8::2
    $TRACED ip neighbour add 10.1.0.2 lladdr 02:00:00:00:00:02 dev near
    $TRACED ip rule add from 10.1.0.0/24 fwmark 5 table 100 || true # the kernel may lack rules
    $TRACED ip link add tunnel type vxlan id 42 remote 10.1.0.2 dstport 4789 || true
    for what in "-details -statistics link" address "route show table all" neighbour rule netconf \
        "route get 10.2.3.4" ntable addrlabel tcp_metrics; do
        $TRACED ip $what || true
    done
    $TRACED ip link add nothing type no_such_kind || true
    $TRACED ip route add 10.9.0.0/16 via 10.8.0.1 || true
    $TRACED ip link delete near
}

scene_ss() {
    ip link set lo up
    $PYTHON -c '
import socket, subprocess, sys
listener = socket.create_server(("127.0.0.1", 8080))
kept = [socket.create_connection(("127.0.0.1", 8080)), listener.accept(), *socket.socketpair()]
for family, kind, address in (
    (socket.AF_INET6, socket.SOCK_DGRAM, ("::1", 53)),
    (socket.AF_UNIX, socket.SOCK_DGRAM, "door"),
    (socket.AF_PACKET, socket.SOCK_RAW, ("lo", 0x806)),
):
    kept.append(socket.socket(family, kind))
    kept[-1].bind(address)
for options in "-tanie", "-uanm", "-xanem", "-0an", "-an -f netlink", "-tn sport = :8080":
    subprocess.run([*sys.argv[1:], "ss", *options.split()], check=True)
' $TRACED
}

scene_tc() {
    links ""
    $TRACED tc qdisc add dev near root handle 1: htb default 10
    $TRACED tc class add dev near parent 1: classid 1:10 htb rate 1mbit
    $TRACED tc qdisc add dev near parent 1:10 pfifo limit 50
    $TRACED tc filter add dev near parent 1: protocol ip u32 match ip dport 80 0xffff flowid 1:10
    $TRACED tc qdisc add dev far root tbf rate 1mbit burst 32k latency 50ms
    $TRACED tc qdisc add dev far root no_such_kind || true
    for what in "-s qdisc" "-s class show dev near" "filter show dev near"; do
        $TRACED tc $what
    done
}

scene_unshare() {
    $TRACED unshare --user --map-root-user --net --uts --ipc --cgroup true
    $TRACED unshare --pid --fork --kill-child --mount-proc --propagation slave true
    $TRACED unshare --user --map-user 7 --map-group 7 --keep-caps --time --boottime 9 --fork true
}

scene_mount() {
    mkdir one two
    $TRACED mount -n -t tmpfs -o size=1m,nosuid,noatime scratch one
    $TRACED mount -n --bind -o ro one two
    $TRACED mount -n --make-rshared one
    $TRACED mount -n -o remount,noexec one
    $TRACED umount -n --lazy two
}

scene_losetup() {
    truncate -s 8M disk
    device=$($TRACED losetup --find --show --offset 4096 --sizelimit 4M --read-only disk)
    trap 'losetup --detach $device' EXIT
    $TRACED losetup "$device"
    $TRACED losetup --set-capacity "$device"
    $TRACED losetup --sector-size 1024 "$device"
    $TRACED blockdev --getsize64 --getss --getpbsz --getbsz --getro --getra --getiomin "$device"
    trap - EXIT
    $TRACED losetup --detach "$device"
}

scene_bwrap() {
    # Refuses getppid, and allows the rest.
    printf '\040\0\0\0\0\0\0\0\025\0\0\1\156\0\0\0\6\0\0\0\1\0\5\0\6\0\0\0\0\0\377\177' >policy
    $TRACED bwrap --unshare-all --new-session --hostname box --cap-drop ALL \
        --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev \
        --tmpfs /tmp --seccomp 7 /usr/bin/true 7<policy
}

scene_keyctl() {
    $TRACED keyctl session - sh -ec '
        ring=$(keyctl newring ours @s)
        key=$(keyctl add user name words $ring)
        keyctl describe $key
        keyctl update $key other
        keyctl print $key
        keyctl setperm $key 0x3f3f0000
        keyctl timeout $key 100
        keyctl chgrp $key 0
        keyctl search @s user name
        keyctl request user name
        keyctl link $key @s
        keyctl show
        keyctl security $key || true
        keyctl supports
        keyctl move $key $ring @s || true
        keyctl restrict_keyring $ring
        keyctl revoke $key
        keyctl clear $ring
        keyctl invalidate $ring'
}

scene_bpftool() {
    mkdir pins
    mount -t bpf none pins
    $TRACED bpftool map create pins/table type hash key 4 value 8 entries 16 name table flags 1
    table="pinned pins/table"
    $TRACED bpftool map update $table key 1 0 0 0 value 2 0 0 0 0 0 0 0 noexist
    $TRACED bpftool map lookup $table key 1 0 0 0
    $TRACED bpftool map dump $table
    $TRACED bpftool map show $table
    $TRACED bpftool map delete $table key 1 0 0 0
    $TRACED bpftool map freeze $table
    links ""
    $TRACED bpftool net show dev near
}

scene_stty() {
    script -qec "$TRACED stty -a; $TRACED stty raw -echo 9600 rows 30 cols 90 intr ^X tab2 cr1
        $TRACED stty sane; $TRACED stty size" /dev/null
}

scene_ping() {
    ip link set lo up
    $TRACED ping -n -c 2 -i 0.01 -t 9 -Q 16 -M do 127.0.0.1
    $TRACED ping -n -c 1 -I lo -m 3 ::1
    echo "0 0" >/proc/sys/net/ipv4/ping_group_range
    $TRACED ping -n -c 1 -R 127.0.0.1
    links ""
    ip neighbour add 10.1.0.9 lladdr 02:00:00:00:00:09 dev near
    $TRACED ping -n -c 1 -W 0.1 -s 1450 -M do 10.1.0.9 || true
}

scene_fio() {
    $TRACED fio --name=job --filename=data --size=256k --ioengine=libaio --rw=randrw --iodepth=8 \
        --iodepth_batch_submit=4 --fsync=16 --disk_util=0 --output=/dev/null
}

"scene_$1"
