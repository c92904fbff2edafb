# cause: Redis was restarted with "bind 127.0.0.1" in ConfigMap redis-config, so nothing can reach it; both replicas of feed check it in their readiness probe and went unready
# object: (configmap/$NS/redis-config|deployment/$NS/redis)
# words: (?i)bind|127\.0\.0\.1|loopback|localhost|redis\.conf|(config|setting).*(chang|edit|updat)|(chang|edit|updat).*config|refus|not listen
# wait: 35
PATCH='spec: {template: {spec: {containers: [{name: redis, readinessProbe: {tcpSocket: null, exec: {command: [redis-cli, ping]}, periodSeconds: 10}}]}}}' redis; ready
REPLICAS=2 python_service feed LOG_FORMAT=logfmt <<'END'
import redis
from service import route, serve
store = redis.Redis("redis", socket_connect_timeout=2)
route("GET /healthz")(lambda _: store.ping())
route("GET /feed/")(lambda user: store.incr(user))
serve()
END
ready; traffic http://feed:8080 'GET /feed/*' 2; steady 25
config redis "redis.conf=$(printf '%s\n' 'protected-mode no' 'dir /tmp' 'hz 2' 'bind 127.0.0.1')"
k rollout restart deploy redis; ready deploy/redis
expect_event 'Readiness probe failed.*500'
