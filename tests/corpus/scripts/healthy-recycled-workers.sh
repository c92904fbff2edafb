# cause: none: a worker leaves with status 0 after its quota of tasks and is restarted, once so far; logging was turned up to debug, which shows harmless cache misses and retries
# object: none
# wait: 45
config resizer LOG_LEVEL=info LOG_FORMAT=text
PATCH='spec: {template: {spec: {volumes: [{name: scratch, emptyDir: {}}], containers: [{name: resizer, volumeMounts: [{name: scratch, mountPath: /scratch}]}]}}}' \
python_service resizer <<'END'
import itertools, os, random
from service import every, log, serve
tasks = itertools.count(1)
quota = 5000 if os.path.exists("/scratch/warm") else 50
open("/scratch/warm", "w").close()
@every(0.5)
def resize():
    task = next(tasks)
    log("debug", "cache lookup failed: key not found", key=f"img:{random.randint(1, 9999)}")
    log("debug", "idle connection reset by peer, opening another")
    if task % 21 == 0:
        log("error", "upload is not an image, sender was told", task=task)
    else:
        log("info", "resized", task=task, duration_ms=random.randint(20, 90))
    if task == quota:
        log("warning", "task quota reached, exiting to be recycled")
        os._exit(0)
serve()
END
redis; steady 60
config resizer LOG_LEVEL=debug; refresh resizer
expect_log resizer 'cache lookup failed'
