# Part of `lab`: the two nodes that join on request. Each has its folder in $LAB_DIR/NAME.

check_worker() {
  [[ " ${WORKERS[*]} " == *" $1 "* ]] || die "name one of these nodes: ${WORKERS[*]}"
  [[ -d $LAB_DIR/$1 ]] || die "$1 has not joined: run 'lab nodes'"
}

in_network() { nsenter --target "$(init_pid "$1")" --net -- "${@:2}"; }

# The switch is a bridge in a network namespace of its own, so no node's iptables see it.
start_switch() {
  alive switch && return
  setsid unshare --net --pid --fork --kill-child \
    bash -c 'ip link add switch up type bridge && exec sleep infinity' "$LAB_DIR/" \
    </dev/null >>"$LAB_DIR/log/switch.log" 2>&1 &
  echo $! >"$LAB_DIR/switch.pid"
  wait_for 30 "the switch" in_network switch ip link show switch
  plug_in node 1
}

plug_in() { # PID-NAME NUMBER
  # The route is the last thing that the node sets up on the link.
  wait_for 60 "the network of $1" eval "in_network $1 ip route | grep -q ^10.96"
  # The port of a node that was stopped can outlive it by a moment.
  wait_for 60 "a free port for $1" in_network "$1" ip link set "port$2" netns "$(init_pid switch)"
  in_network switch ip link set "port$2" master switch up
}

start_worker() {
  alive "$1" && return
  local dir=$LAB_DIR/$1
  if ! [[ -s $dir/kubelet.conf ]]; then
    mkdir -p "$dir/log"
    on_node cat /etc/kubernetes/pki/ca.crt >"$dir/ca.crt"
    on_node kubeadm kubeconfig user --config "$LAB_DIR/kubeadm.yaml" \
      --client-name "system:node:$1" --org system:nodes >"$dir/kubelet.conf"
  fi
  boot "$1" "$dir" "${1##*-}" "$1"
  plug_in "$1" "${1##*-}"
}

# A node that restarts quickly never stops being Ready, so its kubelet is asked as well.
wait_for_worker() {
  wait_for 240 "the kubelet of $1" kubectl get --raw "/api/v1/nodes/$1/proxy/healthz"
  wait_for 240 "$1 to be Ready" kubectl wait --for=condition=Ready "node/$1" --timeout=5s
  wait_for 120 "the Services on $1" on "$1" iptables -t nat -S KUBE-SERVICES
}

nodes() {
  alive node || die "not up"
  start_switch
  for name in "${WORKERS[@]}"; do start_worker "$name"; done
  for name in "${WORKERS[@]}"; do wait_for_worker "$name"; done
}

# drop_traffic NODE [MATCH...]: of what arrives from other nodes, which also ends every reply.
drop_traffic() { on "$1" iptables -t raw -A PREROUTING -i eth0 "${@:2}" -j DROP; }
