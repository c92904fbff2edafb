# cause: StatefulSet indexer was set to an image tag that was never pushed; its pod can't start and finder fails
# object: statefulset/$NS/indexer|pod/$NS/indexer-0
# words: (?i)image|pull|\btag\b
KIND=StatefulSet python_service indexer <<'END'
from service import *
route("GET /lookup")(lambda _: [])
serve()
END
config finder PAGE_SIZE=20
python_service finder LOG_FORMAT=text TRACEBACKS=yes <<'END'
from service import *
route("GET /find/")(lambda _: len(call("http://indexer:8080/lookup")))
serve()
END
ready; traffic http://finder:8080 'GET /find/*' 1; steady 25
config finder PAGE_SIZE=25
k set image sts/indexer "indexer=lab.test/$NS/indexer:1.1.0-rc3"
expect_event 'ErrImagePull|ImagePullBackOff|ErrImageNeverPull'
