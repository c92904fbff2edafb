# cause: the claim of the new StatefulSet journal names the storage class fast-ssd, which this cluster doesn't have
# object: persistentvolumeclaim/$NS/data-journal-0|statefulset/$NS/journal
# words: (?i)storage.?class|fast-ssd
# wait: 60
python_service auditor JOURNAL_URL=http://journal:8080/append LOG_FORMAT=logfmt <<'END'
from service import *
@every(3)
def flush_records():
    call(setting("JOURNAL_URL"), "POST")
serve()
END
redis
KIND=StatefulSet PATCH='spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast-ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}}], template: {spec: {containers: [{name: journal, volumeMounts: [{name: data, mountPath: /data}]}]}}}' \
  workload journal lab.test/busybox:1 '[httpd, -f, -p, "8080", -h, /data]'
ready deploy/auditor deploy/redis
expect_event 'fast-ssd'
