# cause: ServiceAccount payouts was deleted in a clean-up; after a restart, Deployment payouts can create no pod
# object: (serviceaccount/$NS/payouts|deployment/$NS/payouts)
# words: (?i)service.?account
# wait: 30
k create serviceaccount payouts
PATCH='spec: {strategy: {type: Recreate}, template: {spec: {serviceAccountName: payouts}}}' python_service payouts <<'END'
from service import route, serve
route("POST /payouts/")(lambda number: "sent")
serve()
END
python_service sellers LOG_FORMAT=text TRACEBACKS=yes <<'END'
from service import call, every, log, route, serve
route("POST /withdraw/")(lambda number: call(f"http://payouts:8080/payouts/{number}", "POST"))
every(10)(lambda: log("error", "VAT number did not validate", seller=77))
serve()
END
ready; traffic http://sellers:8080 'POST /withdraw/*' 1; steady 20
k delete serviceaccount payouts; k rollout restart deploy payouts
expect_event 'serviceaccount.*not found'
