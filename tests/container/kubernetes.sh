# shellcheck shell=bash disable=SC2154
# The shipped Kubernetes example, under `podman kube play`.

step "Kubernetes: a game, and a stop"
start_standin
{ variables && echo "THRICE_STATUS__LISTEN=127.0.0.1:$status_port"; } >"$work/pod.env"
kubectl create secret generic thrice --from-env-file="$work/pod.env" --dry-run=client --output json |
  jq .data | podman secret create thrice-test - >/dev/null
# podman has no StatefulSet, but runs the same pod for a Deployment.
sed -e 's/^kind: StatefulSet/kind: Deployment/' -e '/serviceName\|podManagementPolicy/d' \
  -e 's/ame: thrice}/ame: thrice-test}/' -e "s|registry.example/thrice|$current_image|" \
  "$repository/config/kubernetes.yaml" >"$work/pod.yaml"
podman kube play --quiet --network host "$work/pod.yaml" >/dev/null
eventually "the pod did not become ready" page /healthz
win_a_game
pod_container=thrice-test-pod-0-thrice
is_stored() { podman exec $pod_container thrice history --json | jq -e '.total.wins == 1'; }
eventually "the game was not stored in the volume" is_stored
grace=$(awk '/terminationGracePeriodSeconds/ { print $2 }' "$work/pod.yaml")
stop_finishes_a_game podman stop --time "$grace" $pod_container
podman kube down "$work/pod.yaml" >/dev/null
