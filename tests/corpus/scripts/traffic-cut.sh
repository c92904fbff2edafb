# cause: pod traffic between lab-node-3 and the other nodes is dropped; the node and its pods stay Ready
# object: node/lab-node-3
# words: (?i)network|traffic|reach|connect|partition
# wait: 45
# alone: it cuts a node's pods off
postgres; NODE=lab-node redis; ready
KIND=DaemonSet api
NODE=lab-node-3 worker; NODE=lab-node-2 web; ready
traffic; steady
lab fault traffic-cut lab-node-3
expect_log web 'upstream timed out'
expect_log worker 'process orders failed'
