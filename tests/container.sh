#!/usr/bin/env bash
# Runs the shipped Compose file, systemd unit and Kubernetes example against a stand-in on
# loopback, and does each of the operator's jobs with the commands that the docs give.
#
#   tests/container.sh [compose] [systemd] [kubernetes]
#
# It needs root, Rust, git, curl, jq, sqlite3, python3, podman with runc and catatonit, debootstrap,
# kubectl, and Compose as `docker-compose`. It makes its base image from Debian and this machine's
# Rust, so no registry is involved. DEBIAN_MIRROR names another mirror.
set -euo pipefail
cd "$(dirname "$0")/.."

# Upgrades start from this release, and go back to it.
previous_release=35da3b5
source tests/container/support.sh
source tests/container/images.sh

start_podman
build_images
start_webhook
suites=("$@")
((${#suites[@]})) || suites=(compose systemd kubernetes)
for suite in "${suites[@]}"; do
  # shellcheck source=/dev/null
  source "$repository/tests/container/$suite.sh"
done
echo "all passed"
