# cause: indexer was killed and left its lock file on its volume; it now refuses to start, again and again
# object: (statefulset/$NS/indexer|pod/$NS/indexer-0)
# words: (?i)\block|write\.lock
# wait: 40
volume indexer lab-node-3
KIND=StatefulSet python_service indexer <<'END'
import os, sys, time
from service import emit, every, route, serve, setting
def say(level, text):
    emit(f"[{time.strftime('%Y-%m-%dT%H:%M:%S')},000][{level:<5}][store.Directory] {text}")
say("WARN", "max virtual memory areas is low, continuing")
if os.path.exists("/data/write.lock"):
    say("ERROR", "failed to obtain lock on /data/write.lock: held by another process, or not shut down cleanly")
    say("INFO", "stopped")
    sys.exit(1)
open("/data/write.lock", "w").close()
route("GET /search/")(lambda number: [])
every(1)(lambda: setting("DIE", "") and os._exit(137))
serve()
END
web s/api:8080/indexer:8080/; ready; traffic http://web:8080 'GET /search/*' 2; steady 20
k label sts indexer backup=weekly
set_in_pod indexer-0 DIE=1 || true
expect_log indexer 'failed to obtain lock'
