# shellcheck shell=bash disable=SC2154
# Builds the images that the suites need. All but this checkout's are kept for the next run.

# Debian with systemd, a C compiler, this machine's Rust and the crates of both releases.
build_base_image() {
  local root=$work/base
  debootstrap --variant=minbase --include=gcc,libc6-dev,ca-certificates,systemd,procps \
    bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
  tar -C "$(rustc --print sysroot)" -c bin lib | tar -C "$root/usr/local" -x
  mkdir "$root/.cargo"
  cargo vendor --locked --sync "$work/previous/Cargo.toml" "$root/vendor" 2>/dev/null |
    sed "s|$root||" >"$root/.cargo/config.toml"
  tar -C "$root" -c . | podman import --quiet --change ENV=PATH=/usr/local/bin:/usr/bin - "$1"
  rm -r "$root"
}

build_images() {
  step "the images"
  cargo build --quiet --locked --features lab
  mkdir "$work/previous"
  git archive "$previous_release" | tar -C "$work/previous" -x
  base_image=localhost/thrice-base:$(cat Cargo.lock <(rustc -V) | cksum | cut -d' ' -f1)
  podman image exists "$base_image" || build_base_image "$base_image"

  previous_image=localhost/thrice-release:$previous_release
  podman image exists "$previous_image" || build_image "$work/previous" "$previous_image"
  current_image=localhost/thrice-release:current
  build_image . "$current_image"
}

# build_image FOLDER NAME
build_image() {
  podman build --quiet --format docker --network none --build-arg "BUILDER_IMAGE=$base_image" \
    --tag "$2" "$1"
}

# binary_of IMAGE FILE
binary_of() {
  podman create --name thrice-test-copy "$1" >/dev/null
  podman cp thrice-test-copy:/usr/local/bin/thrice "$2"
  podman rm --volumes thrice-test-copy >/dev/null
}
