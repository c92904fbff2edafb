# cause: Deployment labels was edited to start /app/bin/server, which its image doesn't have; it is recreated, so nothing serves
# object: deployment/$NS/labels
# words: (?i)no such file|not found|executable|command|entry ?point|/app/bin/server|StartError|RunContainerError
# wait: 30
PATCH='spec: {strategy: {type: Recreate}}' python_service labels <<'END'
from service import route, serve
route("GET /labels/")(lambda number: {"label": number})
serve()
END
web s/api:8080/labels:8080/; ready; traffic http://web:8080 'GET /labels/*,GET /labels/*,GET /labels/*,GET /static/old.css' 2; steady 20
k annotate service web contact=edge-team
k patch deploy labels --type json -p '[{"op": "replace", "path": "/spec/template/spec/containers/0/command", "value": ["/app/bin/server"]}]'
expect_event 'no such file'
