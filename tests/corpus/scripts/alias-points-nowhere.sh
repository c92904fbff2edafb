# cause: the ExternalName Service geo was edited to a name that doesn't exist; shipping can't resolve it
# object: service/$NS/geo
# words: (?i)external ?name|geocoder-v2|alias|cname|resol|dns|service.*(chang|edit)|(chang|edit).*service
# wait: 40
python_service geocoder ACCESS_LOG=common <<'END'
from service import route, serve
route("GET /locate/")(lambda number: [52.1, 4.3])
serve()
END
k create service externalname geo --external-name "geocoder.$NS.svc.cluster.local"
python_service shipping GEO_URL=http://geo:8080 LOG_FORMAT=logfmt <<'END'
from service import call, every, log, route, serve, setting
route("GET /rates/")(lambda number: call(f"{setting('GEO_URL')}/locate/{number}"))
route("GET /carriers")(lambda _: ["post", "courier"])
every(14)(lambda: log("error", "carrier tariff has no entry for zone, using default", zone=9))
serve()
END
ready; traffic http://shipping:8080 'GET /rates/*,GET /rates/*,GET /carriers'; steady 45
k scale deploy geocoder --replicas 2
k patch service geo -p "{\"spec\": {\"externalName\": \"geocoder-v2.$NS.svc.cluster.local\"}}"
expect_log shipping '502'
