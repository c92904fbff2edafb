# cause: ConfigMap redis-config got requirepass and Redis was restarted; sessions has no password and every login fails
# object: (configmap/$NS/redis-config|(deployment|service)/$NS/redis|pod/$NS/redis-.*)
# words: (?i)auth|password|requirepass|credential|redis-config|config.*(chang|edit)
# wait: 40
redis; ready
python_service sessions LOG_FORMAT=text TRACEBACKS=yes ACCESS_LOG=common <<'END'
import redis, secrets
from service import *
store = redis.Redis("redis", socket_timeout=3)
route("POST /login")(lambda _: store.set(secrets.token_hex(8), "user", ex=60))
route("GET /whoami")(lambda _: store.dbsize())
@every(13)
def report():
    log("warning", "GeoIP database is 41 days old")
serve()
END
web s/api:8080/sessions:8080/; ready
traffic http://web:8080 'POST /login,GET /whoami,GET /whoami,GET /static/logo.png' 2; steady 45
config redis "redis.conf=$(printf '%s\n' 'protected-mode no' 'dir /tmp' 'hz 2' 'requirepass made-up-words')"
k rollout restart deploy/redis; ready
expect_log sessions 'Authentication'
