# cause: Service reviews was changed to select app.kubernetes.io/name, which its pods don't carry; it has no endpoints
# object: service/$NS/reviews
# words: (?i)select|label|match
REPLICAS=2 python_service reviews ACCESS_LOG=common <<'END'
from service import *
route("GET /reviews/")(lambda _: [])
serve()
END
config storefront THEME=light
python_service storefront REVIEWS_URL=http://reviews:8080 <<'END'
from service import *
route("GET /item/")(lambda n: len(call(setting("REVIEWS_URL") + "/reviews/" + n)))
route("GET /home")(lambda _: setting("THEME"))
serve()
END
ready; traffic http://storefront:8080 'GET /item/*,GET /home' 2; steady 30
k patch service reviews --type json -p '[{"op": "replace", "path": "/spec/selector", "value": {"app.kubernetes.io/name": "reviews"}}]'
config storefront THEME=dark
expect_log storefront 'refused|timed out'
