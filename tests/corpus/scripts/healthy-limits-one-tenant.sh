# cause: none: one greedy client starts to be throttled with 429, as intended, and nginx logs an error for each; all other users are served
# object: none
# wait: 45
python_service forecast LOG_FORMAT=logfmt <<'END'
from service import route, serve
route("GET /weather/")(lambda number: "rain")
serve()
END
web 's/api:8080/forecast:8080/; s/^http \{/http { limit_req_zone $http_x_api_client zone=clients:1m rate=30r\/m; limit_req_status 429; limit_req zone=clients;/'; ready
traffic http://web:8080 'GET /weather/*' 4; steady 35
python_service scraper <<'END'
import contextlib
from urllib.request import Request, urlopen
from service import every, serve
@every(0.7)
def scrape():
    with contextlib.suppress(OSError):
        urlopen(Request("http://web:8080/weather/1", headers={"X-Api-Client": "free-tier-12", "User-Agent": "bulk-fetch/0.3"}), timeout=5).close()
serve()
END
expect_log web 'limiting requests'
