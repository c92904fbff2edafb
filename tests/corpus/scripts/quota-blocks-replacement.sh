# cause: ResourceQuota team-budget was lowered below what is in use; when dispatch restarted, its pods could not be created
# object: resourcequota/$NS/team-budget|deployment/$NS/dispatch|replicaset/$NS/dispatch-.*
# words: (?i)quota
k create quota team-budget --hard=requests.memory=1Gi
REPLICAS=2 PATCH='spec: {strategy: {type: Recreate}}' python_service dispatch <<'END'
from service import *
route("GET /drivers/")(lambda _: [])
serve()
END
web s/api:8080/dispatch:8080/; ready; traffic http://web:8080 'GET /drivers/*,GET /drivers/*,GET /static/map.css' 1; steady 20
k patch quota team-budget -p 'spec: {hard: {requests.memory: 80Mi}}'; sleep 15
k rollout restart deploy/dispatch
expect_event 'exceeded quota'
