# cause: the volume of blobstore is full, so uploads fail through attachments and nginx while downloads work
# object: (statefulset|service)/$NS/blobstore|pod/$NS/blobstore-0|persistentvolumeclaim/$NS/blobstore-data
# words: (?i)\bspace|\bfull\b|ENOSPC|disk
# wait: 40
volume blobstore lab-node-2
KIND=StatefulSet python_service blobstore ACCESS_LOG=common LOG_FORMAT=logfmt <<'END'
from service import *
@route("POST /blobs")
def put(_):
    with open("/data/segment", "w") as segment:
        segment.write("x" * 100)
route("GET /blobs")(lambda _: "x")
serve()
END
python_service attachments STORE_URL=http://blobstore:8080/blobs <<'END'
from service import *
route("POST /files")(lambda _: len(call(setting("STORE_URL"), "POST")))
route("GET /files/")(lambda _: len(call(setting("STORE_URL"))))
@every(14)
def scan():
    log("error", "virus signatures could not be updated, keeping the current ones", mirror="updates.example")
serve()
END
web s/api:8080/attachments:8080/; ready; traffic http://web:8080 'POST /files,GET /files/*' 2; steady 45
k exec blobstore-0 -- ln -sf /dev/full /data/segment
expect_log blobstore 'No space left'
