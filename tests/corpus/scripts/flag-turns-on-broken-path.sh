# cause: ConfigMap basket-config switched on the flag BUNDLE_DISCOUNTS, whose code panics on most baskets
# object: configmap/$NS/basket-config
# words: (?i)BUNDLE_DISCOUNTS|flag|config.*(chang|edit|updat)|(chang|edit|updat).*config
# wait: 40
config basket BUNDLE_DISCOUNTS=false MAX_ITEMS=50 ACCESS_LOG=off
config banners HEADLINE='Winter sale'
python_service basket <<'END'
import random, time
from service import *
def say(text):
    emit(time.strftime("%Y/%m/%d %H:%M:%S ") + text)
@route("GET /basket/")
def basket(n):
    status = 200
    if setting("BUNDLE_DISCOUNTS") == "true" and int(n) % 3:
        status = 500
        say("[Recovery] panic recovered: runtime error: index out of range [1] with length 1\ngoroutine %d [running]:\nexample.test/basket/promo.pairItems(...)\n\t/src/promo/bundle.go:58\nexample.test/basket/http.(*Server).total(0xc0001a2000)\n\t/src/http/total.go:112 +0x1f4" % random.randint(90, 9000))
    emit(f'[GIN] {time.strftime("%Y/%m/%d - %H:%M:%S")} | {status} | {random.uniform(1, 6):10.3f}ms | 10.244.0.9 | GET      "/basket/{n}"')
    raise Reply(status)
serve()
END
python_service banners <<'END'
from service import *
@every(6)
def rotate():
    log("info", "banner shown", headline=setting("HEADLINE"))
serve()
END
web s/api:8080/basket:8080/; ready; traffic http://web:8080 'GET /basket/*' 2; steady 45
config basket BUNDLE_DISCOUNTS=true; refresh basket
expect_log basket 'panic recovered'
config banners HEADLINE='New year sale'; refresh banners
