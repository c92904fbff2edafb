# cause: settler can't decode one message and retries it forever, so nothing behind it is settled
# object: (deployment/$NS/settler|pod/$NS/settler-.*)
# words: (?i)poison|decod|deseriali|pars|malformed|same (message|offset|record)|stuck|stall|retr(y|ies|ied)|failed to process
# wait: 45
redis; ready
python_service tills LOG_FORMAT=logfmt <<'END'
import json, random, redis
from service import *
stream = redis.Redis("redis")
@every(0.7)
def sell():
    log("info", "sale published", offset=stream.rpush("sales", json.dumps({"cents": random.randint(1, 9000)})))
    if random.random() < .05:
        log("error", "receipt printer is offline", till=random.randint(1, 30))
serve()
END
python_service settler <<'END'
import json, redis, time
from service import *
stream, offset = redis.Redis("redis"), 0
def say(level, message, **more):
    emit(json.dumps({"level": level, "time": int(time.time() * 1000), "pid": 1, "msg": message, **more}))
@every(1)
def consume():
    global offset
    while raw := stream.lindex("sales", offset):
        try:
            json.loads(raw)
        except ValueError as error:
            return say(50, "failed to process record, will retry", offset=offset, lag=stream.llen("sales") - offset, err={"type": "JSONDecodeError", "message": str(error)})
        say(30, "sale settled", offset=offset, lag=stream.llen("sales") - offset - 1)
        offset += 1
serve()
END
steady 50
redis_cli rpush sales '<sale cents="120"/>'
expect_log settler 'will retry'
