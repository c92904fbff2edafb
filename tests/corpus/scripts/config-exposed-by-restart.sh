# cause: ConfigMap web-config got a misspelt directive; nginx read it only a minute later, when its pod was deleted
# object: configmap/$NS/web-config
# words: (?i)config
shop; steady 30
config web "nginx.conf=$(nginx_conf 's/proxy_read_timeout/proxy_reed_timeout/')"
sleep 60
k delete pod -l app=web
expect_log web 'unknown directive "proxy_reed_timeout"'
