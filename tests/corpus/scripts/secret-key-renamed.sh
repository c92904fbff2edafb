# cause: the key of Secret smtp-login was renamed from password to smtp-password; postman's replacement pod can't be configured
# object: secret/$NS/smtp-login|deployment/$NS/postman|pod/$NS/postman-.*
# words: (?i)\bkey\b|smtp-login
k create secret generic smtp-login --from-literal=user=postman --from-literal=password=made-up
python_service postman SMTP_USER=@smtp-login/user SMTP_PASSWORD=@smtp-login/password <<'END'
from service import *
route("POST /send")(lambda _: "queued")
serve()
END
python_service signup LOG_FORMAT=text <<'END'
from service import *
@route("POST /join/")
def join(n):
    if int(n) > 38:
        log("error", "address is already registered", account=n)
        raise Reply(409)
    call("http://postman:8080/send", "POST")
serve()
END
ready; traffic http://signup:8080 'POST /join/*' 1; steady 10
k patch secret smtp-login --type json -p '[{"op": "move", "from": "/data/password", "path": "/data/smtp-password"}]'
sleep 20; k delete pod -l app=postman
expect_event "couldn't find key"
