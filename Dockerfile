# The builder needs Rust 1.95, a C compiler and CA certificates. The final image holds only
# thrice, the libraries that it links to and the certificates, so its base can be empty.
ARG BUILDER_IMAGE=docker.io/library/rust:1.95-slim-bookworm
ARG RUNTIME_IMAGE=scratch

FROM ${BUILDER_IMAGE} AS builder
WORKDIR /build

# The dependencies get a layer of their own, rebuilt only when the manifest changes.
COPY Cargo.toml Cargo.lock ./
RUN mkdir src \
 && touch src/lib.rs \
 && cargo build --release --locked \
 && rm -r src

COPY config config
COPY src src
RUN touch src/lib.rs && cargo build --release --locked

# Asking the binary for its libraries works on any architecture.
RUN install -D target/release/thrice /image/usr/local/bin/thrice \
 && mkdir /image/usr/lib /image/usr/lib64 \
 && ln -s usr/lib usr/lib64 /image \
 && for file in $(ldd target/release/thrice | grep -o '/[^ ]*') /etc/ssl/certs/ca-certificates.crt; do \
      mkdir -p "/image$(dirname "$file")" && cp -L "$file" "/image$file" || exit 1; \
    done \
 && echo 'hosts: files dns' > /image/etc/nsswitch.conf \
 && mkdir /empty

FROM ${RUNTIME_IMAGE}
COPY --from=builder /image /
COPY --from=builder --chown=65532:65532 /empty /data
ENV PATH=/usr/local/bin:/usr/bin:/bin \
    THRICE_DATA_DIR=/data \
    THRICE_STATUS__LISTEN=0.0.0.0:8080
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s --retries=2 CMD ["/usr/local/bin/thrice", "health"]
ENTRYPOINT ["/usr/local/bin/thrice"]
CMD ["run"]
