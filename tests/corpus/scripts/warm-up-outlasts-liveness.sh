# cause: recommender 1.1.0 takes 90 s to load a larger model, and its liveness probe kills it after 20 s each time
# object: deployment/$NS/recommender
# words: (?i)liveness|startup ?probe|probe.*(kill|restart)|slow.*start
# wait: 50
PATCH='spec: {strategy: {type: Recreate}, template: {spec: {containers: [{name: recommender, livenessProbe: {httpGet: {path: /healthz, port: 8080}, initialDelaySeconds: 12, periodSeconds: 4, timeoutSeconds: 4}}]}}}' \
python_service recommender LOG_FORMAT=text <<'END'
import time
from service import log, route, serve
SHARDS = 1
for shard in range(SHARDS):
    log("info", f"loading model shard {shard + 1} of {SHARDS}")
    time.sleep(3)
route("GET /similar/")(lambda number: [1, 2, 3])
serve()
END
web s/api:8080/recommender:8080/; ready; traffic http://web:8080 'GET /similar/*' 2; steady 15
release recommender 1.1.0 's/SHARDS = 1/SHARDS = 30/'
expect_event 'failed liveness probe'
