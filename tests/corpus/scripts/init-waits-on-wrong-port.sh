# cause: the init container of loyalty waits for Redis on port 6380, while it listens on 6379; the pods never leave Init
# object: deployment/$NS/loyalty|pod/$NS/loyalty-.*
# words: (?i)\binit\b|init.?container|wait-for-cache|6380
# wait: 110
redis
REPLICAS=2 PATCH='spec: {progressDeadlineSeconds: 90, template: {spec: {initContainers: [{name: wait-for-cache, image: "lab.test/redis:1", command: [sh, -c, "until timeout 3 redis-cli -h redis -p 6380 ping; do echo waiting for redis:6380; sleep 4; done"]}]}}}' \
  workload loyalty lab.test/busybox:1 '[httpd, -f, -p, "8080"]'
web s/api:8080/loyalty:8080/; ready deploy/web deploy/redis
expect_log loyalty 'waiting for redis'
