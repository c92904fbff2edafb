# cause: lab-node-3 lost power; it held the only Redis and one of the API's replicas
# object: node/lab-node-3
# words: (?i)not ?ready|unreachable|down|stopped|dead|heartbeat|lease
# wait: 25
# alone: it stops a node
NODE=lab-node-3 redis
postgres; ready
REPLICAS=3 PATCH='spec: {template: {spec: {topologySpreadConstraints: [{maxSkew: 1,
  topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: api}}}]}}}' api
NODE=lab-node-2 web; NODE=lab-node-2 worker; ready
traffic; steady
lab fault node-stop lab-node-3
kubectl wait node/lab-node-3 --for condition=Ready=Unknown --timeout=120s
expect_log api '"status":500'
