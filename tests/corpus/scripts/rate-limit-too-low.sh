# cause: ConfigMap web-config was edited to limit requests to 20 a minute, not a second; nginx turns most users away with 503
# object: configmap/$NS/web-config|deployment/$NS/web
# words: (?i)limit|throttl|web-config|config.*(chang|edit)|(chang|edit).*config
# wait: 40
python_service news <<'END'
from service import *
@route("GET /stories/")
def story(n):
    if int(n) > 40:
        log("warning", "story was withdrawn", story=n)
        raise Reply(410)
serve()
END
limit() { echo "s/api:8080/news:8080/; s|^http \{|http { limit_req_zone \$binary_remote_addr zone=readers:1m rate=$1;|; s|location / \{|location / { limit_req zone=readers burst=10 nodelay;|"; }
web "$(limit 20r/s)"; ready; traffic http://web:8080 'GET /stories/*' 3; steady 30
k scale deploy news --replicas 2; steady 15
config web "nginx.conf=$(nginx_conf "$(limit 20r/m)")"; k rollout restart deploy/web; ready
expect_log web 'limiting requests'
