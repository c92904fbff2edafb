# cause: Secret sms-token was edited and now holds a token that the SMS gateway rejects; the notifier reads it from a volume and gets 401 on every send
# object: secret/$NS/sms-token
# words: (?i)secret.*(chang|edit|rotat|updat|newer)|(chang|edit|rotat|updat).*secret|token|credential|401|unauthori
# wait: 40
k create secret generic sms-token --from-literal=token=made-up-one
python_service sms-gateway LOG_FORMAT=logfmt <<'END'
import random
from service import Reply, log, route, serve
import service
original = service.Requests.do_POST
def checked(self):
    self.path = "/send" if self.headers.get("Authorization") == "Bearer made-up-one" else "/denied"
    status = 200 if self.path == "/send" else 401
    log("info" if status == 200 else "warning", "message accepted" if status == 200 else "bearer token not recognised", status=status, client=self.client_address[0])
    if status == 200 and random.random() < 0.06:
        log("error", "handset unreachable, will try later")
    self.send_response_only(status); self.end_headers()
service.Requests.do_POST = checked
serve()
END
PATCH='spec: {template: {spec: {volumes: [{name: token, secret: {secretName: sms-token}}], containers: [{name: notifier, volumeMounts: [{name: token, mountPath: /etc/sms}]}]}}}' \
python_service notifier <<'END'
from urllib.request import Request, urlopen
from service import route, serve
@route("POST /codes/")
def send(user):
    with open("/etc/sms/token") as token:
        urlopen(Request("http://sms-gateway:8080/send", method="POST", headers={"Authorization": "Bearer " + token.read()}), timeout=5).close()
serve()
END
ready; traffic http://notifier:8080 'POST /codes/*' 2; steady 45
k annotate deploy sms-gateway runbook=wiki.example/sms
k patch secret sms-token -p '{"stringData": {"token": "\"made-up-one\""}}'; refresh notifier
expect_log notifier 401
