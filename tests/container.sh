#!/usr/bin/env bash
# Builds the Dockerfile, plays a game from inside the image, and checks its size, its user,
# the health command, pausing and SIGTERM.
#
# The image has no `thrice standin`, so that is built here, with the feature `lab`.
#
# It uses Docker if a daemon answers. Otherwise it needs root, buildah and debootstrap, and
# makes a builder image from Debian and this machine's Rust, so no registry is involved.
# Set BUILDER_IMAGE to use another builder, or DEBIAN_MIRROR for another mirror.
set -euo pipefail
cd "$(dirname "$0")/.."

image=localhost/thrice-test
token=container-test-token
work=$(mktemp -d)
containers=()
standin=

fail() { echo "FAILED: $*" >&2; cat "$work"/*.log >&2 || true; exit 1; }

eventually() {
  local what=$1; shift
  for _ in $(seq 600); do "$@" >/dev/null 2>&1 && return; sleep 0.1; done
  fail "$what"
}

if docker info >/dev/null 2>&1; then
  build() { docker build ${BUILDER_IMAGE:+--build-arg "BUILDER_IMAGE=$BUILDER_IMAGE"} -t $image .; }
  inspect() { docker image inspect --format '{{json .Config}}' $image; }
  image_bytes() { local id; id=$(docker create $image); docker export "$id" | wc -c; docker rm -v "$id" >/dev/null; }
  prepare() { docker volume create thrice-test >/dev/null; }
  # inside NAME ARGUMENTS...: runs thrice in a new container, with a read-only root.
  inside() { docker run --rm --name "thrice-test-$1" --network host --read-only -v thrice-test:/data "${variables[@]}" $image "${@:2}"; }
  pid_of() { docker inspect --format '{{.State.Pid}}' "thrice-test-$1"; }
  terminate() { docker kill --signal TERM "thrice-test-$1" >/dev/null; }
  clean() { docker rm -f thrice-test-bot; docker volume rm thrice-test; }
else
  export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker

  make_builder() {
    local root=$work/builder container
    debootstrap --variant=minbase --include=gcc,libc6-dev,ca-certificates bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
    tar -C "$(rustc --print sysroot)" -c bin lib | tar -C "$root/usr/local" -x
    # The crates come from this machine too, so the build needs no network.
    mkdir "$root/.cargo"
    cargo vendor --locked "$root/vendor" 2>/dev/null | sed "s|$root||" >"$root/.cargo/config.toml"
    container=$(buildah from scratch)
    buildah add --quiet "$container" "$root" / >/dev/null
    buildah config --env PATH=/usr/local/bin:/usr/bin:/bin "$container"
    buildah commit --quiet --rm "$container" "$1" >/dev/null
  }
  build() {
    local builder=${BUILDER_IMAGE:-localhost/thrice-builder:$(cat Cargo.lock <(rustc -V) | cksum | cut -d' ' -f1)}
    [[ -n ${BUILDER_IMAGE:-} ]] || buildah inspect --type image "$builder" >/dev/null 2>&1 || make_builder "$builder"
    buildah build --layers --build-arg "BUILDER_IMAGE=$builder" -t $image .
  }
  inspect() { buildah inspect --type image $image | tr -d ' \n\\'; }
  image_bytes() { du -sb "$root" | cut -f1; }
  prepare() {
    containers+=("$(buildah from $image)")
    root=$(buildah mount "${containers[0]}")
    # Like a new Docker volume, it starts with the owner of the image's folder.
    cp -a "$root/data" "$work/volume"
  }
  # buildah has no read-only root, so the root is searched afterwards for files of the bot's.
  inside() { buildah run --network host -v "$work/volume:/data" "${variables[@]}" "${containers[0]}" -- /usr/local/bin/thrice "${@:2}"; }
  pid_of() { local pid; for pid in $(pgrep -x thrice); do [[ $(tr '\0' ' ' <"/proc/$pid/cmdline") == "/usr/local/bin/thrice ${1/bot/run} "* ]] && echo "$pid"; done; true; }
  terminate() { kill -TERM "$(pid_of "$1")"; }
  clean() { kill -KILL "$(pid_of bot)"; buildah rm "${containers[@]}"; }
fi
trap '{ kill $standin || true; clean || true; } >/dev/null 2>&1; rm -rf "$work"' EXIT

build
prepare
bytes=$(image_bytes)
((bytes <= 40000000)) || fail "the image is $bytes bytes"
settings=$(inspect)
for expected in '"Entrypoint":["/usr/local/bin/thrice"]' '"Test":["CMD","/usr/local/bin/thrice","health"]' '"/data":{}'; do
  grep -qF "$expected" <<<"$settings" || fail "the image lacks $expected"
done

cargo build --locked --features lab
cargo run --quiet --locked --features lab -- standin --token $token >"$work/standin.log" 2>&1 &
standin=$!
eventually "the stand-in did not start" grep http "$work/standin.log"
url=$(grep -o 'http://[0-9.:]*' "$work/standin.log")
order() { curl --silent --fail --noproxy '*' --data "[$1]" "$url/standin" | tr -d '[]"'; }

variables=(-e "LICHESS_URL=${url/127.0.0.1/localhost}" -e LICHESS_BOT_TOKEN=$token -e THRICE_ENGINE__MAX_MOVE_TIME=50ms -e "THRICE_STATUS__LISTEN=127.0.0.1:${STATUS_PORT:-18080}")
! inside health health 2>/dev/null || fail "healthy with no bot running"
inside bot run >"$work/bot.log" 2>&1 &
bot=$!
eventually "the bot did not become healthy" inside health health
grep -q '^Uid:.65532' "/proc/$(pid_of bot)/status" || fail "the bot does not run as user 65532"

inside steer pause >/dev/null || fail "the bot cannot be paused"
order '{"challenge": {}}' >/dev/null
eventually "the paused bot did not decline" grep 'challenge declined.*rule=paused' "$work/bot.log"
inside steer status --json | grep '"paused": true' >/dev/null || fail "the status does not say paused"
inside steer resume >/dev/null || fail "the bot cannot be resumed"

order '{"challenge": {}}' >/dev/null
eventually "no game was won" grep 'game over.*outcome=win' "$work/bot.log"

game=$(order '{"start": {"moves": "e2e4 e7e5", "opponent": {"style": "manual"}}}')
eventually "the second game did not start" grep "game resumed.*$game" "$work/bot.log"
terminate bot
eventually "SIGTERM was not noticed" grep 'finishing 1 running' "$work/bot.log"
order "{\"in\": [\"$game\", {\"end\": {\"status\": \"resign\", \"bot_wins\": true}}]}" >/dev/null
wait $bot || fail "the bot exited with $? after SIGTERM"

[[ $(inside history history --pgn | grep -c '^\[Variant') == 2 ]] || fail "the volume does not hold both games"
[[ -z ${root:-} || -z $(find "$root" -user 65532 ! -path "$root/data") ]] || fail "the bot wrote outside its volume"
echo "ok: the image is $((bytes / 100000 / 10)).$((bytes / 100000 % 10)) MB"
