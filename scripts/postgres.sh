# shellcheck shell=sh

# Prints a directory that holds Postgres's server and its client, or fails.
find_postgres() {
    for dir in \
        "$(pg_config --bindir 2>/dev/null)" \
        /usr/lib/postgresql/*/bin \
        /usr/pgsql-*/bin \
        /opt/homebrew/opt/postgresql*/bin \
        /usr/local/opt/postgresql*/bin \
        "$PWD/.tools/postgresql/bin"; do
        if [ -x "$dir/postgres" ] && [ -x "$dir/psql" ]; then
            echo "$dir"
            return 0
        fi
    done
    return 1
}
