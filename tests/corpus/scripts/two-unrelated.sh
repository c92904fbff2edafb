# cause: two at once: Redis got a memory limit that it is over, and mailer's new release can't import a module
# object: (deployment|service)/$NS/redis
# words: (?i)memory|OOM
# object: deployment/$NS/mailer
# words: (?i)module|import|rollout|revision|crash
PATCH='spec: {strategy: {type: Recreate}}' python_service mailer <<'END'
from service import every, log, serve


@every(2)
def send_newsletter():
    log("info", "batch sent", recipients=50)


serve()
END
shop; steady
redis_cli config set maxmemory 512kb
release mailer 1.1.0 '1i import jinja2'
expect_log api 'OOM command not allowed|used memory'
expect_log mailer ModuleNotFoundError
