#!/bin/bash
# scenes.sh SCENE: servers and their clients. Run it in network and mount namespaces of its own, in
# a directory that it may fill.
set -eu
here=$(dirname "$0")
ip link set lo up
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT

listening() {
    until grep -q ":$(printf %04X "$1") 00000000:0000" /proc/net/tcp /proc/net/udp; do sleep 0.05; done
}

web() {
    cp "$here/nginx.conf" .
    seq 100000 >large.txt
    echo hello >small.txt
    /usr/bin/python3 "$here/upstream.py" &
    nginx -p . -c nginx.conf -e error.log &
    listening 8000
    listening 8443
}

get() { curl -sk "$@" >/dev/null; }

http() {
    web
    get 'http://127.0.0.1:8080/{small.txt,large.txt,missing,quick}?[1-5]'
    get -I http://127.0.0.1:8080/large.txt
    get --data-binary @large.txt http://127.0.0.1:8080/small.txt
    for page in small.txt large.txt missing; do
        get --http2-prior-knowledge "http://127.0.0.1:8081/$page"
    done
    get http://127.0.0.1:8080/drip
}

dead_upstream() {
    web
    get 'http://127.0.0.1:8080/{quick,dead}'
}

https() {
    web
    secret=(-H 'Authorization: Bearer Zq9Xw7Jv5Kk3' -H 'Cookie: a=Zq9Xw7Jv5Kk3')
    get "${secret[@]}" --http1.1 'https://127.0.0.1:8443/{slow,small.txt}'
    get "${secret[@]}" --parallel 'https://127.0.0.1:8443/{quick,missing,small.txt}?h2'
    /usr/bin/python3 "$here/fetch.py" ssl /small.txt?ssl
    /usr/bin/python3 "$here/fetch.py" asyncio /small.txt?asyncio
    node -e 'require("https").get("https://127.0.0.1:8443/small.txt?node",
        {rejectUnauthorized: false}, reply => reply.resume())'
}

redis() {
    redis-server --bind 127.0.0.1 --save '' >/dev/null &
    listening 6379
    redis-benchmark -n 320 -c 5 -P 16 -t set,get,ping >/dev/null
    printf 'set a x\nincr a\nblpop queue 0.5\ninfo commandstats\n' | redis-cli >stats.txt
}

postgres() {
    programs=$(ls -d /usr/lib/postgresql/*/bin | tail -1)
    nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    "${nobody[@]}" "$programs/postgres" -D data -F -k '' -h 127.0.0.1 -c log_statement=all \
        2>postgres.log &
    export PGHOST=127.0.0.1 PGUSER=nobody PGDATABASE=postgres PATH=$programs:$PATH
    until pg_isready -q; do sleep 0.05; done
    psql -qc 'create table stock as select 1 as id, 0 as n'
    echo 'select n from stock where id = 1' >bench.sql
    for mode in simple extended prepared; do
        pgbench -nf bench.sql -c 2 -t 10 -M $mode >/dev/null
    done
    psql -qc 'select nothing' 2>/dev/null || true
    (echo 'begin; update stock set n = 1; \! touch locked' && sleep 30) | psql -q &
    until [ -e locked ]; do sleep 0.05; done
    timeout -s KILL 1.5 psql -qc 'update stock set n = 2 where id = 1' || true
    kill -QUIT "$(head -1 data/postmaster.pid)"
    kill $(cat /proc/$$/task/$$/children) 2>/dev/null || true
}

dns() {
    printf 'nameserver 127.0.0.1\noptions timeout:1 attempts:1\n' >resolv.conf
    mount --bind resolv.conf /etc/resolv.conf
    # It passes dead.test on to a socket that never answers.
    /usr/bin/python3 -c 'import socket, time
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("127.0.0.1", 5300)); time.sleep(600)' &
    dnsmasq -k -u root -x '' -C /dev/null -R -h -z -a 127.0.0.1 -q -8 "$PWD/dns.log" \
        --local=/test/ --host-record=shop.test,10.0.0.7 --server=/dead.test/127.0.0.1#5300 &
    listening 53
    listening 5300
    for name in shop.test gone.test shop.test dead.test; do
        /usr/bin/python3 -c "import socket; socket.getaddrinfo('$name.', 80)" 2>/dev/null || true
    done
}

"$1"
