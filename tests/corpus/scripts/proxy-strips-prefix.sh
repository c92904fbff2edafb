# cause: ConfigMap web-config got a rewrite that strips /v2 from paths, and nginx was restarted; the catalogue now answers 404 to everything
# object: (configmap/$NS/web-config|deployment/$NS/web)
# words: (?i)rewrite|prefix|nginx\.conf|(config|setting).*(chang|edit|updat)|(chang|edit|updat).*config|(rollout|restart|revision).*404|404.*(rollout|restart|revision)
# wait: 40
python_service catalogue ACCESS_LOG=common LOG_FORMAT=text <<'END'
from service import Reply, every, log, route, serve
@route("GET /v2/titles/")
def title(number):
    if int(number) > 40:
        raise Reply(404)
    return {"title": number}
every(17)(lambda: log("error", "cover image could not be decoded, using the placeholder"))
serve()
END
web s/api:8080/catalogue:8080/; ready; traffic http://web:8080 'GET /v2/titles/*'; steady 45
config web "nginx.conf=$(nginx_conf 's|proxy_pass http://api:8080;|rewrite ^/v2/(.*)$ /$1 break; proxy_pass http://catalogue:8080;|')"
k rollout restart deploy web; ready
expect_log catalogue 'GET /titles/'
