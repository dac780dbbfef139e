# shellcheck shell=bash disable=SC2317
# What the suites share: podman, the stand-in, a webhook, and the commands in the docs.

repository=$PWD
work=$(mktemp -d)
token=container-test-token
# On the host's loopback, which the containers share.
status_port=${STATUS_PORT:-18080}
standin='' webhook='' service=''

clean_up() {
  {
    podman pod rm --force --time 0 thrice-test-pod-0
    podman ps --all --quiet --filter name=thrice-test | xargs -r podman rm --force --time 0
    podman volume ls --quiet --filter name=thrice-test | xargs -r podman volume rm
    podman secret rm thrice-test
    kill "$standin" "$webhook" "$service"
  } >/dev/null 2>&1 || true
  rm -rf "$work"
}
trap clean_up EXIT

step() { echo "== $*"; }

fail() {
  echo "FAILED: $*" >&2
  podman ps --all --quiet --filter name=thrice-test | xargs -r -n 1 podman logs --tail 40 >&2
  exit 1
}

# eventually WHAT COMMAND...: the command must succeed within a minute.
eventually() {
  local what=$1 deadline=$((SECONDS + 60))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "$what"
    sleep 0.1
  done
}

# Unlike `grep -q`, it reads all of its input, so the writer does not fail.
has() { grep -- "$1" >/dev/null; }

