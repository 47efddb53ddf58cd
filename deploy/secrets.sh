#!/bin/sh
# Generates an installation's secrets, into a file that only you can read. It never replaces one.
set -eu
here="$(dirname "$0")"

random() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }

own_stores() {
    postgres="$(random)" redis="$(random)"
    MUSTER_DATABASE_URL="postgres://muster:$postgres@postgres:5432/muster"
    MUSTER_MIGRATION_URL="$MUSTER_DATABASE_URL"
    MUSTER_REDIS_URL="redis://:$redis@redis:6379"
}

postgres='' redis=''
case "${1:-}" in
trial) file="$here/k8s/trial/secrets.env" && own_stores ;;
compose) file="$here/.env" && own_stores ;;
managed)
    file="$here/k8s/managed/secrets.env"
    : "${MUSTER_DATABASE_URL:?set it to the URL of your Postgres}" "${MUSTER_REDIS_URL:?set it to the URL of your Redis}"
    ;;
*) echo "Usage: $0 trial | managed | compose" >&2 && exit 1 ;;
esac

if [ -e "$file" ]; then
    echo "$file exists. New secrets would lock you out of what is stored; remove it first if you mean that." >&2
    exit 1
fi
umask 077
{
    for name in ADMIN_KEY SERVICE_KEY RUNNER_KEY SIGNING_SECRET; do echo "MUSTER_$name=$(random)"; done
    printf '%s\n' "MUSTER_DATABASE_URL=$MUSTER_DATABASE_URL" "MUSTER_REDIS_URL=$MUSTER_REDIS_URL" \
        "MUSTER_MIGRATION_URL=${MUSTER_MIGRATION_URL:-$MUSTER_DATABASE_URL}"
    [ -z "$postgres" ] || printf '%s\n' "POSTGRES_PASSWORD=$postgres" "REDIS_PASSWORD=$redis"
} >"$file"
echo "Wrote $file. Back it up: receipts are signed with a secret that is nowhere else."
