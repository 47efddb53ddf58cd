#!/bin/sh
# Builds deploy/Dockerfile in the working directory, with no network, and makes a container of it
# named "it". The stage that compiles is given a finished binary instead, and the other stages a
# base made of this machine's tools.
#
# Usage: build_image.sh MUSTER_BINARY DEPLOY_DIR

# shellcheck disable=SC2086 # Lists of files and flags are split on purpose.
set -eu
binary=$1
deploy=$2

buildah="buildah --root $PWD/store --runroot $PWD/run --storage-driver vfs"
limits='--ulimit nofile=1024:1024 --ulimit nproc=4096:4096'
policy='--signature-policy policy.json'
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >policy.json

mkdir -p base/tmp built
programs=$(for name in sh bash cp grep ldd; do which $name; done)
libraries=$(ldd /bin/sh $programs "$binary" 2>/dev/null | grep -v '^/' | grep -o '/[^ ]*' | sort -u)
cp --parents -L /bin/sh /bin/bash $programs $libraries /etc/ssl/certs/ca-certificates.crt base \
    2>/dev/null
strip -o built/muster "$binary"

base=$($buildah from $policy scratch)
$buildah copy "$base" base /
$buildah commit $policy "$base" localhost/base

$buildah build $policy $limits \
    --pull=never \
    --isolation chroot \
    --build-arg BUILD_BASE=localhost/base \
    --build-context build=built \
    --tag localhost/muster \
    --file "$deploy/Dockerfile" \
    "$deploy"
$buildah from $policy $limits --name it localhost/muster
