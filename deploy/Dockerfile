# From the repository's root:
#   docker build -f deploy/Dockerfile -t muster:0.1.0 .
#   docker build -f deploy/Dockerfile -t muster-runner:0.1.0 --target runner .
ARG BUILD_BASE=rust:1.95-bookworm
ARG RUNNER_BASE=debian:bookworm-slim

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/src/target \
    cargo build --release --locked --package muster && cp target/release/muster /muster

# The program, the libraries that it loads, and the public authorities' certificates.
FROM ${BUILD_BASE} AS files
COPY --from=build /muster /files/usr/local/bin/muster
RUN cp --parents --dereference \
    $(ldd /files/usr/local/bin/muster | grep -v '^/files' | grep -o '/[^ ]*') \
    /etc/ssl/certs/ca-certificates.crt /files

FROM ${RUNNER_BASE} AS runner
RUN apt-get update && \
    apt-get install -y --no-install-recommends bubblewrap ca-certificates git openssh-client && \
    rm -rf /var/lib/apt/lists/* && \
    useradd --uid 65532 --user-group --home-dir /data muster && \
    install -d -o muster -g muster /data /opt/muster && \
    install -d -o root -g muster -m 0770 /shared
COPY --from=build /muster /usr/local/bin/muster
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/muster"]
CMD ["runner", "--dir", "/data/runner"]

FROM scratch AS muster
COPY --from=files /files /
USER 65532:65532
EXPOSE 8080 9090 50051
ENTRYPOINT ["/usr/local/bin/muster"]
