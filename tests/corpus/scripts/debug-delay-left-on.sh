# cause: Deployment inventory was rolled out with FAULT_DELAY_MS=2500 from a load test; cart and nginx above it are slow, and nothing fails but two requests during the rollout
# object: deployment/$NS/inventory
# words: (?i)slow|latenc|delay|takes? .*\d|longer|roll(ed)?[ -]?out|revision
# wait: 50
python_service inventory FAULT_DELAY_MS=0 <<'END'
import time
from service import emit, route, serve, setting
import service
def access(self, status, size, seconds):
    emit(f"[GIN] {time.strftime('%Y/%m/%d - %H:%M:%S')} | {status} | {f'{seconds:.3f}s' if seconds > 1 else f'{seconds * 1000:.3f}ms':>12} | {self.client_address[0]:>15} | GET      \"{self.path}\"")
service.Requests.log_access = access
route("GET /stock/")(lambda number: time.sleep(0.01 + int(setting("FAULT_DELAY_MS")) / 1000))
serve()
END
config cart MAX_ITEMS=30
python_service cart LOG_FORMAT=logfmt <<'END'
from service import call, every, log, route, serve
route("GET /cart/")(lambda number: call(f"http://inventory:8080/stock/{number}"))
every(12)(lambda: log("error", "coupon has expired", coupon="SPRING"))
serve()
END
web s/api:8080/cart:8080/; ready; traffic http://web:8080 'GET /cart/*' 2; steady 50
k label deploy cart team=basket
k set env deploy/inventory FAULT_DELAY_MS=2500; ready
expect_log cart 'duration_ms=2[0-9]{3}'
