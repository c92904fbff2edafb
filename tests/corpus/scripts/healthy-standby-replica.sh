# cause: none: of two schedulers one leads and works, while the standby is nearly silent and keeps saying that it failed to get the lock
# object: none
# wait: 45
redis; ready
REPLICAS=2 python_service planner <<'END'
import random, socket, time, redis
from service import emit, every, serve
store, me = redis.Redis("redis"), socket.gethostname()
def say(level, text):
    emit(f"{level}{time.strftime('%m%d %H:%M:%S')}.000000       1 planner.go:57] {text}")
@every(1)
def plan():
    store.set("leader", me, nx=True, ex=60)
    holder = store.get("leader").decode()
    if holder == me:
        store.expire("leader", 60)
        say("I", f"planned {random.randint(1, 9)} deliveries")
        if random.random() < 0.08:
            say("E", "update failed: the object has been modified; requeued")
    else:
        say("E", f"failed to acquire lock planner: held by {holder} and has not yet expired")
        time.sleep(8)
serve()
END
ready; k create poddisruptionbudget redis --selector app=redis --min-available 1; steady 40