# recipe HEADING [N]: the Nth block of commands under that heading of the page on deployment.
recipe() {
  awk -v heading="$1" -v wanted="${2:-1}" '
    /^#+ / && !in_block { in_section = substr($0, index($0, " ") + 1) == heading }
    /^```/ { in_block = !in_block; if (in_block && in_section) count++; next }
    in_block && in_section && count == wanted { print; found = 1 }
    END { exit !found }
  ' "$repository/docs/deployment.md" || fail "the docs have no commands under $1"
}

# follow HEADING [N]: runs them, with $work as the home folder.
follow() {
  local commands
  commands=$(recipe "$@")
  HOME=$work bash -e -c "$commands"
}

start_podman() {
  # crun fails where the machine has both versions of control groups.
  cat >"$work/containers.conf" <<END
[engine]
runtime = "runc"
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
END
  export CONTAINERS_CONF=$work/containers.conf DOCKER_HOST=unix://$work/podman.sock
  podman system service --time 0 "$DOCKER_HOST" 2>"$work/podman.log" &
  service=$!
  mkdir "$work/bin"
  ln -s "$repository/tests/container/docker.sh" "$work/bin/docker"
  # podman has no BuildKit.
  export PATH=$work/bin:$PATH DOCKER_BUILDKIT=0
  eventually "podman did not start" test -S "$work/podman.sock"
}

# Each post becomes a line of $work/alerts.
start_webhook() {
  : >"$work/alerts"
  python3 "$repository/tests/tools/webhook.py" "$work/alerts" >"$work/webhook" &
  webhook=$!
  eventually "the webhook did not start" test -s "$work/webhook"
}

# start_standin [FLAG...]: a server with no games, at $url.
start_standin() {
  [[ -z $standin ]] || kill "$standin"
  rm -f "$work/standin"
  "$repository/target/debug/thrice" standin --token $token "$@" >"$work/standin" &
  standin=$!
  eventually "the stand-in did not start" test -s "$work/standin"
  url=$(cat "$work/standin")
}

# order COMMAND: prints the id that the stand-in's command makes, if any.
order() { curl --silent --fail --noproxy '*' --data "[$1]" "$url/standin" | jq -r '.[0] // empty'; }

# server FILTER: asks jq about the stand-in's report. It fails if the answer is false or null.
server() { curl --silent --fail --noproxy '*' "$url/standin" | jq -e -r "$1"; }

page() { curl --silent --fail --noproxy '*' "http://127.0.0.1:$status_port$1"; }

# What an operator would put in .env, with the addresses of this test.
variables() {
  echo "LICHESS_BOT_TOKEN=$token"
  echo "LICHESS_URL=$url"
  echo "THRICE_ALERTS__WEBHOOK=$(cat "$work/webhook")"
  echo "THRICE_ENGINE__MAX_MOVE_TIME=50ms"
}

win_a_game() {
  local game
  game=$(order '{"challenge": {"rated": true}}')
  eventually "the bot did not win a game" server ".games.$game.won"
}

# start_slow_game NAME: a blitz game whose opponent moves only on command. Prints its id.
start_slow_game() {
  local game opponent="{\"name\": \"$1\", \"style\": \"manual\"}"
  game=$(order "{\"challenge\": {\"initial_ms\": 180000, \"opponent\": $opponent}}")
  eventually "the game against $1 did not start" server ".games.$game.plies == 1"
  echo "$game"
}

resign() { order "{\"in\": [\"$1\", {\"end\": {\"status\": \"resign\", \"bot_wins\": true}}]}"; }

# stop_finishes_a_game COMMAND...: the command stops the bot, which must first finish a game.
stop_finishes_a_game() {
  local game stopping
  game=$(start_slow_game Latecomer)
  "$@" &
  stopping=$!
  is_stopping() { page /page/live | jq -e .bot.draining; }
  eventually "the stop was not noticed" is_stopping
  # Longer than Docker and podman wait by default.
  sleep 12
  order "{\"in\": [\"$game\", {\"move\": \"a7a6\"}]}"
  eventually "the stopping bot did not move" server ".games.$game.plies == 3"
  resign "$game"
  wait $stopping || fail "the stop failed"
}

# The settings for `upgrade_during_games`.
arena_variables() { printf '%s\n' THRICE_CHALLENGE__CONCURRENCY=3 THRICE_ARENA__JOIN=cup; }

add_arena() {
  local terms='{"initial_ms": 300000, "opponent": {"name": "Entrant", "style": "manual"}}'
  order "{\"arena\": {\"id\": \"cup\", \"terms\": $terms}}"
}

# upgrade_during_games COMMAND...: the command upgrades a bot that has two blitz games and an arena
# game, and a challenge waiting. The opponents move the moment that the old process is gone.
upgrade_during_games() {
  local games game waiting upgrading lost
  eventually "the arena did not pair the bot" server '.arenas.cup.games == 1'
  games=("$(server '.games | to_entries[] | select(.value.opponent == "entrant") | .key')")
  games+=("$(start_slow_game Alice)" "$(start_slow_game Bob)")
  for game in "${games[@]}"; do
    order "{\"in\": [\"$game\", {\"move\": \"a7a6\"}]}"
    eventually "the bot did not make its second move" server ".games.$game.plies == 3"
  done
  waiting=$(order '{"challenge": {"opponent": {"name": "Carol"}}}')
  : >"$work/alerts"
  server '.games' >"$work/before"

  "$@" &
  upgrading=$!
  while server .online >/dev/null; do
    kill -0 $upgrading 2>/dev/null || fail "the upgrade left the old bot running"
  done
  for game in "${games[@]}"; do order "{\"in\": [\"$game\", {\"move\": \"h7h6\"}]}"; done
  wait $upgrading || fail "the upgrade failed"
  for game in "${games[@]}"; do
    eventually "the new bot did not move" server ".games.$game.plies == 5"
    lost=$(($(jq ".$game.clock_ms" "$work/before") - $(server ".games.$game.clock_ms")))
    echo "the upgrade cost $game $lost ms"
    ((lost <= 3000)) || fail "the upgrade cost a clock $lost ms"
  done

  for game in "${games[@]}"; do resign "$game"; done
  eventually "the waiting challenge was not played" server ".games.$waiting.won"
  eventually "the arena did not pair the bot again" server '.arenas.cup.games == 2'
  server '.call_counts | .decline == null and .withdraw == null' >/dev/null ||
    fail "the bot declined a challenge or left the arena"
  counts_four() {
    page /metrics | awk '/^thrice_games_total/ { sum += $2 } END { exit sum != 4 }'
  }
  eventually "four games were not counted once each" counts_four
  [[ ! -s $work/alerts ]] || fail "the upgrade raised an alert: $(cat "$work/alerts")"
}
