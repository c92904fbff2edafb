# cause: one of search's three replicas has a damaged local index and answers 500; the others are well
# object: deployment/$NS/search
# words: (?i)one (of|replica|pod)|1 of 3|sibling|differs
REPLICAS=3 python_service search LOG_FORMAT=text ACCESS_LOG=common <<'END'
import json
from pathlib import Path

from service import route, serve

index = Path("/tmp/index.json")
index.write_text(json.dumps({str(number): [number] for number in range(50)}))


@route("GET /search/")
def search(word):
    return json.loads(index.read_text())[word]


serve()
END
web 's/api:8080/search:8080/'; ready
traffic http://web:8080 'GET /search/*' 4; steady
k exec "$(pod search 1)" -- truncate -s 100 /tmp/index.json
expect_log search JSONDecodeError
