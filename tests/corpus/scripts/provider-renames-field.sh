# cause: accounts 2.0.0 renamed the field "tier" to "plan" in its answers; it looks well itself, while its caller billing throws KeyError on every invoice
# object: deployment/$NS/accounts
# words: (?i)2\.0\.0|roll(ed)?[ -]?out|release|revision|new (image|version)|renam
# wait: 40
python_service accounts LOG_FORMAT=logfmt <<'END'
from service import route, serve
route("GET /accounts/")(lambda number: {"id": number, "tier": "gold"})
serve()
END
python_service billing LOG_FORMAT=text TRACEBACKS=yes <<'END'
import json
from service import call, every, log, route, serve
@route("GET /invoices/")
def invoice(number):
    account = json.loads(call(f"http://accounts:8080/accounts/{number}"))
    return {"discount": 10 if account["tier"] == "gold" else 0}
every(15)(lambda: log("warning", "exchange rates are older than one hour"))
serve()
END
web s/api:8080/billing:8080/; ready; traffic http://web:8080 'GET /invoices/*' 2; steady 40
k annotate deploy billing owner=team-ledger
release accounts 2.0.0 's/"tier"/"plan"/'; ready
expect_log billing KeyError
