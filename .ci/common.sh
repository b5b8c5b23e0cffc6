# What the scripts in this folder share. Each of them sets $scratch, a folder of its own.

stage() { printf '\n== %s (after %s s)\n' "$1" "$SECONDS"; }

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# Installs the Debian packages that are named, and the database servers.
install_programs() {
    local missing=("$@") as_root=()
    compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null || missing+=(postgresql)
    [ -x /usr/sbin/mariadbd ] || missing+=(mariadb-server)
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Runs a command beside a scratch server, which ends with it.
with_postgres() {
    pg_virtualenv -t bash -c \
        'TEXTMARGIN_POSTGRES=postgresql://$PGUSER:$PGPASSWORD@$PGHOST:$PGPORT/$PGDATABASE exec "$@"' \
        - "$@"
}

# A scratch server on a free port of this machine. It is a job of the script, which must end it.
start_mariadb() {
    local port password=$RANDOM$RANDOM$RANDOM socket=$scratch/mariadb.sock
    port=$(free_port)
    local own=(--no-defaults --datadir="$scratch/mariadb" --innodb-log-file-size=8M)
    mariadb-install-db "${own[@]}" --auth-root-socket-user="$(id -un)" >/dev/null
    /usr/sbin/mariadbd "${own[@]}" --user="$(id -un)" --socket="$socket" \
        --bind-address=127.0.0.1 --port="$port" 2>"$scratch/mariadb.log" &
    local client=(--no-defaults --socket="$socket" --user="$(id -un)")
    mariadb-admin "${client[@]}" --wait=12 --silent ping ||
        { cat "$scratch/mariadb.log"; return 1; }
    mariadb "${client[@]}" --execute \
        "GRANT ALL ON *.* TO tester@'127.0.0.1' IDENTIFIED BY '$password' WITH GRANT OPTION"
    export TEXTMARGIN_MARIADB="mysql://tester:$password@127.0.0.1:$port/"
}
