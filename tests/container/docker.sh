#!/usr/bin/env bash
# Stands in for the command `docker`.
[[ $1 == compose ]] || exec podman "$@"

# Unlike Docker, podman 4.3 gives Compose the status 0 for any container that removes itself.
arguments=()
for argument in "${@:2}"; do
  arguments+=("${argument/#--rm/--name=thrice-test-run}")
done
docker-compose "${arguments[@]}"
status=$?
podman rm --ignore thrice-test-run >/dev/null
exit $status
