# cause: none: an old service was scaled to zero after its caller moved on, a CronJob is suspended, and a claim waits for its first consumer; users are served
# object: none
# wait: 50
for name in search-old search; do
python_service $name <<'END'
from service import route, serve
route("GET /find")(lambda _: ["one", "two"])
serve()
END
done
config portal SEARCH_URL=http://search-old:8080/find
python_service portal LOG_FORMAT=logfmt <<'END'
from service import call, every, log, route, serve, setting
route("GET /")(lambda _: call(setting("SEARCH_URL")))
route("GET /healthz")(lambda _: "ok")
every(9)(lambda: log("error", "translation missing, falling back to English", locale="cy"))
serve()
END
apply_global <<END
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS-local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
END
k apply -f - <<END
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: reindex-scratch}, spec: {storageClassName: $NS-local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
END
k create cronjob reindex --image lab.test/busybox:1 --schedule '0 4 * * *' -- true
k patch cronjob reindex -p '{"spec": {"suspend": true}}'
ready; traffic http://portal:8080 'GET /q/*' 2; steady 25
config portal SEARCH_URL=http://search:8080/find; refresh portal
expect_log search '/find'; sleep 5
k scale deploy search-old --replicas 0
