# cause: Role discovery lost the verb list, so router gets 403 from the API server and turns unready
# object: role/$NS/discovery|rolebinding/$NS/discovery|serviceaccount/$NS/router|deployment/$NS/router
# words: (?i)rbac|forbidden|permission|\brole\b|(not|n't) (allowed|list)|cannot list|denied
# wait: 40
k create serviceaccount router
k create role discovery --verb=get,list,watch --resource=services
k create rolebinding discovery --role=discovery --serviceaccount="$NS:router"
PATCH='spec: {template: {spec: {serviceAccountName: router}}}' python_service router "NAMESPACE=$NS" <<'END'
import json, ssl, time, urllib.error, urllib.request
from service import *
folder, synced = "/var/run/secrets/kubernetes.io/serviceaccount/", 0
trust = ssl.create_default_context(cafile=folder + "ca.crt")
@every(3)
def sync():
    global synced
    url = f"https://{setting('KUBERNETES_SERVICE_HOST')}/api/v1/namespaces/{setting('NAMESPACE')}/services"
    request = urllib.request.Request(url, headers={"Authorization": "Bearer " + open(folder + "token").read()})
    stamp = time.strftime("%m%d %H:%M:%S.000000")
    try:
        count = len(json.load(urllib.request.urlopen(request, context=trust, timeout=8))["items"])
        synced = time.time()
        emit(f"I{stamp}       1 sync.go:71] synced {count} services")
    except urllib.error.HTTPError as error:
        emit(f"E{stamp}       1 sync.go:64] failed to list *v1.Service: {json.load(error)['message']}")
@route("GET /healthz")
def health(_):
    if time.time() - synced > 15:
        raise Reply(503)
route("GET /go/")(health)
serve()
END
web s/api:8080/router:8080/; ready; traffic http://web:8080 'GET /go/*' 1; steady 25
k patch role discovery --type json -p '[{"op": "replace", "path": "/rules/0/verbs", "value": ["get", "watch"]}]'
expect_log web ' 502 '
