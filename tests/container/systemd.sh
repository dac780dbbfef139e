# shellcheck shell=bash disable=SC2154
# The shipped unit, under a real systemd that runs in a container of its own.

as_root() { podman exec --workdir /root/download thrice-test-systemd bash -e -c "$1"; }
follow_as_root() { as_root "$(recipe "$@")"; }
main_process() { as_root "systemctl show --value --property MainPID thrice"; }
starts() { as_root "systemctl show --value --property NRestarts thrice"; }

step "systemd: the first start, of $previous_release"
start_standin
add_arena
mkdir "$work/download"
binary_of "$previous_image" "$work/download/thrice"
cp "$repository/config/thrice.service" "$work/download"
{
  variables
  arena_variables
  echo "THRICE_STATUS__LISTEN=127.0.0.1:$status_port"
} >"$work/download/.env"
# systemd needs this capability to confine the unit.
podman run --detach --name thrice-test-systemd --network host --cap-add SYS_ADMIN \
  --volume "$work/download:/root/download" "$base_image" /lib/systemd/systemd >/dev/null
eventually "systemd did not start" as_root "systemctl is-active basic.target"
follow_as_root "With systemd"
eventually "the bot did not become healthy" page /healthz
as_root "systemd-analyze verify thrice.service"
[[ $(as_root "stat -c %a /etc/thrice/.env") == 600 ]] || fail "others can read .env"
echo "# another" >"$work/download/.env"
follow_as_root "With systemd"
as_root "cat /etc/thrice/.env" | has "$token" || fail ".env was overwritten"

step "systemd: an upgrade"
binary_of "$current_image" "$work/download/thrice"
old=$(main_process)
as_root "echo no_such_setting = 1 >/etc/thrice/thrice.toml"
! follow_as_root Upgrade 2 || fail "the upgrade went on with a bad setting"
[[ $(main_process) == "$old" ]] || fail "the old bot was touched"
as_root ": >/etc/thrice/thrice.toml"
upgrade_during_games follow_as_root Upgrade 2

step "systemd: a crash"
old=$(main_process)
crashed=$(date +%s%3N)
as_root "kill -KILL $old"
is_back() { [[ $(main_process) != "$old" ]] && page /healthz; }
eventually "the bot did not come back" is_back
away=$(($(date +%s%3N) - crashed))
echo "back after $away ms"
((away <= 3000)) || fail "that is too long"

step "systemd: going back"
# The stop waits for the arena game that is running.
running=$(server '.games | to_entries[] | select(.value.status == "started") | .key')
follow_as_root "Go back" 2 &
going_back=$!
eventually "the bot did not leave the arena" server '.arenas.cup.joined | not'
resign "$running"
wait $going_back || fail "going back failed"
eventually "the old release did not become healthy" page /healthz
! as_root "thrice restore --help" >/dev/null 2>&1 || fail "the old release is not installed"

step "systemd: a plain stop"
as_root "install -m 755 thrice /usr/local/bin/ && sed -i /ARENA/d /etc/thrice/.env"
as_root "systemctl restart thrice"
stop_finishes_a_game as_root "systemctl stop thrice"

step "systemd: a fatal error"
as_root "sed -i 's/TOKEN=.*/TOKEN=revoked/' /etc/thrice/.env && systemctl start thrice"
sleep 10
[[ $(starts) == 0 ]] || fail "the bot was started $(starts) more times in 10 s"
is_tried_again() { [[ $(starts) == 1 ]]; }
eventually "the bot was not tried again" is_tried_again
podman rm --force --time 0 thrice-test-systemd >/dev/null
