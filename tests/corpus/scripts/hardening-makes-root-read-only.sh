# cause: labels was hardened with readOnlyRootFilesystem, and crashes when it creates its spool folder
# object: deployment/$NS/labels|pod/$NS/labels-.*
# words: (?i)read.?only|EROFS
PATCH='spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}' python_service labels LOG_FORMAT=text <<'END'
import os
from service import *
log("warning", "font Courier is missing, using the default")
os.makedirs("/var/spool/parcel-labels", exist_ok=True)
route("POST /print")(lambda _: "ok")
serve()
END
python_service packing LOG_FORMAT=logfmt <<'END'
from service import *
@every(1.5)
def pack_parcel():
    call("http://labels:8080/print", "POST")
    log("info", "parcel packed")
serve()
END
steady 15
k set env deploy/packing SHIFT=night; steady 15
k patch deploy labels -p 'spec: {template: {spec: {containers: [{name: labels, securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}}]}}}'
expect_event 'Back-off restarting'
