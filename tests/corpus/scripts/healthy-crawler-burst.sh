# cause: none: a crawler arrives with many requests for pages that don't exist and is throttled; real users are all served
# object: none
python_service wiki ACCESS_LOG=common <<'END'
from service import *
route("GET /pages/")(lambda _: "text")
serve()
END
web 's/api:8080/wiki:8080/; s|^http \{|http { limit_req_zone $binary_remote_addr zone=bots:1m rate=2r/s; limit_req_status 429;|; s|location /static/ \{|location /archive/ { limit_req zone=bots;|'
ready; traffic http://web:8080 'GET /pages/*' 2; steady 45
python_service crawler <<'END'
import contextlib, random
from service import *
@every(.15)
def crawl():
    with contextlib.suppress(UpstreamError):
        call(f"http://web:8080/archive/{random.randint(1, 9999)}.html")
serve()
END
ready
