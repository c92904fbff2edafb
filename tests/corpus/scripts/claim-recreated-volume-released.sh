# cause: the claim wiki-data was deleted and created again; its volume is Released and still tied to the old claim, so the new one stays Pending and wiki can't be scheduled
# object: (persistentvolumeclaim/$NS/wiki-data|persistentvolume/.*-wiki)
# words: (?i)released|unbound|not bound|already bound|(claim|pvc|volume).*(pending|bind|bound)|claimRef
# wait: 35
volume wiki lab-node-3
python_service wiki <<'END'
from service import route, serve
route("GET /pages/")(lambda number: "text")
serve()
END
web s/api:8080/wiki:8080/; ready; traffic http://web:8080 'GET /pages/*' 2; steady 15
k delete pvc wiki-data --wait=false; k delete pod -l app=wiki
eventually sh -c "! kubectl -n $NS get pvc wiki-data"
k apply -f - <<END
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: wiki-data},
 spec: {accessModes: [ReadWriteOnce], volumeName: $NS-wiki, resources: {requests: {storage: 1Gi}}}}
END
expect_event 'already bound'
