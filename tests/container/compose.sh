# shellcheck shell=bash disable=SC2154
# The shipped compose.yaml, with one core and 256 MiB.

# new_server NAME: enters a fresh checkout whose .env is filled in as the docs say.
new_server() {
  mkdir "$work/thrice-test-$1"
  git -C "$repository" ls-files -z --cached --others --exclude-standard |
    tar -C "$repository" --null --files-from - -c | tar -C "$work/thrice-test-$1" -x
  cd "$work/thrice-test-$1" || exit
  # The stand-in is on the host's loopback, and no registry can be reached.
  cat >compose.override.yaml <<END
services:
  thrice:
    network_mode: host
    ports: !reset []
    environment: {THRICE_STATUS__LISTEN: "127.0.0.1:$status_port"}
END
  sed -i "s|^ARG BUILDER_IMAGE=.*|ARG BUILDER_IMAGE=$base_image|" Dockerfile
  git init --quiet
  git add --all

  follow "Keep the secrets"
  { variables && printf '%s\n' THRICE_CPUS=1 THRICE_MEMORY=256m; } >>.env
  follow "Keep the secrets"
  has "$token" <.env || fail ".env was overwritten"
  [[ $(stat -c %a .env) == 600 ]] || fail "others can read .env"
  git check-ignore --quiet .env || fail "git would track .env"
}

inspect() { podman inspect --format "$1" "$(docker compose ps --quiet thrice)"; }
in_container() { docker compose exec -T thrice thrice "$@"; }
is_healthy() { in_container health; }
stores() { in_container history --json | jq -e ".games | length == $1"; }

# backup_holds GAMES: follows the line for cron, and has SQLite itself judge the file.
backup_holds() {
  follow "Back up"
  mv "$work"/thrice-*.db "$work/backup.db"
  [[ $(stat -c %a "$work/backup.db") == 600 ]] || fail "others can read the backup"
  local query="SELECT * FROM pragma_integrity_check, (SELECT count(*) FROM games)"
  [[ $(sqlite3 "$work/backup.db" "$query") == "ok|$1" ]] || fail "the backup is not sound"
}

step "Compose: the first day, built from the checkout"
start_standin --human
new_server first
order '{"person": {"is": "ai", "think_ms": 100, "resigns_at": 7}}'
echo yes | follow "With Docker Compose"
has "All held" <"$work/alerts" || fail "the trial's verdict did not reach the webhook"
eventually "the bot did not become healthy" is_healthy
[[ $(inspect '{{.HostConfig.ReadonlyRootfs}} {{.HostConfig.Memory}}') == "true 268435456" ]] ||
  fail "the root can be written, or the memory is not limited"
process=$(pgrep --parent "$(inspect '{{.State.Pid}}')")
has '^Uid:.65532' <"/proc/$process/status" || fail "the bot does not run as user 65532"
has '^CapBnd:.0*$' <"/proc/$process/status" || fail "the bot has capabilities"
in_container config | has 'threads = 0 .* 1 on this' || fail "the bot does not see one core"
bytes=$(podman image inspect --format '{{.Size}}' "$(inspect '{{.Image}}')")
echo "the image is $((bytes / 1000000)) MB"
((bytes <= 40000000)) || fail "the image is too large"
win_a_game
eventually "the game was not stored" stores 1
in_container pause >/dev/null
order '{"challenge": {}}' >/dev/null
eventually "the paused bot did not decline" server '.call_counts.decline == 1'
in_container resume >/dev/null

step "Compose: up with nothing changed, the week, a report and a backup"
started=$(inspect '{{.State.StartedAt}}')
docker compose up -d
[[ $(inspect '{{.State.StartedAt}}') == "$started" ]] || fail "up -d restarted the bot"
in_container history --summary --since 7d | tee "$work/summary"
has 'paused' <"$work/summary" || fail "the summary lacks the decline"
docker compose run --rm -T thrice report - >"$work/report"
in_container report - >"$work/report-alone"
[[ $(head -n 1 "$work/report") == "$(head -n 1 "$work/report-alone")" ]] ||
  fail "the report has something before it"
backup_holds 1

step "Compose: an upgrade that builds"
follow Upgrade
[[ $(inspect '{{.State.StartedAt}}') != "$started" ]] || fail "the upgrade left the old bot running"
eventually "the new bot did not become healthy" is_healthy

step "Compose: a plain stop, and a backup of the stopped bot"
stop_finishes_a_game docker compose stop
backup_holds 2
docker compose down

step "Compose: a move to another server, which runs a released image"
new_server second
rm -r src Dockerfile
echo "THRICE_IMAGE=$current_image" >>.env
head -c 8192 "$work/backup.db" >backup.db
! follow "Move to another server" || fail "a truncated copy was restored"
cp "$work/backup.db" .
follow "Move to another server"
eventually "the moved bot did not become healthy" is_healthy
stores 2 >/dev/null || fail "the games did not move"
! follow "Move to another server" || fail "a copy was restored under a running bot"
docker compose kill
docker compose down

step "Compose: an upgrade from $previous_release"
start_standin
new_server third
{ arena_variables && echo "THRICE_IMAGE=$previous_image"; } >>.env
add_arena
docker compose up -d
eventually "the old bot did not become healthy" is_healthy
started=$(inspect '{{.State.StartedAt}}')
sed -i "s|^THRICE_IMAGE=.*|THRICE_IMAGE=$current_image|" .env
echo "no_such_setting = 1" >>config/thrice.toml
! follow Upgrade || fail "the upgrade went on with a bad setting"
[[ $(inspect '{{.State.StartedAt}}') == "$started" ]] || fail "the old bot was touched"
git checkout --quiet config/thrice.toml
upgrade_during_games follow Upgrade

step "Compose: going back"
follow "Go back"
[[ $(inspect '{{.Image}}') == "$(podman image inspect --format '{{.Id}}' "$previous_image")" ]] ||
  fail "the old release is not running"
eventually "the old release did not become healthy" is_healthy
eventually "the old release did not fetch the games since the backup" stores 4
docker compose kill
docker compose down
cd "$repository" || exit
