# cause: transcoder was given a required affinity for a node pool that doesn't exist; its pods can't be scheduled
# object: deployment/$NS/transcoder|pod/$NS/transcoder-.*
# words: (?i)affinity|selector|node.?pool|label|no node.*match
# wait: 60
REPLICAS=2 PATCH='spec: {strategy: {type: Recreate}}' PORT=9000 workload transcoder lab.test/busybox:1 \
  '[sh, -c, "httpd -p 9000; while sleep 5; do echo frame=240 fps=48 speed=2.0x; done"]'
PORT=9000 workload janitor lab.test/busybox:1 \
  '[sh, -c, "httpd -p 9000; while sleep 9; do echo ERROR could not remove /scratch/.lock: No such file or directory; done"]'
steady 15
k patch deploy transcoder -p 'spec: {template: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: example.test/pool, operator: In, values: [compute-v1]}]}]}}}}}}'
expect_event FailedScheduling
